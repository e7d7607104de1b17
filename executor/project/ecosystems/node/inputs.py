"""The files on which an install depends."""

import re

from executor.project.checks.node_manifests import LIFECYCLE_SCRIPTS
from executor.project.ecosystems.folder import Folder
from executor.project.ecosystems.node.managers import LOCK_FILES
from executor.project.ecosystems.node.packages import MANIFEST, PNPM_WORKSPACE, Package, Workspace
from executor.project.ecosystems.node.scripts import reached

_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", PNPM_WORKSPACE, ".pnpmfile.*")
_SETTINGS_FOLDERS = ("patches", ".yarn/patches", ".yarn/plugins", ".yarn/releases")
_READS_NO_SOURCE = re.compile(
    r"(?:(?:npx|pnpm|yarn|bunx|node) (?:(?:-\S+|exec|dlx) )*)?"
    r"(?:\.?husky|simple-git-hooks|lefthook|only-allow|patch-package|is-ci|pinst|safe-publish-latest|npmignore"
    r"|(?:not-)?in-publish|opencollective|git config|(?:echo|true|exit|test|\[)(?: |$))"
)


def find_inputs(workspace: Workspace, here: Folder, notes: list[str]) -> tuple[str, ...]:
    root = workspace.root.folder
    builder = next((package for package in workspace.packages if _builds_source(package)), None)
    if builder:
        notes.append(
            f"Installing {builder.source} runs its own code, so set-up runs again after any change. "
            "A chain's `setup.inputs` can name fewer files."
        )
        return here.inputs(root, "**")
    manifests = [f"**/{MANIFEST}" if workspace.members else MANIFEST]
    patterns = here.inputs(root, *manifests, *LOCK_FILES, *_SETTINGS)
    patterns += here.inputs(root, *(f"{folder}/**" for folder in _SETTINGS_FOLDERS))
    for package in workspace.packages:
        for path in _local_dependencies(package):
            is_file = path in root.files
            folder = Folder(root.files, path)
            patterns += tuple(each.removesuffix("/") for each in here.inputs(folder, "" if is_file else "**"))
    return tuple(dict.fromkeys(patterns))


def _builds_source(package: Package) -> bool:
    scripts = [package.scripts.get(name, "") for name in LIFECYCLE_SCRIPTS]
    # What follows `not-in-publish ||` runs only for `npm publish`.
    scripts = [script for script in scripts if not re.match(r"not-in-publish *\|\||in-publish *&&", script)]
    return "binding.gyp" in package.folder or any(
        not _READS_NO_SOURCE.match(" ".join(words))
        for script in scripts
        for words in reached(script, package)
    )


def _local_dependencies(package: Package) -> list[str]:
    """List what `file:` dependencies name inside the repository. A manager may copy those."""
    specs = [spec for spec in package.dependencies.values() if spec.startswith(("file:", "./", "../"))]
    paths = [package.folder.path(spec.removeprefix("file:")) for spec in specs]
    return [
        path for path in paths if not path.startswith(("/", "../")) and path != ".." and path.isprintable()
    ]
