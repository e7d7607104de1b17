"""Events name their attempt, and a record that a later version wrote still opens."""

import json

from executor.run.plan import plan_merge, plan_resume
from executor.run.record.store import Record
from tests.helpers.support import verdict, write

EDIT, REVIEW = {"name": "edit", "allow_tools": ["Write"]}, {"name": "review", "review": True}


def stopped_run(host, model, *more):
    model.scripts = {"<edit>": [write("new.txt")], "<review>": [verdict("pass")]}
    run = host.run(EDIT, *more, REVIEW, answers="y\n" * len(more) + "q\n").ended(5, "stopped")
    return run, host.user.ccr_home / "runs" / run.id


def edit_json(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


def test_each_recorded_event_names_its_attempt(host, model):
    _, folder = stopped_run(host, model)
    host.resume().ended(0, "passed")
    for number in (1, 2):
        lines = (folder / f"attempts/00{number}/events.jsonl").read_text().splitlines()
        assert {json.loads(line)["attempt"] for line in lines} == {number}


def test_unknown_fields_and_events_are_no_obstacle_and_are_not_lost(host, model):
    run, folder = stopped_run(host, model)

    def add_fields(content):
        [attempt] = content["attempts"]
        parts = (
            content,
            content["place"],
            content["outcome"],
            attempt,
            attempt["tokens"],
            *attempt["changes"],
        )
        for part in parts:
            part["later"] = {"a": [1]}

    edit_json(folder / "run.json", add_fields)
    edit_json(folder / "store/workspace.json", lambda content: content.update(later=1))
    log = folder / "attempts/001/events.jsonl"
    known = [json.loads(line) | {"later": 1} for line in log.read_text().splitlines()]
    log.write_text("".join(json.dumps(event) + "\n" for event in [{"type": "Later"}, *known]))

    assert "new.txt" in host.ccr("runs", "show", run.id, check=True).stdout
    host.ccr("runs", "report", run.id, check=True)
    assert "Write" in (folder / "report.html").read_text("utf-8")
    host.resume().ended(0, "passed")
    saved = json.loads((folder / "run.json").read_bytes())
    assert saved["later"] == saved["attempts"][0]["later"] == {"a": [1]}
    assert json.loads((folder / "store/workspace.json").read_bytes())["later"] == 1


def test_a_chain_with_an_unknown_key_is_shown_and_merged_by_hand_but_never_run(host, model):
    run, folder = stopped_run(host, model)
    edit_json(folder / "run.json", lambda content: content["chain"]["segments"][1].update(deny_more=["x"]))
    requests = len(model.requests)
    assert "+++ b/new.txt" in host.ccr("runs", "diff", run.id, check=True).stdout
    assert "'deny_more'" in host.resume().ended(2, "invalid").message
    assert len(model.requests) == requests
    host.merge(run).ended(0, "overridden")
    assert json.loads((folder / "run.json").read_bytes())["chain"]["segments"][1]["deny_more"] == ["x"]


def test_planning_changes_neither_the_state_nor_the_files(host, user, model, monkeypatch):
    check = {"name": "check", "run": "echo checked", "review": True, "allow_paths": [str(user.root / "data")]}
    run, folder = stopped_run(host, model, check)
    edit_json(folder / "run.json", lambda content: content.update(merging=True, paths={}))
    for name, value in (user.env | {"CCR_HOME": str(user.ccr_home)}).items():
        monkeypatch.setenv(name, value)
    record = Record.load(user.ccr_home, run.id)
    state, files = record.state.model_dump(), {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    resumed = plan_resume(record, auto=True, keep=True)
    assert resumed.state.keep and resumed.state.paths and not resumed.state.merging
    assert list(plan_merge(record).steps) == [1]
    assert record.state.model_dump() == state
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == files
