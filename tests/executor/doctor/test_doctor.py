import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers.profile_homes import save, settings
from tests.helpers.support import KEY, write_files

WORKTREE = {"CCR_BACKEND": "worktree"}


class StatusFromPath(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(f"{self.path}\n{self.headers}")
        self.send_response(int(self.path.removesuffix("v1").strip("/")[-3:] or 200))
        self.send_header("location", "/200")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), StatusFromPath) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def nobody():
    """The URL of a port that is taken, and on which nothing listens."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{taken.getsockname()[1]}"


def verdicts(done):
    lines = [line for line in done.stdout.splitlines() if not line.startswith(" ")]
    return {line[6:].partition(": ")[0]: line[:4].strip() for line in lines}


def test_each_profile_is_judged_alone_and_no_key_is_sent(user, provider, nobody):
    for status in (302, 401, 503):
        user.profile(f"p{status}", f"{provider.url}/{status}")
    user.profile("down", nobody)
    user.profile("unset", f"{provider.url}/200", key="${CI_KEY}")
    save(user, "profiles/cloud.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}})
    save(user, "profiles/broken.json", "{")
    done = user.ccr("doctor", env=WORKTREE)
    passed = ["git", "Claude Code", "custom:p302", "custom:p401", "custom:cloud"]
    failed = ["profiles", "custom:p503", "custom:down", "custom:unset"]
    assert verdicts(done) == dict.fromkeys(passed, "ok") | dict.fromkeys(failed, "FAIL")
    assert done.returncode == 1
    assert done.stdout.count("\n      ") == len(failed)
    assert len(provider.seen) == 3
    assert KEY not in done.stdout + "".join(provider.seen)


def test_a_name_checks_that_profile_alone_and_through_its_proxy(user, provider, nobody):
    save(user, "profiles/work.json", settings(f"{nobody}/200", HTTP_PROXY=provider.url))
    user.profile("down", nobody)
    done = user.ccr("doctor", "work")
    assert (done.returncode, verdicts(done)) == (0, {"custom:work": "ok"})


@pytest.mark.posix
def test_what_the_machine_lacks_comes_with_a_remedy(user):
    write_files(user.root, {"bin/git": "#!/bin/sh\necho git version 2.9.5\n"})
    (user.root / "bin/git").chmod(0o755)
    env = {"PATH": str(user.root / "bin"), "CCR_CLAUDE": "missing", "DOCKER_HOST": f"unix://{user.root}/none"}
    done = user.ccr("doctor", env=env)
    failed = {name for name, verdict in verdicts(done).items() if verdict == "FAIL"}
    assert failed == {"git", "Claude Code", "engine"}
    for remedy in ("git 2.38", "CCR_CLAUDE", "--backend worktree", "ccr profile add"):
        assert remedy in done.stdout


@pytest.mark.docker
def test_a_ready_machine_passes_with_its_sandbox(user, provider):
    user.profile("work", f"{provider.url}/200")
    plain, probed = user.ccr("doctor", check=True), user.ccr("doctor", "work", "--sandbox", check=True)
    assert user.env["CCR_IMAGE"] in plain.stdout
    assert len(verdicts(probed)) > 1


def test_an_address_that_will_not_answer_as_expected_is_warned_of(user, provider):
    user.profile("work", f"{provider.url}/v1", env={"ANTHROPIC_BASE_URL": f"{provider.url}/v1"})
    assert "no /v1 of its own" in user.ccr("doctor", "work").stdout
