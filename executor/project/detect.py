"""Finds the projects that a run concerns, and combines what each ecosystem says of them into one recipe."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from executor.project.devcontainer import find_devcontainer, read_devcontainer
from executor.project.ecosystems import go, java, make, node, python, rust, shell
from executor.project.files import ProjectFiles
from executor.project.paths import anchored, escape_pattern, folder_and_above, relative
from executor.project.recipe import Finding, Recipe, Target

Detector = Callable[[ProjectFiles, str, Target], Recipe | None]

_ECOSYSTEMS: dict[str, Detector] = {
    "Rust": rust.detect,
    "Go": go.detect,
    "Java": java.detect,
    "Python": python.detect,
    "Node": node.detect,
}
"""Of several in one run, the first gives the image, since its tools are the hardest to add to another."""
_PACKAGES = {
    "Go": "golang-go",
    "Java": "default-jdk-headless maven gradle",
    "Python": "python3-venv python3-dev",
    "Node": "nodejs npm",
}
_NOT_PROJECTS = re.compile(
    r"\..*|docs?|website|examples?|samples?|demos?|bench(es|marks?)?|tests?|testdata|fixtures|e2e|fuzz"
    r"|templates?|scripts|tools|vendor|third[-_]party|node_modules|venv|build|dist"
)
_MOST_PROJECTS = 8


@dataclass(frozen=True)
class _Part:
    """One project of the repository."""

    ecosystem: str
    folder: str
    recipe: Recipe


def detect(files: ProjectFiles, subdir: str, target: Target) -> Recipe:
    """Work out the image, the set-up and the tests of a run that starts in `subdir`. Nothing is run."""
    start = subdir.strip("/")
    parts, notes = _find_parts(files, start, target)
    notes += [note for part in parts for note in part.recipe.notes]
    image = _devcontainer_image(files, target, notes) if target.contained else None
    try:
        setups = [
            _run_from_start(part.recipe.setup, part.folder, start, target)
            for part in parts
            if part.recipe.setup
        ]
        tests = _tests(files, parts, start, target)
    except shell.UnquotableError as error:
        setups, tests = [], []
        notes.append(str(error))
    packages: tuple[str, ...] = ()
    if image is None:
        image = next((part.recipe.image for part in parts if part.recipe.image), None)
        if target.contained and image:
            packages = _missing_tools(parts, notes)
    if not parts:
        notes.append("No project of a known kind was found. If it needs a set-up, give one with `--setup`.")
        if target.contained and not image:
            notes.append("The default image is used. Name another with `--image`.")
    if not tests and not any("--test" in note for note in notes):
        notes.append("No test command was found. Give one with `--test`.")
    said = tuple(dict.fromkeys(notes))
    return Recipe(image, _joined(setups), _inputs(parts, start), _joined(tests), said, packages)


def _parts_in(files: ProjectFiles, folder: str, target: Target) -> list[_Part]:
    found = ((name, detector(files, folder, target)) for name, detector in _ECOSYSTEMS.items())
    return [_Part(name, folder, recipe) for name, recipe in found if recipe]


def _find_parts(files: ProjectFiles, start: str, target: Target) -> tuple[list[_Part], list[str]]:
    """Take the nearest folder at or above the start that has a project, and the projects below the start."""
    parts = next(
        (found for folder in folder_and_above(start) if (found := _parts_in(files, folder, target))), []
    )
    below = _parts_below(files, start, target, {part.ecosystem for part in parts if part.recipe.test})
    # A project with no tests, such as a root that only configures a linter, is not set up.
    tested = [part for part in parts + below if part.recipe.test]
    if not tested:
        for folder in reversed(folder_and_above(start)):
            if not parts and (bare := python.detect_bare(files, folder, target)):
                return [_Part("Python", folder, bare)], []
        return (parts or below)[:_MOST_PROJECTS], []
    notes = [
        f"{part.recipe.setup.source} was left out, since no tests were found for it. "
        "If the other tests need it, give the whole set-up with `--setup`."
        for part in parts + below
        if part.recipe.setup and not part.recipe.test
    ][:_MOST_PROJECTS]
    if len(tested) > _MOST_PROJECTS:
        notes.append(
            f"There are {len(tested)} projects with tests, and only the first {_MOST_PROJECTS} are used. "
            "Start in the folder of one, or give `--setup` and `--test`."
        )
    return sorted(tested[:_MOST_PROJECTS], key=lambda part: list(_ECOSYSTEMS).index(part.ecosystem)), notes


def _parts_below(files: ProjectFiles, start: str, target: Target, covered: set[str]) -> list[_Part]:
    """Find the projects below the start, of the ecosystems whose tests no folder above runs already.

    `covered` are the ecosystems with tests at or above the start. With any it looks one level down, else two.
    """
    prefix = f"{start}/" if start else ""
    below = {
        posixpath.dirname(path).removeprefix(prefix)
        for path in files.paths
        if posixpath.dirname(path).startswith(prefix)
    }
    parts: list[_Part] = []
    for name in sorted(below - {""}):
        steps = name.split("/")
        if len(steps) > (1 if covered else 2) or any(map(_NOT_PROJECTS.fullmatch, steps)):
            continue
        folder = prefix + name
        above = {
            part.ecosystem for part in parts if part.recipe.test and folder.startswith(f"{part.folder}/")
        }
        for ecosystem, detector in _ECOSYSTEMS.items():
            if ecosystem not in covered | above and (recipe := detector(files, folder, target)):
                parts.append(_Part(ecosystem, folder, recipe))
    return parts


def _tests(files: ProjectFiles, parts: list[_Part], start: str, target: Target) -> list[Finding]:
    tests = [
        _run_from_start(_with_own_programs(test, part, start, target), part.folder, start, target)
        for part in parts
        if (test := _test_of(files, part, target))
    ]
    if tests:
        return tests
    for folder in folder_and_above(start):
        if (recipe := make.detect(files, folder, target)) and recipe.test:
            return [_run_from_start(recipe.test, folder, start, target)]
        if any(part.folder == folder for part in parts):
            break
    return []


def _test_of(files: ProjectFiles, part: _Part, target: Target) -> Finding | None:
    """Prefer a Makefile that calls the same runner to a command that was only guessed from a test file."""
    test = part.recipe.test
    if test and not target.windows and re.search(r"\.(py|[cm]?[jt]sx?)$", test.source):
        recipe = make.detect(files, part.folder, target)
        calls_python = part.ecosystem == "Python" and target.contained
        if (
            recipe
            and (calls_python or part.ecosystem == "Node")
            and make.plain_runner(files, part.folder) in test.value.split()
        ):
            return recipe.test
    return test


def _run_from_start(command: Finding, folder: str, start: str, target: Target) -> Finding:
    return replace(command, value=shell.in_folder(relative(folder, start), command.value, target))


def _with_own_programs(test: Finding, part: _Part, start: str, target: Target) -> Finding:
    """Put a project's programs on PATH. ccr does so only for the start folder and those above it."""
    programs = {"Python": shell.program(".venv", "", target), "Node": "node_modules/.bin"}.get(part.ecosystem)
    if programs is None or part.folder in folder_and_above(start):
        return test
    programs = programs.rstrip("/\\")
    line = (
        f'set "PATH={programs};%PATH%"'.replace("/", "\\")
        if target.windows
        else f'export PATH="$PWD/{programs}:$PATH"'
    )
    return replace(test, value=f"{line}\n{test.value}")


def _joined(commands: list[Finding]) -> Finding | None:
    if not commands:
        return None
    scripts = dict.fromkeys(command.value for command in commands)
    return Finding("\n".join(scripts), ", ".join(dict.fromkeys(command.source for command in commands)))


def _inputs(parts: list[_Part], start: str) -> tuple[str, ...]:
    installing = [part for part in parts if part.recipe.setup]
    if not all(part.recipe.inputs for part in installing):
        return ()
    patterns = (
        _rebased(pattern, part.folder, start) for part in installing for pattern in part.recipe.inputs
    )
    return tuple(dict.fromkeys(patterns))


def _rebased(pattern: str, folder: str, start: str) -> str:
    """Turn a pattern that is relative to `folder` into one that is relative to `start`."""
    if folder == start:
        return pattern
    if pattern.startswith("!"):
        return f"!{_rebased(pattern[1:], folder, start)}"
    below = pattern.lstrip("/") if "/" in pattern.rstrip("/") else f"**/{pattern}"
    path = posixpath.normpath(f"{escape_pattern(relative(folder, start))}/{below}")
    return anchored(path) + ("/" if pattern.endswith("/") else "")


def _devcontainer_image(files: ProjectFiles, target: Target, notes: list[str]) -> Finding | None:
    path = find_devcontainer(files)
    if path is None:
        return None
    if not target.trusted:
        notes.append(
            f"{path} is not used, since an untrusted repository may not choose its image. "
            "Name one with `--image`."
        )
        return None
    try:
        container = read_devcontainer(files, path)
    except ValueError as error:
        notes.append(f"The dev container is not used: {error}")
        return None
    if container.image is None:
        notes.append(
            f"{path} builds its image, which ccr does only when it is asked to. "
            f"Ask with `--devcontainer {path}`, or name an image with `--image`."
        )
        return None
    if container.left_out:
        notes.append(
            f"Only the image of {path} is used. These are left out: {', '.join(container.left_out)}."
        )
    return Finding(container.image, path)


def _missing_tools(parts: list[_Part], notes: list[str]) -> tuple[str, ...]:
    """An official image holds one language. Return the Debian packages that add the others."""
    first, *others = dict.fromkeys(part.ecosystem for part in parts)
    if others:
        notes.append(
            f"The official image for {first} is not made for {' or '.join(others)}, so Debian's packages "
            "are added. For other versions, name an image that has them all with `--image`."
        )
    return tuple(package for name in others for package in _PACKAGES[name].split())
