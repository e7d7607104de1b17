"""Copies a large folder with several `cp` at once, by reflink where the file system can."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from executor.errors import CcrError
from executor.programs import find_program
from executor.workspace.safe_files import is_folder, remove_tree

_WORKERS = 4
_FEW_ENTRIES, _DEEPEST = 8, 4
"""A folder with few entries, such as a virtual environment's `lib`, is split further down."""
_MOST_AT_ONCE = 100
_CP_OPTIONS = [["-Rpc"], ["-Rp"]] if sys.platform == "darwin" else [["-a", "--reflink=auto"]]
"""Tried in order. On macOS, `-c` fails where the file system cannot clone."""


def copy_tree(source: Path, target: Path) -> None:
    """Copy a file, link or folder to a free name. It follows no link."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if not is_folder(source):
        return _copy([source], target, [target])
    made: list[tuple[Path, Path]] = []
    try:
        with ThreadPoolExecutor(_WORKERS) as pool:
            jobs = [
                pool.submit(_copy, entries, folder, [folder / each.name for each in entries])
                for entries, folder in _batches(source, target, made, _DEEPEST)
            ]
        for job in jobs:
            job.result()
        for original, copy in reversed(made):
            shutil.copystat(original, copy)
    except (CcrError, OSError):
        remove_tree(target)
        raise


def _batches(
    source: Path, target: Path, made: list[tuple[Path, Path]], depth: int
) -> Iterator[tuple[list[Path], Path]]:
    """Make the upper folders, and yield each batch of their entries with the folder that it goes to."""
    target.mkdir()
    made.append((source, target))
    entries = [source / name for name in os.listdir(source)]
    split = [each for each in entries if is_folder(each)] if depth and len(entries) < _FEW_ENTRIES else []
    for folder in split:
        yield from _batches(folder, target / folder.name, made, depth - 1)
    rest = [each for each in entries if each not in split]
    count = max(_WORKERS * 2, len(rest) // _MOST_AT_ONCE) if len(rest) >= _FEW_ENTRIES else 1
    yield from ((rest[at::count], target) for at in range(count) if rest)


def _copy(sources: Sequence[Path], target: Path, results: Sequence[Path]) -> None:
    """Run `cp`. `results` are the paths that it makes, which are removed if it fails."""
    for options in _CP_OPTIONS:
        command = [find_program("cp") or "/bin/cp", *options, "--", *map(str, sources), str(target)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
        if not done.returncode:
            return
        for path in results:
            remove_tree(path)
    raise CcrError(f"Cannot copy {sources[0]}: {done.stderr[-500:].decode(errors='replace').strip()}")
