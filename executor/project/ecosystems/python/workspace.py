"""A uv workspace: several projects with one lock file and one virtual environment."""

import fnmatch
import posixpath

from executor.project.ecosystems.python.folder import PythonFolder, strings


def members(root: PythonFolder) -> list[str]:
    """Name the members' folders, relative to `root`."""
    workspace = root.tool("uv", "workspace")

    def listed(path: str, key: str) -> bool:
        globs = [posixpath.normpath(glob) for glob in strings(workspace.get(key))]
        return any(
            fnmatch.fnmatchcase(path, glob) and ("**" in glob or path.count("/") == glob.count("/"))
            for glob in globs
        )

    projects = [posixpath.dirname(name) for name in root.contents if name.endswith("/pyproject.toml")]
    return [path for path in projects if listed(path, "members") and not listed(path, "exclude")]


def uv_root(folder: PythonFolder) -> str | None:
    """Return the way up to the folder that uv installs from, or None if uv does not manage the project."""
    for up in folder.ways_up()[1:]:
        root = folder.child(up)
        if any(root.path(member) == folder.name for member in members(root)):
            return up
    managed = "uv.lock" in folder or folder.tool("uv").keys() & {"workspace", "sources", "index"}
    return "." if managed and folder.pyproject else None
