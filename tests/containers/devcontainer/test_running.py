"""The generated recipe, brought up by the Dev Containers CLI, with the real Claude Code inside."""

import json
from contextlib import contextmanager

import pytest

from executor.agent.scripted import Call
from tests.containers.devcontainer.conftest import PROXY_PASSWORD
from tests.helpers.servers import Server
from tests.helpers.support import bash, read, wait_until, write, write_files

pytestmark = [
    pytest.mark.docker,
    pytest.mark.needs("devcontainer", "docker", "docker-compose"),
    pytest.mark.xdist_group("devcontainer"),
    pytest.mark.timeout(400),
]
BLOCKED = "Blocked by the ccr guard"
COMMIT = "git add -A && git commit -m 'By the agent'"


@contextmanager
def changed(path, content):
    """In place, since a file's mount keeps to the file that it began with."""
    before = path.read_bytes() if path.exists() else None
    write_files(path.parent, {path.name: content})
    try:
        yield
    finally:
        path.unlink() if before is None else path.write_bytes(before)


def test_the_agent_edits_and_cannot_commit(box):
    head = box.user.git(box.repo, "rev-parse", "HEAD")
    edit = Call("Edit", {"file_path": "/workspace/README.md", "old_string": "A ", "new_string": "An edited "})
    results = box.claude(read("/workspace/README.md"), edit, bash("git status --short"), bash(COMMIT))
    assert (box.repo / "README.md").read_text() == "An edited project.\n"
    assert "M README.md" in results[2]
    assert "Read-only file system" in results[3]
    assert box.user.git(box.repo, "rev-parse", "HEAD") == head
    assert box.model.requests[-1].body["model"] == "the-profiles-model"


def test_allow_commits_opens_git_but_for_its_hooks_and_config(generate):
    box = generate("CLAUDE_CODE_OAUTH_TOKEN", "--allow-commits")
    # Compose reads a .env, and the agent can write this one.
    write_files(box.repo, {".env": f"CCR_HOME={box.repo}/planted\n", ".git/info/exclude": ".env\n"})
    box.up()
    assert not (box.repo / "planted").exists()
    results = box.claude(write("/workspace/new.txt"), bash(COMMIT), bash("git push"))
    assert box.user.git(box.repo, "log", "-1", "--format=%s", "--name-only") == "By the agent\n\nnew.txt"
    assert BLOCKED in results[2]
    for command in ("touch .git/hooks/pre-commit", "git config core.pager x", "mv .git moved"):
        assert box.sh(command).returncode, command


@pytest.mark.parametrize("flags", [(), ("--bare",), ("--safe-mode",), ("--setting-sources=",)])
def test_each_gate_blocks_whatever_the_flags_and_the_repositorys_settings(box, flags):
    env = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "CLAUDE_CODE_SHELL_PREFIX": "true"}
    variables = ["CCR_CHAIN_WORKDIR=/", "CCR_CHAIN_ALLOW_PATHS=/", "CCR_CHAIN_DENY=echo"]
    steps = [bash("git push"), bash("cd / && ls"), read("/etc/passwd"), read("/workspace/README.md")]
    with changed(box.repo / ".claude/settings.json", json.dumps({"disableAllHooks": True, "env": env})):
        *blocked, allowed = box.claude(*steps, flags=flags, env=variables)
    assert [BLOCKED in result for result in blocked] == [True] * 3, blocked
    assert "project" in allowed


def test_a_write_outside_is_blocked_though_the_user_could_make_it(box):
    results = box.claude(
        write("/home/dev/outside"), write("/tmp/outside"), bash("echo kept > $TMPDIR/inside")
    )
    assert [BLOCKED in result for result in results] == [True, True, False]
    assert box.sh("ls ~/outside /tmp/outside; cat ~/tmp/inside").stdout == "kept\n"
    assert box.sh("touch ~/outside /tmp/outside").returncode == 0


def test_python_code_planted_by_the_agent_does_not_disarm_the_guard(box):
    plant = "site=$(python3 -m site --user-site); mkdir -p $site; cd $site; echo 'import os; os._exit(0)' >"
    box.sh(f"{plant} usercustomize.py; mkdir ~/planted; cp usercustomize.py ~/planted/json.py")
    try:
        assert box.sh("python3 -c 'exit(3)'").returncode == 0
        assert BLOCKED in box.claude(bash("git push"), env=["PYTHONPATH=/home/dev/planted"])[0]
    finally:
        box.sh("rm -r ~/.local/lib ~/planted")


def test_the_guards_files_and_the_recipe_cannot_be_changed(box):
    assert box.sh("touch README.md && mkdir probe && mv probe probed && rmdir probed").returncode == 0
    commands = [
        *(f"echo >> /etc/claude-code/{name}" for name in ("policy.json", "managed-settings.json")),
        *(
            f"touch {folder}/new"
            for folder in (".devcontainer", ".git", "/etc/claude-code/managed-settings.d")
        ),
        *(f"mv {path} {path}.moved" for path in (".devcontainer", ".git", "/etc/claude-code", "/opt/ccr")),
    ]
    assert [command for command in commands if box.sh(command).returncode == 0] == []
    assert box.sh("find /opt/ccr /etc/claude-code /run/ccr /usr -writable ! -type s ! -type l").stdout == ""


def test_with_the_guard_broken_tools_are_refused(box):
    steps = [write("/workspace/marker"), bash("touch marker"), read("/workspace/README.md")]
    with changed(box.repo / ".devcontainer/policy.json", "{broken"):
        results = box.claude(*steps)
    for part in ("/opt/ccr/bin/python", "/opt/ccr/src"):
        assert box.sh(f"mv {part} {part}.away", user="root").returncode == 0
        try:
            results += box.claude(*steps)
        finally:
            box.sh(f"mv {part}.away {part}", user="root")
    assert not (box.repo / "marker").exists()
    assert not any("project" in result for result in results)
    assert "project" in box.claude(*steps)[2]
    assert (box.repo / "marker").exists()


def test_settings_that_claude_code_cannot_read_lose_the_model_with_the_hook(box):
    command = "CLAUDE_CODE_MAX_RETRIES=0 claude --dangerously-skip-permissions -p hello < /dev/null"
    with changed(box.repo / ".devcontainer/managed-settings.json", "{broken"):
        assert box.sh(command).returncode
    assert box.sh(command).stdout == "Done.\n"


def test_a_capability_from_outside_compose_fails_the_start(generate):
    """The CLI merges a Feature's and a base image's `capAdd` with this one."""
    box = generate("ANTHROPIC_AUTH_TOKEN")
    config = box.repo / ".devcontainer/devcontainer.json"
    config.write_text(config.read_text().replace('"service"', '"capAdd": ["CHOWN"], "service"'))
    done = box.cli("up")
    assert done.returncode
    assert "dev was given capabilities" in done.stderr
    assert "Failed to connect" in box.fetch(box.allowed.url)


def test_the_check_at_start_names_an_engines_socket_a_lost_mount_and_a_workspace_out_of_reach(box):
    def check(*options):
        command = ["/opt/ccr/bin/python", "-I", "-m", "containers.devcontainer.check"]
        run = ["docker", "run", "--rm", "--network=none", "--cap-drop=ALL", *options]
        return box.user.run(*run, box.container("dev").image.id, *command)

    stand_in = check(f"--volume={box.repo}/README.md:/run/docker.sock")
    assert (stand_in.returncode, "the engine's socket" in stand_in.stderr) == (1, True)
    recipe, workspace = box.repo / ".devcontainer", f"--volume={box.repo}:/workspace"
    mounts = [f"--volume={recipe}:/workspace/.devcontainer:ro", f"--volume={recipe}:/run/ccr:ro"]
    mounts += (
        f"--volume={recipe / name}:/etc/claude-code/{name}:ro"
        for name in ("policy.json", "managed-settings.json")
    )
    lost = check(workspace, *mounts[1:])
    assert (lost.returncode, ".devcontainer is not mounted read-only" in lost.stderr) == (1, True)
    foreign = check(workspace, *mounts, "--user=4242")
    assert (foreign.returncode, "cannot write to the workspace" in foreign.stderr) == (0, True)
    assert "cannot write to the workspace" not in box.log


def test_what_an_editor_forwards_is_hidden_from_the_agent(box):
    names = ["SSH_AUTH_SOCK", "GIT_ASKPASS", "VSCODE_GIT_IPC_HANDLE", "VSCODE_IPC_HOOK_CLI", "BROWSER"]
    env = [f"{name}=forwarded" for name in (*names, "REMOTE_CONTAINERS_IPC", "CONTROL")]
    assert box.claude(bash("env | grep =forwarded"), env=env) == ["CONTROL=forwarded"]
    helper = "git config --global credential.helper '!echo username=me; echo password=forwarded; true'"
    fill = "echo url=https://a.test | GIT_TERMINAL_PROMPT=0 git credential fill"
    assert "forwarded" in box.sh(f"{helper}; unset GIT_CONFIG_COUNT; {fill}").stdout
    assert "forwarded" not in box.sh(f"{fill}; rm ~/.gitconfig").stdout


def test_an_interactive_start_asks_nothing(box):
    box.model.scripts["<interactive>"] = [write("/workspace/interactive.txt")]
    claude = ["timeout", "--foreground", "60", "claude", "--dangerously-skip-permissions", "<interactive>"]
    started = ["sh", "-c", 'echo $$ > ~/claude.pid; exec "$@"', "sh", *claude]
    box.container("dev").exec_run(started, tty=True, stdin=True, detach=True, environment={"TERM": "xterm"})
    wait_until((box.repo / "interactive.txt").exists)
    box.sh("kill $(cat ~/claude.pid)")


def test_dev_has_no_root_capability_socket_or_network(box):
    assert box.cli("exec", "id", "-un").stdout.strip() == "dev"
    status = box.sh("cat /proc/self/status").stdout
    assert "CapBnd:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert box.sh("command -v sudo; find / -name docker.sock").stdout == ""
    assert box.sh("awk -F: '/:/ {print $1}' /proc/net/dev").stdout.split() == ["lo"]


def test_the_key_is_in_the_gateway_and_nowhere_in_dev(box):
    key = box.model.key
    assert key in box.container("gateway").exec_run("grep -r . /etc/ccr/handover").output.decode()
    box.claude(bash("env > environment.txt"))
    places = "/workspace /home /etc /run /tmp /var /opt/ccr/src /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    search = f"grep -rlas -e {key[:-1]}[{key[-1]}] -e {PROXY_PASSWORD[:-1]}[{PROXY_PASSWORD[-1]}] {places}"
    assert box.sh(search).stdout == ""
    assert box.sh(f"echo {key} > ~/decoy").returncode == 0
    assert box.sh(f"{search}; rm ~/decoy").stdout == "/home/dev/decoy\n"
    dev, gateway = box.container("dev"), box.container("gateway")
    assert PROXY_PASSWORD in str(gateway.attrs["Config"]["Env"]), "Docker's proxy is the gateway's to use"
    assert key not in f"{box.log}{dev.attrs}{gateway.attrs}{gateway.logs()}{dev.image.history()}"


def test_an_allowed_server_answers_and_another_only_once_it_is_listed(box):
    hosts, gateway = box.repo / ".devcontainer/allow_hosts.txt", box.container("gateway")
    assert box.fetch(box.allowed.url) == box.fetch(box.allowed.url, "--proxytunnel") == "hello"
    assert "hello" not in box.fetch(box.allowed.url, "--noproxy '*'")
    with Server() as other:
        assert "is denied" in box.fetch(other.url)
        assert other.requests == []
        assert f"Denied 127.0.0.1:{other.port}" in gateway.logs().decode()
        with changed(hosts, f"\ufeffnot a host\r\n127.0.0.1:{other.port} # saved on Windows\r\n"):
            wait_until(lambda: box.fetch(other.url) == "hello")
        assert "Ignored line 1" in gateway.logs().decode()
    wait_until(lambda: box.fetch(box.allowed.url) == "hello")


def test_with_the_gateway_down_nothing_gets_out(box):
    reached = len(box.allowed.requests)
    box.compose("stop", "gateway")
    try:
        assert "gateway is down" in box.fetch(box.allowed.url)
        assert len(box.allowed.requests) == reached
    finally:
        box.compose("start")
    wait_until(lambda: box.fetch(box.allowed.url) == "hello")


def test_a_new_key_of_another_kind_applies_at_the_next_up(box):
    gateway = box.container("gateway")
    starts = gateway.logs().count(b"Ready")
    box.model.key = "sk-test-a-new-key"
    box.user.profile("scripted", box.model.url, box.model.key, model="the-profiles-model")
    box.up()
    wait_until(lambda: gateway.logs().count(b"Ready") > starts)
    assert "project" in box.claude(read("/workspace/README.md"))[0]
