"""`ccr runs shell`."""

import socket
import urllib.request

import psutil
import pytest

from tests.helpers.browser import rendered
from tests.helpers.servers import Server
from tests.helpers.steps import check, sh
from tests.helpers.support import KEY, wait_until
from tests.helpers.tmux import in_tmux

pytestmark = pytest.mark.posix


def shell(driver, run, command, *options, **more):
    return driver.ccr("runs", "shell", run.id, *options, "--", "bash", "-c", command, **more)


def test_a_command_gets_the_set_up_and_its_input_and_returns_its_status(both):
    run = both.run(sh("touch a"), setup="echo installed > tool.txt", args=["--keep"])
    done = shell(both, run, "cat tool.txt -; echo oops >&2; exit 7", input="typed\n")
    assert (done.returncode, done.stdout) == (7, "installed\ntyped\n") and "oops" in done.stderr


def test_what_changes_there_is_sealed_and_checked(both):
    run = both.run(sh("touch a"), check("test ! -e bad"), args=["--keep"]).ended(0, "requested")
    shell(both, run, "touch bad", check=True)
    assert "bad" in both.git("ls-tree", run.branch)
    both.merge(run, answers="n\n").ended(3, "review")


@pytest.mark.docker
def test_it_has_the_walls_no_key_and_no_network_unless_asked(boxed, user):
    with Server() as server:
        granted = {"name": "work", "allow_hosts": [f"127.0.0.1:{server.port}"]}
        run, fetch = (
            boxed.run(sh("touch a"), granted, args=["--keep"]),
            f"curl -fsS --noproxy '' {server.url}",
        )
        seen = shell(boxed, run, f"env; cat {user.ccr_home}/profiles/*; {fetch}")
        assert "PATH=" in seen.stdout and KEY not in seen.stdout and not server.requests
        assert shell(boxed, run, fetch, f"--allow-host=127.0.0.1:{server.port}").stdout == "hello"


@pytest.mark.docker
@pytest.mark.needs("tmux")
def test_it_is_a_real_terminal(boxed, user):
    run = boxed.run(sh("touch a"), args=["--keep"])
    with in_tmux(user, boxed.repo) as tmux:
        tmux.enter(f"ccr runs shell {run.id}; echo status $?")
        tmux.expect(f"ccr {run.id}:")
        tmux.enter("stty size")
        tmux.expect("60 120")
        tmux("resize-window", "-x", "100", "-y", "40")
        tmux.enter("until stty size | grep '40 100'; do sleep 0.1; done; echo re$((1))sized; sleep 600")
        tmux.expect("re1sized")
        tmux("send-keys", "C-c")
        tmux.enter("top")
        tmux.expect("PID USER")
        tmux("send-keys", "q")
        wait_until(lambda: tmux.screen.rstrip().endswith(("$", "#")))
        tmux.enter("exit 3")
        tmux.expect("status 3")
        tmux.enter("stty -a | grep -o ' icanon' | tr a-z A-Z")
        tmux.expect("ICANON")
    assert not boxed.containers()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.docker
@pytest.mark.needs("chromium")
def test_a_published_port_opens_in_a_browser_on_loopback_and_no_other_does(boxed, user):
    user.commit(boxed.repo, {"index.html": "<body><script>document.body.append(6 * 7)</script>"})
    run, shown, other = boxed.run(sh("touch a"), args=["--keep"]), free_port(), free_port()
    serve = "python3 -m http.server --bind 127.0.0.1"
    command = (
        f"{serve} {shown} & {serve} {other} & "
        f"until curl -sI localhost:{shown} && curl -sI localhost:{other}; do sleep 0.1; done; "
        "echo ready >&2; read"
    )
    process = boxed.start_command("runs", "shell", run.id, f"--publish={shown}", "--", "bash", "-c", command)
    wait_until(lambda: "ready" in process.shown())
    assert "42</body>" in rendered(user, f"http://127.0.0.1:{shown}/")
    listening = [
        each.laddr for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", shown)]
    through = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(OSError):
        through.open(f"http://127.0.0.1:{other}/")
    process.communicate("\n")
    assert process.returncode == 0
    with pytest.raises(OSError):
        through.open(f"http://127.0.0.1:{shown}/")


@pytest.mark.docker
def test_a_port_that_is_taken_is_named(boxed):
    run = boxed.run(sh("touch a"), args=["--keep"])
    with Server() as server:
        done = shell(boxed, run, "true", f"--publish={server.port}")
    assert done.returncode and str(server.port) in done.stderr
