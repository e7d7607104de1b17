"""Packs the part of ccr that the images need, since no package index has it."""

import gzip
import io
import tarfile
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

_OWN_MODULES = (
    "containers.ca_variables",
    "containers.errors",
    "containers.gateway",
    "containers.devcontainer.check",
    "containers.devcontainer.forward",
    "containers.devcontainer.link",
    "containers.devcontainer.serve",
)


def pack(entry_module: str, modules: Iterable[str]) -> bytes:
    """Return a .tar.gz of `bin/ccr`, which calls `entry_module.main`, and of the sources, under `src/`.

    The same sources give the same bytes.
    """
    files = {"bin/ccr": f"from {entry_module} import main\n\nmain()\n".encode()}
    for module in (*_OWN_MODULES, entry_module, *modules):
        files.update(_sources(module))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


def _sources(module: str) -> Iterator[tuple[str, bytes]]:
    """Yield the files of a module or a whole package, and the `__init__.py` of each package above it."""
    spec = find_spec(module.partition(".")[0])
    assert spec and spec.origin
    root, relative = Path(spec.origin).parents[1], Path(*module.split("."))
    path = root / relative
    own = path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]
    for file in (*own, *(root / package / "__init__.py" for package in relative.parents[:-1])):
        yield f"src/{file.relative_to(root).as_posix()}", file.read_bytes()
