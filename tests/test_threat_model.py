import re

from tests.helpers.support import PROJECT


def test_every_test_that_the_threat_model_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (PROJECT / "tests/WALLS.md").read_text("utf-8")))
    sources = "".join(path.read_text("utf-8") for path in (PROJECT / "tests").rglob("test_*.py"))
    assert named
    assert named - set(re.findall(r"(?m)^def (test_\w+)", sources)) == set()
