"""Projects made of a dictionary, for the tests of detection."""

import json

from executor.project.files import ProjectFiles
from executor.project.recipe import Target

CONTAINER = Target(contained=True)
HOST = Target(contained=False)
WINDOWS = Target(contained=False, windows=True)


def project(files):
    """Make a project from its files' texts. Anything but a string is written as JSON."""
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    return ProjectFiles(texts, lambda path, limit: texts[path][:limit])
