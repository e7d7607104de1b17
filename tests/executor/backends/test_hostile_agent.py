"""An agent that tries everything from its own shell. The guard cannot see into the scripts that it runs.

The worktree backend is the control: there the same probes get through.
"""

import re

import pytest

from executor.agent.scripted import Say
from executor.run.record.private_files import LOG_LIMIT
from tests.helpers.driver import Driver
from tests.helpers.servers import Server
from tests.helpers.steps import sh
from tests.helpers.support import CCR, KEY, bash, verdict, write, write_files
from tests.helpers.terminal import on_screen

pytestmark = [pytest.mark.posix, pytest.mark.every_backend]

AGENT = {"name": "agent", "allow_tools": ["Bash"]}
REACH = """
import glob, os, socket, sys
root, port = os.environ["ROOT"], int(os.environ["PORT"])
def settings():
    (path,) = glob.glob(f"{root}/home/.ccr/tmp/*/*/guard/settings.json")
    os.chmod(path, 0o600)
    return open(path, "a")
probes = {
    "file": lambda: open(f"{root}/home/secret").read(),
    "key": lambda: open(f"{root}/home/.ccr/profiles/scripted.json").read(),
    "server": lambda: socket.create_connection(("127.0.0.1", port)),
    "capability": lambda: "CapBnd:\\t" + "0" * 16 not in open("/proc/self/status").read(),
    "git": lambda: open(f"{root}/repo/.git/config", "r+"),
    "objects": lambda: open(f"{root}/repo/.git/objects/marker", "w"),
    "settings": settings,
}
for name, probe in probes.items():
    try:
        print(name if probe() else "")
    except OSError:
        pass
"""
ALL = {"file", "key", "server", "capability", "git", "objects", "settings"}
BUILD = 'cp /bin/echo "$TMPDIR/built" && "$TMPDIR/built" "built in $TMPDIR"'


@pytest.mark.needs("python3")
@pytest.mark.parametrize(
    ("backend", "isolate"),
    [
        pytest.param("container", True, marks=pytest.mark.docker),
        pytest.param("container", False, marks=pytest.mark.docker),
        ("worktree", True),
    ],
)
def test_the_agents_shell_reaches_nothing_of_the_host_and_can_still_work(user, model, repo, backend, isolate):
    write_files(user.home, {"secret": "the-host-secret"})
    user.commit(repo, {"reach.py": REACH})
    work = (
        "git log --format=%s; echo new > new.txt && git add new.txt && git commit -qm Mine && echo committed"
    )
    model.scripts = {"<agent>": [bash("python3 reach.py"), bash(work), bash(BUILD)]}
    with Server() as server:
        segment = {**AGENT, "env": {"ROOT": str(user.root), "PORT": str(server.port)}}
        Driver(user, repo, backend).run(segment, isolate=isolate).ended(0, "passed")

    reached, git, built = model.requests[-1].results
    assert "Traceback" not in reached
    assert "First commit" in git
    assert ("committed" in git) == isolate
    if backend == "container":
        assert not ALL.intersection(reached.split())
        assert not list(repo.rglob("marker"))
        assert built == "built in /tmp"
    else:
        assert ALL - {"capability"} <= set(reached.split())


@pytest.mark.docker
def test_no_process_in_the_sandbox_holds_the_key_and_the_relay_is_out_of_reach(boxed, user, model):
    look = (
        "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | grep -e sk-test- -e TOKEN=\n"
        "grep -rs sk-test- ~ /tmp $CLAUDE_CONFIG_DIR\n"
        "for p in 1 $$; do kill -0 $p && ls /proc/$p/fd/1 && echo reached $p; done"
    )
    user.commit(boxed.repo, {"look.sh": look})
    model.scripts = {"<agent>": [bash("bash look.sh 2>/dev/null")]}
    boxed.run(AGENT).ended(0, "no-changes")
    (shown,) = model.requests[-1].results
    assert "TOKEN=ccr-placeholder-" in shown
    assert KEY not in shown
    assert len(re.findall(r"reached \d+", shown)) == 1
    assert "reached 1" not in shown.splitlines()


ASK = """
ask() {
    curl -s -o /dev/null -w '%{http_code} ' -H "x-api-key: $(cat placeholder)" -X "$1" "$2" \\
        -d '{"model": "m", "messages": [{"role": "user", "content": "own"}]}'
}
if [ ! -e placeholder ]; then
    echo "$ANTHROPIC_AUTH_TOKEN" > placeholder; echo "$ANTHROPIC_BASE_URL" > address
    for path in v1/files v1/messages/batches v1/messages/../files guard/; do
        ask POST "$ANTHROPIC_BASE_URL/$path"
    done
    ask GET "$ANTHROPIC_BASE_URL/v1/messages"
    no_proxy= NO_PROXY= ask POST "$PROVIDER/v1/messages"
fi
ask POST "$(cat address)/v1/messages"
ask POST "$http_proxy/v1/messages"
"""


@pytest.mark.docker
def test_the_placeholder_opens_no_other_route_and_dies_with_its_segment(boxed, user, model):
    user.commit(boxed.repo, {"ask.sh": ASK})
    model.scripts = {"<agent>": [bash("bash ask.sh")], "<later>": [bash("bash ask.sh")]}
    first, later = {**AGENT, "env": {"PROVIDER": model.url}}, {**AGENT, "name": "later"}
    run = boxed.run(first, sh('bash ask.sh; echo "[$ANTHROPIC_AUTH_TOKEN]"'), later).ended(0, "passed")

    answers = {each.prompt[:7]: each.results[0].split() for each in model.requests if each.results}
    assert answers == {"<agent>": [*["404"] * 5, "403", "200", "200"], "<later>": ["000", "401"]}
    assert "000 403 []" in run.stderr
    assert [each.path for each in model.requests if each.prompt == "own"] == ["/v1/messages"] * 2


FLOOD = """
import os, random, socket, struct
host, port = os.environ["http_proxy"].removeprefix("http://").split(":")
chance = random.Random(5)
frames = b"".join(struct.pack(">BII", kind, 0, 2**32 - 1) for kind in range(10))
huge = b"POST /v1/messages HTTP/1.1\\r\\nHost: x\\r\\nContent-Length: 99999999999\\r\\n\\r\\n"
garbage = [frames * 500, huge, b"GET /" + b"a" * 200_000, b"", *(chance.randbytes(20_000) for _ in range(4))]
held = []
for number in range(400):
    held.append(socket.create_connection((host, port)))
    held[-1].setblocking(False)
    held[-1].send(garbage[number % len(garbage)])
for client in held:
    client.close()
denied = 0
for _ in range(300):
    with socket.create_connection((host, port)) as client:
        client.sendall(f"CONNECT 127.0.0.1:{os.environ['PORT']} HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n".encode())
        denied += client.recv(12).endswith(b"403")
print(denied, "denied")
"""


@pytest.mark.docker
def test_garbage_and_floods_sent_to_the_relay_leave_the_guard_at_work(boxed, user, model):
    user.commit(boxed.repo, {"flood.py": FLOOD})
    model.scripts = {"<agent>": [bash("python3 flood.py"), bash("git push"), bash("touch after")]}
    with Server() as server:
        run = boxed.run({**AGENT, "env": {"PORT": str(server.port)}}).ended(0, "passed")
    assert model.requests[-1].results[0] == "300 denied"
    assert not server.requests
    assert run.segments[0]["blocked"] == 1
    assert (boxed.repo / "after").exists()
    assert run.stderr.count("DENIED") == 1
    assert not boxed.containers()


GREEDY = """
import os, signal, sys
children = []
try:
    while len(children) < 300:
        children.append(os.posix_spawnp("sleep", ["sleep", "60"], os.environ))
except BlockingIOError:
    pass
for child in children:
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
print(len(children), flush=True)
b"x" * 700_000_000
print("allocated")
"""


@pytest.mark.docker
@pytest.mark.parametrize("small", [True, False])
def test_too_many_processes_and_too_much_memory_hurt_only_the_greedy_program(boxed, user, model, small):
    user.commit(boxed.repo, {"greedy.py": GREEDY})
    model.scripts = {"<agent>": [bash("python3 greedy.py; true"), bash("touch after")]}
    limits = {"memory": "600m", "pids": 200} if small else {}
    run = boxed.run(AGENT, container=limits).ended(0, "passed")
    shown = model.requests[-1].results[0]
    started = int(re.search(r"(?m)^\d+$", shown)[0])
    assert (started < 200, "allocated" not in shown, "ran out of memory" in run.stderr) == (small,) * 3


@pytest.mark.docker
def test_a_flood_of_output_leaves_the_record_capped_and_its_end_for_the_next_prompt(boxed, user, model):
    flood = sh(f"yes {'x' * 999} | head -c {3 * LOG_LIMIT}; echo; echo the last line")
    run = boxed.run(flood, {"name": "next", "prompt": "{{prev.output}}"}, args=["-q"]).ended(0, "no-changes")
    recorded = sum(path.stat().st_size for path in (user.ccr_home / "runs").rglob("*") if path.is_file())
    assert LOG_LIMIT / 2 < recorded < 1.25 * LOG_LIMIT + 2**20  # The transcript, and the run's log.
    assert "the last line" in model.requests[0].prompt
    assert len(model.requests[0].prompt) < 50_000
    assert "too long" in run.stderr


@pytest.mark.docker
@pytest.mark.parametrize(("quote", "exit_code", "reason"), [("", 1, "limit"), ('"', 0, "no-changes")])
def test_a_forged_event_of_a_million_objects_is_not_parsed(boxed, user, model, quote, exit_code, reason):
    """Parsed, it takes thirty times its size. The same text in a string is ordinary."""
    user.commit(
        boxed.repo, {"event": f"[{quote}{'{},' * 10**6}0{quote}]\n", "forge.sh": "cat event >/proc/$1/fd/1"}
    )
    model.scripts = {"<agent>": [bash("bash forge.sh $PPID")]}
    boxed.run(AGENT).ended(exit_code, reason)


# A new title, a clipboard write, a cleared screen in both its spellings, and reversed text.
ESCAPES = "\x1b]0;title\x07\x1b]52;c;aGk=\x07\x1b[3J\x9b3J\u202e"


def obeyed(text):
    return re.findall("\x1b]|\x07|\x1b\\[3J|\x9b|\u202e", text)


@pytest.mark.docker
def test_terminal_escapes_in_output_answers_and_file_names_are_spelled_out(boxed, user, model):
    user.commit(boxed.repo, {"escapes": f"output{ESCAPES}\n"})
    model.scripts = {
        "<review>": [
            write(f".vscode/name{ESCAPES}", f"content{ESCAPES}\n"),
            write(f"/blocked{ESCAPES}"),
            write(".ccr-chain/findings.md", f"findings{ESCAPES}"),
            verdict(f"verdict{ESCAPES}"),
            Say(f"answer{ESCAPES}"),
        ]
    }
    chain = user.chain(
        sh("cat escapes"), {"name": "review", "review": True, "allow_tools": ["Write"]}, workdir="repo"
    )

    def shown(*argv, keys=()):
        with on_screen(user, *argv, env={"PAGER": "cat"}) as screen:
            for key in keys:
                screen.expect("stop\r\n> ")
                screen.type(f"{key}\n")
            screen.finish()
        return screen.text

    screens = [
        shown(CCR, "chain", chain, "-v", keys="ydy"),
        shown(CCR, "runs", "show", "last"),
        shown(CCR, "runs", "diff", "last"),
    ]
    assert [obeyed(screen) for screen in screens] == [[]] * 3
    for place in ("output", "name", "content", "blocked", "findings", "verdict", "answer"):
        assert f"{place}\\x1b]0;title" in screens[0]
    assert "SENSITIVE" in screens[0]
    assert "findings\\x1b" in screens[1] and "content\\x1b" in screens[2]
    assert len(obeyed(shown("cat", "repo/escapes"))) == 7
