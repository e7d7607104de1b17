"""Go modules and workspaces."""

import re

from executor.project.ecosystems.folder import Folder
from executor.project.ecosystems.shell import UnquotableError, quote, with_variable
from executor.project.files import ProjectFiles
from executor.project.recipe import Finding, Recipe, Target

_FIRST_STRICT_VERSION = 21
"""Before Go 1.21, a `go` line named only the language's features, and projects seldom raised it."""


def detect(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    here = Folder(files, folder)
    manifest = here.first("go.mod", "go.work")
    if manifest is None:
        return None
    workspace = next((above for above in here.upward() if "go.work" in above), None)
    root, root_file = (workspace, "go.work") if workspace else (here, "go.mod")
    notes = []
    if manifest == "go.mod" and not re.search(r"^\s*module\b", here.text(manifest), re.M):
        notes.append(f"{here.path(manifest)} names no module. If Go cannot read it, give --setup and --test.")
    # Go refuses to work on a module that the workspace above it leaves out.
    alone = manifest == "go.mod" and workspace is not None and here not in _members(workspace)
    if alone:
        root, root_file = here, "go.mod"
    go = with_variable("GOWORK", "off", "go", target) if alone else "go"

    test = None
    if not any(path.endswith("_test.go") for path in here.contents):
        notes.append(f"The Go code of {here.path(manifest)} has no _test.go file. Name a check with --test.")
    else:
        try:
            test = Finding(f"{go} test {_packages(here, target)}", here.path(manifest))
        except UnquotableError as error:
            notes.append(str(error))

    # Go makes its downloads read-only unless it is told otherwise, and they could then not be deleted.
    setup = [] if "vendor/modules.txt" in root else [f"{go} mod download -modcacherw"]
    if test and target.contained:
        # This compiles the tests and runs none, or else each check would compile the standard library.
        # Go's build cache goes by content, so it cannot be stale and the source is no input.
        setup.append(test.value.replace("go test", "go test -exec true", 1) + " || true")
    *_, top = here.upward()
    return Recipe(
        image=_image(root, root_file),
        setup=Finding("\n".join(setup), root.path(root_file)) if setup else None,
        # A `replace` line may name a module anywhere in the repository.
        inputs=here.inputs(top, "**/go.mod", "**/go.sum", "**/go.work", "**/go.work.sum"),
        test=test,
        notes=tuple(notes),
    )


def _members(workspace: Folder) -> list[Folder]:
    text = re.sub(r"//.*", "", workspace.text("go.work"))
    uses = re.findall(r"^[ \t]*use\b[ \t]*(?:\(([^)]*)\)|(.+))", text, re.M)
    names = [line.strip().strip('"`') for block, single in uses for line in (block or single).splitlines()]
    return [workspace.child(name) for name in names if name and "go.mod" in workspace.child(name)]


def _packages(here: Folder, target: Target) -> str:
    """Name every package here. `./...` stops at the edge of a module, so each member is named."""
    ways = [here.way_to(member) for member in _members(here)] or ["."]
    return " ".join(quote("./..." if way == "." else f"./{way}/...", target) for way in ways)


def _image(root: Folder, name: str) -> Finding:
    """The official image never fetches another toolchain, so it must be the newest that is asked for."""
    asked = re.findall(
        r"^[ \t]*(?:go[ \t]+|toolchain[ \t]+go)1\.([0-9]{1,3})(?![0-9])", root.text(name), re.M
    )
    minor = max(map(int, asked), default=0)
    return Finding(f"golang:1.{minor}" if minor >= _FIRST_STRICT_VERSION else "golang:1", root.path(name))
