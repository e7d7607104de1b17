"""What every backend promises."""

import hashlib
import json
import os
import sys
import threading
import time

import pytest

from containers.errors import SandboxError
from containers.gateway import GatewayConfig, Provider
from executor.agent.scripted import Say, ScriptedModel
from tests.helpers.backend_rig import ORPHAN, collect
from tests.helpers.support import bash

pytestmark = pytest.mark.every_backend

ADOPTS_ORPHANS = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no subreaper")


def beats(rig):
    """Whether the orphan still writes. A live one gets two seconds to show it, on however busy a machine."""
    before, deadline = (rig.work / "beat").stat().st_size, time.monotonic() + 2
    while (rig.work / "beat").stat().st_size == before and time.monotonic() < deadline:
        time.sleep(0.02)
    return (rig.work / "beat").stat().st_size > before


def test_the_streams_stay_apart_and_the_status_comes_back(rig):
    done = rig.run(rig.python("import sys; print('out'); print('err', file=sys.stderr); sys.exit(7)"))
    assert (done.stdout, done.stderr, done.code, done.out_of_memory) == ("out\n", "err\n", 7, False)


def test_the_shell_takes_quotes_and_several_lines(rig):
    done = rig.run('echo "a  b"\necho second&& exit 3')
    assert "a  b" in done.stdout
    assert "second" in done.stdout
    assert done.code == 3


def test_arguments_arrive_as_they_are(rig):
    arguments = ["", "a b", '"', "$HOME", "中文", "back\\slash\\"]
    done = rig.run([*rig.python("import json, sys; print(json.dumps(sys.argv[1:]))"), *arguments])
    assert json.loads(done.stdout) == arguments


def test_a_large_input_arrives_whole_and_is_then_closed(rig):
    data = bytes(range(256)) * 20_000
    code = "import hashlib, sys; print('x' * 500_000, hashlib.sha256(sys.stdin.buffer.read()).hexdigest())"
    assert rig.run(rig.python(code), stdin=data).stdout.split()[1] == hashlib.sha256(data).hexdigest()


def test_a_process_need_not_read_its_input(rig):
    done = rig.run(rig.python("print('fine')"), stdin=b"x" * 5_000_000)
    assert (done.stdout, done.code) == ("fine\n", 0)


def test_no_input_is_the_end_of_input(rig):
    assert rig.run(rig.python("import sys; print(repr(sys.stdin.read()))")).stdout == "''\n"


def test_large_output_comes_whole_in_bounded_chunks(rig):
    with rig.segment(), rig.start(rig.python("import sys; sys.stdout.write('x' * 20_000_000)")) as process:
        sizes = [len(chunk) for _, chunk in process.output()]
    assert sum(sizes) == 20_000_000
    assert 0 < min(sizes) <= max(sizes) <= 65536


def test_nothing_is_inherited_from_the_environment(rig, monkeypatch):
    for name in ("AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "ANTHROPIC_API_KEY", "GIT_DIR"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@127.0.0.1:9")
    shown = rig.run(rig.python("import os; print(dict(os.environ))"), env={"GIVEN": "a=b"}).stdout
    assert "'GIVEN': 'a=b'" in shown
    assert "hunter2" not in shown


def test_new_files_are_in_the_workdir_and_belong_to_the_user(rig):
    rig.run(rig.python("import os; open('made', 'w', encoding='utf-8').write(os.getcwd())"))
    assert (rig.work / "made").read_text("utf-8") == str(rig.work)
    assert (rig.work / "made").stat().st_uid == rig.work.stat().st_uid


def test_each_segment_has_new_temporary_and_config_folders(rig):
    code = "import sys, tempfile; [open(f + '/left', 'x') for f in (tempfile.gettempdir(), sys.argv[1])]"
    for _ in range(2):
        with rig.segment() as environment:
            assert rig.finish([*rig.python(code), environment.config_dir]).code == 0


@ADOPTS_ORPHANS
def test_children_end_with_the_process_and_do_not_hold_its_output_open(rig):
    (rig.work / "beat").unlink(missing_ok=True)
    assert rig.run(rig.python(ORPHAN)).stdout == "started\n"
    assert not beats(rig)


@ADOPTS_ORPHANS
def test_kill_ends_everything_from_any_thread_and_more_than_once(rig):
    (rig.work / "beat").unlink(missing_ok=True)
    with rig.segment(), rig.start(rig.python(ORPHAN + "time.sleep(60)")) as process:
        output = process.output()
        next(output)
        assert beats(rig)
        for _ in range(2):
            threading.Thread(target=process.kill).start()
        list(output)
        assert process.wait().code == 137
    process.kill()
    assert not beats(rig)


@ADOPTS_ORPHANS
def test_an_exception_ends_everything_even_with_output_unread(rig):
    (rig.work / "beat").unlink(missing_ok=True)
    flood = rig.python(ORPHAN + "while True: print('x' * 9999)")
    with pytest.raises(KeyboardInterrupt), rig.segment(), rig.start(flood) as process:
        next(process.output())
        assert beats(rig)
        raise KeyboardInterrupt
    assert not beats(rig)


def test_a_missing_program_is_named(rig):
    with pytest.raises(SandboxError, match="no-such-program"):
        rig.run([os.path.abspath("/no-such-program")])
    assert rig.run("exit 0").code == 0


@pytest.mark.posix
def test_a_process_is_out_of_reach_of_the_terminals_signals(rig):
    code = "import os; print(os.getsid(0) == os.getpid())"
    assert rig.run(rig.python(code)).stdout == "True\n"


@pytest.mark.posix
def test_a_broken_pipe_ends_a_writer_quietly(rig):
    assert rig.run("yes | head -n 1").stderr == ""


@pytest.mark.posix
def test_claude_code_reaches_the_model_and_the_guard_through_the_gateway(rig):
    judged = []
    allow = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
    with ScriptedModel({"<go>": [bash("echo $((6 * 7)) > answer"), Say("Finished.")]}) as model:
        provider = Provider(model.url, {"x-api-key": model.key})
        with rig.segment(GatewayConfig(lambda call: judged.append(call) or allow, provider)) as environment:
            hook = {"type": "http", "url": environment.gateway_url + rig.gateway.guard_path}
            settings = json.dumps({"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [hook]}]}})
            env = {
                "HOME": environment.tmp,
                "ANTHROPIC_BASE_URL": environment.gateway_url,
                "ANTHROPIC_API_KEY": rig.gateway.placeholder,
                "CLAUDE_CONFIG_DIR": environment.config_dir,
                "CLAUDE_CODE_MAX_RETRIES": "0",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }
            argv = [environment.claude, "-p", "--tools=Bash", "--setting-sources=", "--settings", settings]
            with rig.start(argv, stdin=b"<go>", env=env) as process:
                done = collect(process)
    assert done.stdout == "Finished.\n", done.stderr
    assert [call["tool_name"] for call in judged] == ["Bash"]
    assert (rig.work / "answer").read_text() == "42\n"
