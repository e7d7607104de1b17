import pytest

from executor.workspace.git.command import ABSENT, Delta
from executor.workspace.sensitive import describe


@pytest.mark.parametrize(
    ("path", "is_sensitive"),
    [
        ("VSCODE~1/tasks.json", True),
        ("GIT~1/config", True),
        ("MCP~1.JSO", True),
        ("web/HUSKYC~1.JS", True),
        ("DRONE~1.YML", True),
        ("README~1.MD", False),
    ],
)
def test_a_sensitive_file_is_known_by_its_short_name_on_windows(tmp_path, path, is_sensitive):
    (change,) = describe([Delta(path, ABSENT, "100644", "", "")], tmp_path, [])
    assert change.sensitive is is_sensitive
