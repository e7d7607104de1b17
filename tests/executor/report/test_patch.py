"""The report's reading of real git patches."""

import subprocess

import pytest

from executor.report import patch as limits
from executor.report.highlight import Highlighter
from executor.report.patch import read_patch


def diff_of(user, repo, *options):
    argv = ["git", "diff", "--binary", *options, "HEAD~", "HEAD"]
    return subprocess.run(argv, cwd=repo, env=user.env, capture_output=True, check=True).stdout


def new_file(name, content):
    return f"diff --git a/{name} b/{name}\nnew file mode 100644\n@@ -0,0 +1 @@\n".encode() + content


@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
def test_lines_are_numbered_however_the_patch_is_cut_up(user, chunk):
    repo = user.repo({"a.txt": "".join(f"{n}\n" for n in range(1, 11))})
    user.commit(repo, {"a.txt": "".join(f"{n}\n" for n in range(1, 9)) + "九\n10"})
    raw = diff_of(user, repo, "-U1")
    [file] = read_patch(raw[start : start + chunk] for start in range(0, len(raw), chunk)).files
    assert [(line.kind, line.old, line.new, line.text) for line in file.lines[1:]] == [
        ("context", 8, 8, "8"),
        ("removed", 9, None, "9"),
        ("removed", 10, None, "10"),
        ("added", None, 9, "九"),
        ("added", None, 10, "10"),
        ("note", None, None, "No newline at end of file"),
    ]
    assert (file.added, file.removed) == (2, 2)


@pytest.mark.posix
@pytest.mark.parametrize("quote", ["true", "false"])
def test_every_kind_of_change_is_named_with_its_real_path(user, quote):
    repo = user.repo({"gone": "x\n", "old name": "same\n" * 20, "run.sh": "true\n"})
    user.git(repo, "config", "core.quotePath", quote)
    (repo / "gone").unlink()
    (repo / "old name").rename(repo / "新 name")
    (repo / "run.sh").chmod(0o755)
    (repo / "link").symlink_to("/elsewhere")
    user.commit(repo, {'中 "q"\n\\.txt': "1\n", "a b/c d": "2\n", "logo.png": b"\0\1"})
    files = read_patch([diff_of(user, repo, "-M")]).files
    assert {file.path: (file.kind, *file.notes) for file in files} == {
        "gone": ("deleted",),
        "新 name": ("renamed", "from old name"),
        "run.sh": ("modified", "made executable"),
        "link": ("added", "link"),
        '中 "q"\n\\.txt': ("added",),
        "a b/c d": ("added",),
        "logo.png": ("added", "binary"),
    }


def test_a_files_content_cannot_pass_for_another_file(user):
    repo = user.repo()
    user.commit(repo, {"x": "diff --git a/y b/y\n++ b/y\n@@ -1 +1 @@\n\rdiff --git a/z b/z\n"})
    assert [(file.path, file.added) for file in read_patch([diff_of(user, repo)]).files] == [("x", 4)]


def test_a_huge_file_is_cut_short_and_counted_whole_and_leaves_room_for_the_next():
    huge, wide = read_patch(
        [new_file("huge", b"+x\n" * 50_000), new_file("wide", b"+" + b"y" * 5_000_000 + b"\n")]
    ).files
    assert (len(huge.lines), huge.added) == (limits.MAX_FILE_LINES, 50_000)
    assert len(huge.lines) + huge.left_out == 50_001
    assert (len(wide.lines[1].text), wide.lines[1].cut) == (limits.MAX_WIDTH, True)


def test_many_files_are_cut_short_and_counted_whole():
    patch = read_patch(new_file(f"f{n}", b"+x\n" * 30) for n in range(3000))
    assert (len(patch.files), patch.count, patch.added, patch.whole) == (limits.MAX_FILES, 3000, 90_000, True)
    assert sum(len(file.lines) for file in patch.files) == limits.MAX_LINES


def test_an_endless_patch_is_not_read_to_its_end():
    def endless():
        yield new_file("endless", b"+")
        while True:
            yield b"x" * (1 << 20)

    assert not read_patch(endless()).whole


@pytest.mark.parametrize(
    "path", ["a.py", "a.html", "a.c", "a.md", "a.yaml", "a.json", "Makefile", "a.unknown"]
)
def test_highlighting_never_changes_a_line(path):
    highlighter = Highlighter()
    for line in ["", "\tif x: return '<b>' # 中\r", '"""open', "\ufeff  a\rb  ", "```python", "x" * 900]:
        assert "".join(text for _, text in highlighter.pieces(path, line)) == line
