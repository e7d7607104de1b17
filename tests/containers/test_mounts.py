import os
import re
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from containers.docker.masks import MAX_MASKS, with_masks
from containers.errors import SandboxError
from containers.mounts import Share, grant_path


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path.resolve()
    (root / "users" / "me" / "repo" / ".git").mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(root / "users" / "me"))
    return root


def grant(root, path, read_only=False):
    forbidden = {root / "users/me/repo/.git": "your .git", root / "state/ccr": "CCR_HOME"}
    return grant_path(root / path, read_only=read_only, forbidden=forbidden)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/", "is the root"),
        ("users/me", "is your home folder"),
        ("users", "holds your home folder"),
        ("users/me/x/..", "is your home folder"),
        ("users/me/repo", "holds your .git"),
        ("users/me/repo/.git", "is your .git"),
        ("users/me/repo/.git/hooks", "lies inside your .git"),
        ("state", "holds CCR_HOME"),
        ("state/ccr/profiles", "lies inside CCR_HOME"),
        pytest.param("/proc/self", "the host's processes", marks=pytest.mark.posix),
        pytest.param("/dev", "the host's devices", marks=pytest.mark.posix),
        pytest.param("a\0b", "null", marks=pytest.mark.posix),
    ],
)
def test_a_dangerous_path_is_refused_with_the_reason(root, path, reason):
    with pytest.raises(SandboxError, match=re.escape(reason)):
        grant(root, path, read_only=True)


def test_a_neighbour_with_a_similar_name_is_granted_and_made_only_when_shared(root):
    granted = grant(root, "state/ccr-out/new")
    assert (granted.warning, granted.path.exists()) == (None, False)
    assert granted.share() == Share(granted.path, False, granted.path, masked=True)
    assert granted.path.is_dir()


def test_the_temporary_folder_earns_a_warning(root, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(root / "temp"))
    assert "other programs" in grant(root, "temp").warning


@pytest.mark.posix
def test_links_are_followed_on_both_sides(root):
    (root / "innocent").symlink_to(root / "users/me/repo/.git")
    (root / "state").mkdir()
    (root / "state/ccr").symlink_to(root / "disk/ccr")
    for path, reason in (
        ("innocent", "is your .git"),
        ("disk", "holds CCR_HOME"),
        ("state", "holds CCR_HOME"),
    ):
        with pytest.raises(SandboxError, match=reason):
            grant(root, path)


@pytest.mark.posix
def test_a_path_that_became_a_link_is_not_mounted_and_nothing_is_made_behind_it(root):
    granted = grant(root, "out/inner/new")
    (root / "out").symlink_to(root / "users/me")
    with pytest.raises(SandboxError, match="changed"):
        granted.share()
    assert not (root / "users/me/inner").exists()


@pytest.mark.posix
def test_a_pipe_is_not_granted_even_if_it_appears_later(root):
    granted = grant(root, "pipe")
    os.mkfifo(root / "pipe")
    for attempt in (granted.share, lambda: grant(root, "pipe")):
        with pytest.raises(SandboxError, match="a pipe"):
            attempt()


def test_a_folder_that_cannot_be_made_is_named(root):
    (root / "file").touch()
    with pytest.raises(SandboxError, match="Cannot create"):
        grant(root, "file/below").share()


@pytest.mark.posix
def test_only_the_users_folders_are_searched_for_what_to_mask(root):
    os.mkfifo(root / "users/me/pipe")
    (root / "users/link").symlink_to(root / "users/me")
    blank, plain = Path("/blank"), Share(root / "users")
    assert with_masks([plain], blank, blank) == [plain]
    assert with_masks([Share(root / "users", masked=True)], blank, blank)[1:] == [
        Share(blank, read_only=True, target=root / "users/me/pipe")
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes as a name")
@pytest.mark.parametrize(
    ("names", "cause"), [(["caf\udce9"], "not UTF-8"), (map(str, range(MAX_MASKS + 1)), "more than 500")]
)
def test_what_cannot_be_masked_is_not_mounted(root, names, cause):
    for name in names:
        os.mkfifo(root / name)
    with pytest.raises(SandboxError, match=cause):
        with_masks([Share(root, masked=True)], root, root)


def test_a_mount_inside_a_read_only_path_is_read_only_too(root, monkeypatch):
    disk = root / "users/me"
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [SimpleNamespace(mountpoint=str(disk))])
    mounts = with_masks([Share(root / "users", read_only=True, masked=True)], root, root)
    assert mounts[1:] == [Share(disk, read_only=True, target=disk)]
