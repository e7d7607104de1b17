"""`ccr runs report` on real runs, read as text and opened in Chromium."""

import html
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from executor.agent.scripted import Fail, Say, ScriptedModel
from executor.report import timeline
from executor.report.page import write_report
from executor.run.record import events
from executor.run.record.store import Record
from tests.helpers.browser import visit
from tests.helpers.support import KEY, User, bash, verdict, write

MARKUP = (
    "</pre></title><img src=leak-img onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
)
MARKUP_NAME = "<img src=leak-name>.html"

in_chromium = pytest.mark.needs("chromium")
pytestmark = pytest.mark.posix


def run(user, repo, chain, *options):
    done = user.ccr("chain", chain, "--auto", "--json", "--backend", "worktree", *options, cwd=repo)
    return Record.load(user.ccr_home, json.loads(done.stdout)["id"])


def report(user, record, *options):
    printed = user.ccr("runs", "report", record.state.id, *options, check=True).stdout
    return Path(printed.strip()).read_text(encoding="utf-8")


def section(page, name):
    """The text of one part of the page."""
    part = re.search(rf'id="{name}">(.*?)</(section|header)>', page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", part.replace("</t", " </t"))).split())


def with_events(user, record, logged):
    """The page of a copy of the record, in which the first attempt logged only these."""
    copy = Record(user.ccr_home, record.state.model_copy(deep=True))
    with copy.logging(first := copy.state.attempts[0]):
        for event in logged:
            copy.add(replace(event, attempt=first))
    write_report(copy, user.root / "report.html")
    return (user.root / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """A run that took two rounds, with markup wherever a user, a model or a repository can put text."""
    user = User(tmp_path_factory.mktemp("merged").resolve())
    repo = user.repo({"app.py": "def total():\n    return 0\n"})

    def second_round(request):
        return "FINDING" in request.prompt

    scripts = {
        "<fix>": [
            bash(f"git push # COMMAND{MARKUP}"),
            lambda request: bash(f"echo 'def total():\n    return {1 + second_round(request)}' > app.py"),
            lambda request: write(
                "second" if second_round(request) else MARKUP_NAME, f"DIFF{MARKUP}\u202e\n"
            ),
            Say(f"ANSWER{MARKUP}"),
        ],
        "<review>": [
            write(".ccr-chain/findings.md", f"FINDING{MARKUP}"),
            lambda request: verdict("pass" if "- second" in request.prompt else "needs-work"),
        ],
    }
    chain = user.chain(
        {"name": f"fix{MARKUP}", "prompt": "<fix> {{input}}", "allow_tools": ["Bash", "Write"]},
        {"name": "review", "review": True, "retry": {"from": f"fix{MARKUP}", "max": 1}},
        name=f"CHAIN{MARKUP}",
    )
    with ScriptedModel(scripts, key=KEY) as model:
        user.profile("scripted", model.url)
        record = run(user, repo, chain, "--input", f"TASK{MARKUP}")
    assert record.state.outcome.status == "merged"
    return record, report(user, record)


def test_the_page_tells_the_outcome_the_rounds_the_blocks_and_the_merged_diff(merged):
    record, page = merged
    outcome = section(page, "outcome")
    assert outcome.startswith("Merged")
    assert record.state.outcome.commit in outcome
    assert f"Tokens {record.state.tokens.total:,}" in outcome.replace("Tokens", "Tokens ")
    assert re.search("Round 1 .* review needs-work .* Round 2 .* review #2 pass", section(page, "timeline"))
    assert "at list prices" in section(page, "timeline")
    assert re.search("pass attempt 2 .* needs-work attempt 1, superseded", section(page, "findings"))
    assert section(page, "blocks").count("git push # COMMAND") == 2
    assert "Not recorded" in section(page, "egress")
    assert '<span class="keyword">return</span> <span class="number">2</span>' in page
    assert KEY not in page


@in_chromium
def test_markup_from_anywhere_stays_text_and_nothing_is_loaded(user, merged):
    question = """
        all("details").forEach(each => each.open = true);
        const foreign = all("img, script, link, iframe").length;
        return {title: page.title, foreign, text: page.body.textContent};
    """
    # Without its content security policy, so that the escaping has to hold by itself.
    bare, removed = re.subn("<meta http-equiv=[^>]*>", "", merged[1])
    seen = visit(user, bare, question)
    assert (removed, seen.loaded, seen.answer["foreign"]) == (1, [], 0)
    assert seen.answer["title"].startswith(f"Merged: CHAIN{MARKUP}")
    for place in ("CHAIN", "TASK", "fix", "COMMAND", "ANSWER", "FINDING", "DIFF"):
        assert place + MARKUP in seen.answer["text"]
    assert MARKUP_NAME in seen.answer["text"]
    assert f"DIFF{MARKUP}\\u202e" in seen.answer["text"]


@in_chromium
def test_the_pages_policy_would_stop_markup_that_was_not_escaped(user, merged):
    planted = merged[1].replace("<main>", f"<main>{MARKUP}")
    held = visit(user, planted, "return page.title")
    assert (held.answer == "ran", held.loaded) == (False, [])
    unprotected = visit(user, re.sub("<meta http-equiv=[^>]*>", "", planted), "return page.title")
    assert (unprotected.answer, unprotected.loaded) == ("ran", ["/leak-img"])


@in_chromium
@pytest.mark.parametrize(("width", "dark"), [(1200, False), (400, True)])
def test_five_thousand_calls_are_all_there_and_push_nothing_out_of_reach(user, merged, width, dark):
    calls = (
        events.ToolJudged("Bash", f"make target-{n} {'x' * 300}", n != 4321, "", "No.") for n in range(5000)
    )
    question = """
        all("details").forEach(each => each.open = true);
        const root = page.documentElement, rows = all("#attempt-1 .entry");
        const outcome = all("#outcome")[0].getBoundingClientRect().bottom;
        rows.at(-1).scrollIntoView();
        return {
            rows: rows.length, last: rows.at(-1).textContent, blocks: all("#blocks")[0].textContent,
            outcome, height: root.scrollHeight, sideways: root.scrollWidth - root.clientWidth,
            light: Number(getComputedStyle(page.body).backgroundColor.match(/\\d+/)[0]) > 128,
        };
    """
    seen = visit(user, with_events(user, merged[0], calls), question, width=width, dark=dark).answer
    assert (seen["rows"], seen["sideways"], seen["light"]) == (5000, 0, not dark)
    assert "target-4999" in seen["last"]
    assert "target-4321" in seen["blocks"]
    assert seen["outcome"] < 900
    assert seen["height"] < 8000


def test_past_the_pages_limit_a_block_is_still_listed_and_the_cut_is_named(user, merged):
    calls = [events.ToolJudged("Read", "a.py", True)] * (timeline.MAX_EVENTS + 6)
    page = with_events(
        user, merged[0], [*calls, events.ToolJudged("Bash", "a" * 9000 + "; shutdown", False, "", "No.")]
    )
    assert page.count('<div class="entry') == timeline.MAX_EVENTS
    assert "7 more events did not fit" in section(page, "segments")
    assert re.search("characters left out.*; shutdown", section(page, "blocks"))


def test_egress_is_counted_by_host_with_the_line_that_would_allow_it(user, merged):
    allowed = [events.HostTried("packages.example.com", 443, True, time=n) for n in range(3)]
    denied = events.HostTried("other.example.com", 443, False, "Not listed.", "other.example.com")
    egress = section(with_events(user, merged[0], [*allowed, denied]), "egress")
    assert "packages.example.com:443 allowed 3" in egress
    assert (
        'other.example.com:443 denied 1 Not listed. To allow it: allow_hosts: ["other.example.com"]' in egress
    )


def test_a_failed_run_shows_why_and_what_it_left_and_so_does_a_discarded_one(user, model):
    model.scripts["<work>"] = [write(".envrc", "export A=1\n"), Fail(400, "Out of credit.")]
    record = run(user, user.repo(), user.chain({"name": "work"}, {"name": "review", "review": True}))
    page = report(user, record, "-o", "mine.html")
    assert (user.root / "mine.html").read_text(encoding="utf-8") == page
    assert re.search("^Failed .*Out of credit.*Work kept in", section(page, "outcome"))
    assert "review not run" in section(page, "timeline")
    assert ".envrc" in section(page, "attention")
    assert "export A=1" in section(page, "changes")
    user.ccr("runs", "discard", record.state.id, "--yes", check=True)
    page = report(user, record)
    assert section(page, "outcome").startswith("Discarded")
    assert ".envrc" in section(page, "changes")


def test_a_huge_diff_gives_a_small_page_that_says_where_the_rest_is(user):
    record = run(
        user, user.repo(), user.chain({"name": "build", "run": "seq 500000 > a.txt; echo last > z.txt"})
    )
    page = report(user, record)
    assert len(page) < 500_000
    assert re.search(
        f"498,001 more lines: see ccr runs diff {record.state.id}.*last", section(page, "changes")
    )


def test_a_run_in_place_says_why_it_has_no_diff(user):
    record = run(user, user.repo(), user.chain({"name": "build", "run": "echo 1 > a.txt"}, isolate=False))
    assert "worked in place" in section(report(user, record), "changes")
