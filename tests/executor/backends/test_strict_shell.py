"""A review's script fails when any of its commands fails. Each script here is run by the real bash."""

import subprocess

import pytest

from executor.backends.strict_shell import failed_command, strict_script

pytestmark = pytest.mark.posix

HIDDEN = [
    ("false\necho ok", "false"),
    ("false; echo ok", "false"),
    ("false | tail -5", "false | tail -5"),
    ("false 2>&1 | tee log | head -n 3 # the end of it", "false 2>&1 | tee log | head -n 3"),
    ("false |& /usr/bin/tail", "false |& /usr/bin/tail"),
    ("false |\n  cat\necho ok", "false |"),
    ("false | LC_ALL=C stdbuf -oL tee log", "false | LC_ALL=C stdbuf -oL tee log"),
    ("echo a | grep b | tail", "echo a | grep b | tail"),
    ("cd absent && echo tested\necho ok", "cd absent && echo tested"),
    ("true && false | tail && echo tested\necho ok", "true && false | tail && echo tested"),
    ("for n in 1 2; do test $n = 2; done", "test $n = 2"),
    ("if true; then false | cat; fi", "false | cat"),
    ("suite() { false; echo ok; }\nsuite", "false"),
    ("(false; echo ok)", "( false; echo ok )"),
    ("{ false; echo ok; } | tail", "{ false; echo ok; } | tail"),
    ("sh <<'END' | tail\nexit 1\nEND\necho ok", "sh <<'END' | tail"),
    ("out=$(false)\necho ok", "out=$(false)"),
    ("out=$(false | tail)\necho ok", "false | tail"),
    ("false | tail || exit 1", "exit 1"),
    ("echo '漢字 | tail'; false | tail", "false | tail"),
    ("sh -c 'kill -9 $$' | tail", "sh -c 'kill -9 $$' | tail"),
]
SOUND = [
    "yes | head -1",
    "yes | cat | head -1",
    "seq 200000 | grep -q 1",
    "sh -c 'echo found; exit 1' | grep -q found",
    "sh -c 'echo found; exit 1' | grep found | tail",
    "false || true",
    "false | tail || true",
    "! false",
    "if false; then exit 1; fi",
    "[ -f absent ] && exit 1\necho ok",
    "[ -f absent ] && . ./absent\necho ok",
    "grep -q x /dev/null && echo found\necho ok",
    "false | tail\ntest ${PIPESTATUS[0]} = 1",
    "cat <<END | tail\nfalse | tail\nEND",
    "echo 'false | tail' # false | tail",
    "case a in a|b) true | cat;; esac",
    "set +e\nfalse\nfalse | tail",
    "# The old rules.\nset +e; false | tail",
]


def run(script, folder):
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize(("script", "named"), HIDDEN)
def test_a_failure_that_bash_hides_fails_the_script_and_is_named(tmp_path, script, named):
    assert run(script, tmp_path).returncode == 0
    done = run(strict_script(script), tmp_path)
    assert done.returncode and failed_command(done.stderr) == named


@pytest.mark.parametrize("script", SOUND)
def test_a_script_with_no_failure_passes_and_prints_the_same(tmp_path, script):
    plain, strict = run(script, tmp_path), run(strict_script(script), tmp_path)
    assert (strict.returncode, strict.stdout, strict.stderr) == (0, plain.stdout, plain.stderr)


@pytest.mark.parametrize("script", ["exit 7", "(exit 7) | tail", "true | (exit 7)", "(exit 7) && true; true"])
def test_the_exit_status_is_that_of_the_command_that_failed(tmp_path, script):
    assert run(strict_script(script), tmp_path).returncode == 7


def test_a_judge_at_the_end_of_a_pipe_still_decides(tmp_path):
    assert run(strict_script("echo a | grep -q b"), tmp_path).returncode == 1


def test_bash_reports_the_scripts_own_line_numbers(tmp_path):
    assert "line 3: absent" in run(strict_script("true | cat\n\nabsent"), tmp_path).stderr
