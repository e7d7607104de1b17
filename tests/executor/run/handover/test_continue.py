"""`ccr runs continue`, amendments, and the advice that leads to them."""

import re
import shlex

import pytest

from executor.agent.scripted import Say
from tests.helpers.driver import Run
from tests.helpers.servers import Server
from tests.helpers.steps import check, saved_folder, sh
from tests.helpers.support import bash, verdict, write

pytestmark = pytest.mark.posix

WORK = {"name": "work", "allow_tools": ["Write", "Bash"]}
REVIEW = {"name": "review", "review": True}


def go_on(driver, run, *args):
    return Run(driver.ccr("runs", "continue", run.id, "--auto", "--json", *args))


def follow_advice(driver, run, verb):
    advice = re.search(rf"ccr (runs {verb} {run.id}(?: -\S+)*)", run.stderr)[1]
    return Run(driver.ccr(*shlex.split(advice), "--auto", "--json"))


def test_it_goes_back_to_the_worker_in_its_conversation_and_through_every_later_segment(both, model):
    findings = write(".ccr-chain/findings.md", "The name is wrong.")
    model.scripts = {
        "<work>": [write("a.txt"), Say("First try.")],
        "<review>": [findings, verdict("needs-work")],
    }
    refused = both.run({"name": "plan"}, WORK, check("test -f a.txt"), REVIEW).ended(3, "review")
    assert f"ccr runs continue {refused.id} -i" in refused.stderr
    model.scripts = {"<work>": [write("b.txt")], "<review>": [verdict("pass")]}
    model.requests.clear()
    run = go_on(both, refused, "-i", "Call it b").ended(0, "passed")
    assert [name for name, _ in run.attempts][4:] == ["work", "tests", "review"]
    assert all(
        part in str(model.requests[0].body) for part in ("First try.", "Call it b", "The name is wrong.")
    )
    assert "First try." not in str(model.requests[-1].body["messages"][1:])
    assert (both.repo / "a.txt").exists() and (both.repo / "b.txt").exists()


def test_a_pass_from_before_does_not_carry_over(host, model):
    model.scripts = {"<work>": [write("a.txt")]}
    kept = host.run(WORK, check("test ! -f bad.txt"), answers="y\nq\n").ended(5, "stopped")
    model.scripts = {"<work>": [write("bad.txt")]}
    go_on(host, kept, "-i", "More").ended(3, "review")
    assert not (host.repo / "a.txt").exists()


def test_it_answers_a_question(host, model):
    model.scripts = {"<work>": [write(".ccr-chain/question.md", "Red or blue?")]}
    asked = host.run(WORK).ended(5, "question")
    model.scripts = {"<work>": [write("a.txt")]}
    go_on(host, asked, "-i", "Blue, please").ended(0, "passed")
    assert "Blue, please" in model.requests[-1].prompt and "Red or blue?" in model.requests[-1].prompt


def test_the_last_pause_offers_it(host, model):
    model.scripts = {"<work>": [lambda request: write("b.txt" if "Add b" in request.prompt else "a.txt")]}
    run = host.run(WORK, answers="c\nAdd b\ny\n").ended(0, "passed")
    assert run.attempts == [("work", "done")] * 2 and (host.repo / "b.txt").exists()


def test_on_a_merged_run_it_starts_a_linked_one_from_head(host, model, user):
    model.scripts = {"<work>": [write("a.txt")]}
    first = host.run({**WORK, "prompt": "<work> {{input}}"}, args=["-i", "Make a"]).ended(0, "passed")
    user.commit(host.repo, {"mine.txt": "mine\n"})
    assert "Say with -i" in host.ccr("runs", "continue", first.id).stderr
    model.scripts = {"<work>": [bash("cp mine.txt b.txt")]}
    second = go_on(host, first, "-i", "Now b").ended(0, "passed")
    assert second.follows == first.id != second.id and (host.repo / "b.txt").exists()
    assert "Now b" in model.requests[-1].prompt and "Make a" in model.requests[-1].prompt


def test_a_chain_with_no_agent_says_what_to_do_instead(host):
    refused = host.run(sh("touch a"), check("false")).ended(3, "review")
    done = host.ccr("runs", "continue", refused.id, "-i", "x")
    assert done.returncode == 2 and "ccr runs shell" in done.stderr


@pytest.mark.docker
@pytest.mark.parametrize("who", ["command", "agent", "lone agent", "check"])
def test_the_printed_advice_grants_a_denied_host_and_the_record_shows_it(boxed, model, who):
    with Server() as server:
        fetch = f"curl -fsS --noproxy '' -o got.txt {server.url}"
        model.scripts = {"<work>": [bash(fetch)]}
        segments = {
            "command": [sh(fetch)],
            "agent": [WORK, check("test -s got.txt")],
            "lone agent": [WORK],
            "check": [sh("touch a"), check(fetch)],
        }
        denied = boxed.run(*segments[who])
        assert not server.requests
        run = follow_advice(boxed, denied, "resume" if denied.exit_code else "continue").ended(0, "passed")
    assert "was denied" not in run.stderr
    assert server.requests and run.amendments[0]["allow_hosts"] == [f"127.0.0.1:{server.port}"]


@pytest.mark.docker
def test_a_pause_after_a_denial_offers_the_host(boxed, model):
    with Server() as server:
        model.scripts = {"<work>": [bash(f"curl -fsS --noproxy '' -o got.txt {server.url}")]}
        run = boxed.run(WORK, answers="a\ny\n").ended(0, "passed")
    assert (
        f"[a] allow 127.0.0.1:{server.port}" in run.stderr and (boxed.repo / "got.txt").read_text() == "hello"
    )


def test_show_and_the_report_have_what_each_command_printed(host, model, user):
    model.scripts = {
        "<work>": [bash("expr 4000 + 321"), Say("**Bold** ![x](http://a.test/x) <script>1</script>")]
    }
    run = host.run(WORK)
    assert "4321" in host.ccr("runs", "show", run.id).stdout
    host.ccr("runs", "report", run.id, "-o", user.root / "report.html", check=True)
    page = (user.root / "report.html").read_text()
    assert "4321" in page and "<strong>Bold" in page and not re.search("<img|<script>1", page)


def test_discard_all_drops_the_saved_files_too(host, user):
    user.commit(host.repo, {".gitignore": "*.log\n"})
    run = host.run(sh("echo notes > a.log; touch a")).ended(0, "passed")
    assert "--all" in host.ccr("runs", "discard", run.id, check=True).stdout
    assert host.ccr("runs", "discard", run.id, "--all", input="n\n").returncode == 5
    assert saved_folder(host, run).exists()
    host.ccr("runs", "discard", run.id, "--all", "--yes", check=True)
    assert not saved_folder(host, run).exists()


@pytest.mark.docker
def test_a_finished_batch_is_discarded_whole(host, user):
    (listing := user.root / "repos.txt").write_text(f"{host.repo}\n")
    host.ccr("batch", user.chain(sh("touch a")), "--repos", listing, check=True)
    (batch,) = (user.ccr_home / "batches").iterdir()
    host.ccr("runs", "discard", batch.name, "--all", "--yes", check=True)
    assert not host.workspaces() and not batch.exists()
