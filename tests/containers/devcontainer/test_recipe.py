"""`ccr devcontainer`, with no engine."""

import json
import re
import shutil
import sys
import tarfile
import tomllib

import pytest
import yaml

from containers.devcontainer.recipe import PACKAGES
from containers.devcontainer.serve import read_hosts
from tests.helpers.support import KEY, write_files


@pytest.fixture
def repo(user):
    user.profile("深度 seek", "https://provider.test", model="m")
    return user.repo()


def init(user, repo, *options, check=True):
    return user.ccr("devcontainer", "init", *options, cwd=repo, check=check)


def start(user, repo, **options):
    """Run what the Dev Containers CLI runs on the host."""
    text = (repo / ".devcontainer/devcontainer.json").read_text(encoding="utf-8")
    program, *args = json.loads(re.sub(r"(?m)^ *//.*", "", text))["initializeCommand"]
    assert program == "ccr"
    return user.ccr(*args, cwd=repo, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_recipe_can_be_committed_and_holds_nothing_of_this_machine(user, repo):
    write_files(repo, {".gitignore": "*.gz\n"})
    init(user, repo, "--profile", "seek", "--image", "node:22", *["--allow-host", "*.A.test"] * 2)
    files = contents(repo / ".devcontainer")
    user.commit(repo, {})
    assert len(user.git(repo, "ls-files", ".devcontainer").split()) == len(files)
    with tarfile.open(repo / ".devcontainer/ccr.tar.gz") as archive:
        assert not any(KEY.encode() in archive.extractfile(member).read() for member in archive)
    text = b"".join(content for name, content in files.items() if name != "ccr.tar.gz").decode()
    assert [part for part in (KEY, "provider.test", str(user.root), "\r") if part in text] == []
    assert not re.search("@[A-Z_]+@", text)
    assert "FROM node:22 " in text
    assert text.count("*.a.test\n") == 1
    assert list(yaml.safe_load(files["compose.yaml"])["services"]) == ["dev", "gateway"]


def test_init_never_overwrites_and_writes_the_same_bytes_each_time(user, repo):
    init(user, repo)
    first = contents(repo / ".devcontainer")
    again = init(user, repo, "--image", "other", check=False)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)
    assert contents(repo / ".devcontainer") == first
    (repo / ".devcontainer").rename(repo / "moved")
    init(user, repo)
    assert contents(repo / ".devcontainer") == first


def test_init_does_not_hide_a_configuration_in_the_other_place(user, repo):
    write_files(repo, {".devcontainer.json": "{}"})
    done = init(user, repo, check=False)
    assert (done.returncode, ".devcontainer.json already exists" in done.stderr) == (2, True)
    assert not (repo / ".devcontainer").exists()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--profile", "nobody", "No profile is named"),
        ("--allow-host", "https://a.test/x", "no scheme"),
        ("--allow-host", "a.test\nb.test", "is not a host"),
        ("--image", "x\nRUN y", "not the name of an image"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(user, repo, option, value, message):
    done = init(user, repo, option, value, check=False)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (repo / ".devcontainer").exists()


def test_a_workspace_that_holds_the_keys_is_refused(user, repo):
    assert "must not see" in init(user, user.home, check=False).stderr
    init(user, repo, "--profile", "seek")
    assert "must not see" in start(user, repo, env={"CCR_HOME": str(repo / ".ccr")}).stderr


def test_the_archive_runs_the_guard_and_the_gateway_on_the_listed_packages_alone(user, repo):
    init(user, repo)
    with tarfile.open(repo / ".devcontainer/ccr.tar.gz") as archive:
        write_files(user.tmp, {member.name: archive.extractfile(member).read() for member in archive})
    sources = "".join(path.read_text(encoding="utf-8") for path in user.tmp.rglob("*.py"))
    imported = set(re.findall(r"(?m)^ *(?:from (?=\S+ import)|import )(\w+)", sources))
    outside = imported - {"containers", "executor", "guard", *sys.stdlib_module_names}
    only_for_clouds = {"botocore", "google"}
    assert outside - only_for_clouds == set(PACKAGES) - {"claude-agent-sdk"}
    code = "import containers.devcontainer.serve as s, guard.judge as j; print(s.__file__, j.__file__)"
    assert user.run(sys.executable, "-c", code, cwd=user.tmp / "src").stdout.count(str(user.tmp)) == 2


def test_the_listed_packages_are_installed_wherever_ccr_is(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert set(PACKAGES) <= {re.match(r"[\w-]+", entry)[0] for entry in project["dependencies"]}


def test_a_start_leaves_the_key_where_only_the_gateway_mounts_it(user, repo):
    init(user, repo)
    assert "ccr default NAME" in start(user, repo).stderr
    user.ccr("default", "seek", check=True)
    done = start(user, repo, check=True)
    (file,) = user.ccr_home.glob("devcontainers/*/*")
    handed = json.loads(file.read_text())
    assert handed["provider"]["headers"] == {"authorization": f"Bearer {KEY}"}
    assert handed["agent_env"] == {"ANTHROPIC_MODEL": "m", "ANTHROPIC_AUTH_TOKEN": "ccr-placeholder"}
    assert KEY not in done.stdout + done.stderr
    services = yaml.safe_load((repo / ".devcontainer/compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if file.parent.name in str(service)] == ["gateway"]
    assert sys.platform == "win32" or file.parents[1].stat().st_mode & 0o777 == 0o700


def test_each_checkout_has_its_own_containers_and_stays_clean(user, repo):
    init(user, repo, "--profile", "seek")
    user.commit(repo, {".devcontainer/.env": "MINE=1"})
    start(user, repo, check=True)
    copy = shutil.copytree(repo, user.root / "elsewhere" / repo.name)
    start(user, copy, check=True)
    first, second = ((folder / ".devcontainer/.env").read_text() for folder in (repo, copy))
    assert first != second
    assert re.fullmatch(r"MINE=1\nCOMPOSE_PROJECT_NAME=ccr-repo-\w+\n", second)
    assert user.git(repo, "status", "--short") == ""


def test_a_folder_with_no_repository_gets_a_recipe_but_does_not_start(user, repo):
    plain = user.root / "plain"
    plain.mkdir()
    assert "git init" in init(user, plain, "--profile", "seek").stderr
    done = start(user, plain)
    assert (done.returncode, "git init" in done.stderr) == (2, True)


@pytest.mark.parametrize(("old", "new"), [("{", "{,"), ('"timeout": 30', '"timeout": "soon"')])
def test_settings_whose_hook_claude_code_would_drop_do_not_start(user, repo, old, new):
    init(user, repo, "--profile", "seek")
    settings = repo / ".devcontainer/managed-settings.json"
    settings.write_text(settings.read_text().replace(old, new, 1))
    done = start(user, repo)
    assert (done.returncode, "managed-settings.json" in done.stderr) == (2, True)


def test_a_bad_or_repeated_line_costs_no_other_host(caplog):
    rules = read_hosts("# note\r\na.test\r\nA.test # again\r\nhttps://b.test\r\n\r\nc.test:22")
    assert list(map(str, rules)) == ["a.test", "c.test:22"]
    assert "line 4" in caplog.text
