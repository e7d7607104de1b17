"""Find the files of a project that a name, or a script's imports, refer to."""

import posixpath
import re
from collections.abc import Callable, Iterable

from executor.project.documents import parse_json, parse_or_empty, strings
from executor.project.files import ProjectFiles
from executor.project.paths import folders_above, join

JS_SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_JS_IMPORT = re.compile(r"""\b(?:require\s*\(|import\s*\(|from|import)\s*["'`](\.[^"'`\n]{0,300})["'`]""")
_PYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:from +([\w.]+) +import +(\([^()]*\)|.*)|import +([\w., ]+))", re.MULTILINE
)
_RUST_MODULE = re.compile(r"""\bmod (\w+);|(?:#\[path *= *|include!\()"([^"\n]+)\"""")
_QUOTED = re.compile(r"""["'`]([^"'`\n]{1,300})["'`]""")


def quoted_strings(text: str) -> list[str]:
    return _QUOTED.findall(text)


def resolve_file(files: ProjectFiles, folder: str, name: str) -> set[str]:
    """Return the files that a name may mean, with the endings that Node would try."""
    path = join(folder, name.removeprefix("<rootDir>/"))
    stems = [path, join(path, "index"), path.removesuffix(".js")]
    candidates = {path, *(stem + suffix for stem in stems for suffix in (*JS_SUFFIXES, ".json"))}
    return candidates & files.paths


def resolve_module(files: ProjectFiles, folder: str, module: str) -> set[str]:
    """Return the files that a dotted Python name may mean, without the packages above it."""
    stems = [join(root, module.replace(".", "/")) for root in (folder, join(folder, "src"))]
    return {path for stem in stems for path in (f"{stem}.py", join(stem, "__init__.py"))} & files.paths


def main_files(files: ProjectFiles, folder: str) -> set[str]:
    """Return the files that the package.json in a folder offers to those who import the package."""
    document = parse_or_empty(parse_json, files.text(join(folder, "package.json")))
    names = strings([document.get("main"), document.get("exports")])
    return {path for name in names for path in resolve_file(files, folder, name)}


def imported_by(files: ProjectFiles, path: str) -> set[str]:
    """Return the project's files that a Python, JavaScript or Rust file imports directly."""
    text, folder = files.text(path) or "", posixpath.dirname(path)
    if path.endswith(".py"):
        return _python_imports(files, path, text)
    if path.endswith(".rs"):
        names = [(f"{name}.rs", f"{name}/mod.rs", file) for name, file in _RUST_MODULE.findall(text)]
        return {join(folder, name) for group in names for name in group} & files.paths
    return {found for name in _JS_IMPORT.findall(text) for found in resolve_file(files, folder, name)}


def _python_imports(files: ProjectFiles, path: str, text: str) -> set[str]:
    found: set[str] = set()
    above = folders_above(path)
    for source, members, plain in _PYTHON_IMPORT.findall(text):
        dots = len(source) - len(source.lstrip("."))
        names = re.findall(r"[\w.]+", plain) or [
            f"{source}.{name}" for name in re.findall(r"\w+|\*", members)
        ]
        for name in names:
            parts = name.strip(".").split(".")[:12]
            for root in above[dots - 1 : dots] if dots else above:
                for length in range(1, len(parts) + 1):
                    found |= resolve_module(files, root, ".".join(parts[:length]))
    return found


def reachable(paths: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """Return these paths and all that can be reached from them."""
    found = set(paths)
    waiting = list(found)
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting.extend(new)
    return found
