"""The list of repositories."""

import pytest

from executor.batch.repo_list import MAX_BYTES, MAX_REPOS, read_repos
from executor.errors import UsageError

SECRET = "hunter2token"


@pytest.fixture
def listed(tmp_path):
    def read(content):
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_repos(str(tmp_path / "list"), tmp_path)

    return read


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_list_reads_the_same_however_it_was_saved(listed, tmp_path, end):
    (tmp_path / "take #2").mkdir()
    entries = ["https://example.com/a.git", "git@example.com:team/b", "项目 一", "take #2", "./-dash", "c#"]
    lines = ["\ufeff# Services", "", *(f"  {entry}\t" for entry in entries), "  # more", "last  # why"]
    assert listed(end.join(lines)) == ([*entries, "last"], [])


def test_a_repository_that_is_listed_twice_runs_once(listed, tmp_path):
    lines = ["a", "https://example.com/a", "./a/", str(tmp_path / "a"), "https://example.com/a.git/"]
    repos, warnings = listed("\n".join(lines))
    assert repos == lines[:2]
    assert len(warnings) == 3 and "list:5: This repository is already on line 2" in warnings[2]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (f"https://user:{SECRET}@example.com/a", "credentials"),
        (f"https://{SECRET}@example.com/a  # ours", "credentials"),
        (f"https://example.com/a?token={SECRET}", "credentials"),
        (f"user:{SECRET}@example.com:a", "credentials"),
        (f"https://user:{SECRET}@[", "malformed"),
        (f"https://example.com/a https://user:{SECRET}@example.com/b", "one URL"),
        (f"https://example.com/a user:{SECRET}@example.com:b", "one URL"),
        (f"srv/a,https://user:{SECRET}@example.com/b", "a URL of one of"),
        (f"--upload-pack={SECRET}", "dash"),
        (f"ext::{SECRET}", "a URL of one of"),
        (f"a\x1b[2J{SECRET}", "control character"),
        (SECRET * 400, "longer than"),
    ],
    ids=range(12),
)
def test_a_bad_line_is_named_by_its_number_and_never_repeated(listed, line, named):
    with pytest.raises(UsageError) as refusal:
        listed(f"good\n{line}\n\n{line}")
    first, second = str(refusal.value).splitlines()
    assert "list:2: " in first and "list:4: " in second and named in first
    assert SECRET not in first.partition("list:2")[2]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("# nothing\n\n", "names no repository"),
        ("a\n".encode("utf-16"), "UTF-8"),
        ("a\n".encode("utf-16-le"), "UTF-8"),
        ("项目".encode("gbk"), "UTF-8"),
        ("a\n" * (MAX_REPOS + 1), "limit of 10,000"),
        ("#" * (MAX_BYTES + 1), "limit of 4 MB"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_list_is_refused(listed, content, named):
    with pytest.raises(UsageError, match=named):
        listed(content)
