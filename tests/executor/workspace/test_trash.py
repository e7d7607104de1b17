from executor.workspace.trash import throw_away
from tests.helpers.support import wait_until, write_files


def test_a_folder_is_gone_at_once_and_deleted_soon_without_following_its_links(tmp_path):
    write_files(tmp_path, {"big/locked/file": "", "outside/file": "kept"})
    (tmp_path / "big/locked/link").symlink_to(tmp_path / "outside")
    (tmp_path / "big/locked").chmod(0o500)
    throw_away(tmp_path / "big", tmp_path)
    assert not (tmp_path / "big").exists()
    wait_until(lambda: not any(tmp_path.glob("trash/*")))
    assert (tmp_path / "outside/file").read_text() == "kept"


def test_runs_clean_deletes_what_was_left(user):
    write_files(user.ccr_home, {"trash/left/file": ""})
    user.ccr("runs", "clean", "--dry-run", check=True)
    assert (user.ccr_home / "trash/left").exists()
    user.ccr("runs", "clean", check=True)
    assert not (user.ccr_home / "trash/left").exists()
