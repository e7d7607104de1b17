"""Build a starting commit and the work on top of it, from dictionaries."""

import json

from executor.project.files import ProjectFiles


def project(files):
    texts = {path: json.dumps(t) if isinstance(t, dict) else t for path, t in files.items() if t is not None}
    return ProjectFiles(texts, lambda path, limit: texts[path][:limit])


def change(start, edits):
    """Return the changed paths, the start and the work. An edit of None deletes the file."""
    return list(edits), project(start), project(start | edits)
