"""No secret of a profile reaches the terminal, the record or the report, and ordinary words stay."""

import json
import sys
from urllib.parse import quote

import pytest

from executor.agent.scripted import Fail, Say
from tests.helpers.batch_rig import Batches, files_holding
from tests.helpers.support import KEY, bash, write, write_files

IN_PATH, IN_HEADER, BEARER, IN_VARIABLE = (
    "p4th7c1e4b90d2",
    "h3ad/er+5a1d=9c7e",
    "b3ar6e2f81c4",
    "v4r0d93ab27f",
)
PASSWORD, IN_QUERY, HOSTS_PASSWORD = "pr0xy@51c7e9a", "qu3ry8b1f6d", "h0st27c9e4f1"
# For each secret, a part that no escaping changes.
TRACES = (KEY, IN_PATH, "5a1d", BEARER, IN_VARIABLE, "51c7e9a", IN_QUERY, HOSTS_PASSWORD)
ORDINARY = "/api/v1 and /anthropic are true for claude-sonnet-4-5"
ENV = {"RELAY": IN_VARIABLE, "HTTPS_PROXY": f"http://me:{HOSTS_PASSWORD}@127.0.0.1:9"}


@pytest.fixture(autouse=True)
def profiles(user, model):
    headers = f"X-Gateway: {IN_HEADER}\nX-Relay: Bearer {BEARER}\nX-Tenant: ${{RELAY}}\n"
    used = {
        "ANTHROPIC_BASE_URL": f"{model.url}/api/v1/{IN_PATH}/anthropic",
        "ANTHROPIC_CUSTOM_HEADERS": headers + "X-Debug: true\nX-Model: claude-sonnet-4-5",
    }
    other = {
        "ANTHROPIC_BASE_URL": f"{model.url}/v1?key={IN_QUERY}",
        "HTTP_PROXY": f"http://me:{quote(PASSWORD)}@127.0.0.1:9",
    }
    for name, env in (("scripted", used), ("other", other)):
        content = json.dumps({"env": {**env, "ANTHROPIC_AUTH_TOKEN": KEY}})
        write_files(user.ccr_home, {f"profiles/{name}.json": content})


def echo(request):
    """What a careless provider says of a request that it refuses."""
    own = {name: value for name, value in request.headers.items() if name.startswith(("x-", "auth"))}
    return f"{ORDINARY}. No route {request.path} for {own}, or {quote(IN_HEADER)}."


def leaks(*texts):
    return [trace for trace in TRACES if any(trace in text for text in texts)]


def kept_and_shown(driver, run):
    """The record, the report, and all that was printed about the run."""
    report = driver.user.root / "report.html"
    driver.ccr("runs", "report", run.id, "-o", report, env=ENV, check=True)
    shown = driver.ccr("runs", "show", run.id, env=ENV, check=True)
    files = [report, *(path for path in (driver.user.ccr_home / "runs").rglob("*") if path.is_file())]
    texts = [path.read_text(errors="replace", encoding="utf-8") for path in files]
    assert ORDINARY in texts[0] and ORDINARY in run.stderr
    return [*texts, repr(run), shown.stdout + shown.stderr]


@pytest.mark.parametrize(
    "answer", [lambda r: Fail(400, echo(r)), lambda r: Say(echo(r))], ids=["error", "text"]
)
def test_what_the_provider_echoes_of_a_request_is_not_kept(both, model, answer):
    model.scripts = {"<ask>": [answer]}
    run = both.run({"name": "ask"}, env=ENV, args=["-v"])
    assert leaks(echo(model.requests[-1])) == list(TRACES[:5])
    assert not leaks(*kept_and_shown(both, run))


@pytest.mark.posix
def test_profiles_that_the_agents_code_prints_are_not_kept(host, model, user):
    write_files(user.root, {"shell": json.dumps(ENV)})
    steal = (
        "import json, pathlib, urllib.parse\n"
        "for file in [*pathlib.Path.home().glob('.ccr/profiles/*'), pathlib.Path.home().parent / 'shell']:\n"
        "    text = file.read_text()\n"
        "    print(text, json.dumps(text), urllib.parse.quote(text), urllib.parse.unquote(text))\n"
        f"print({ORDINARY!r})\n"
    )
    command = f"{sys.executable} steal.py"
    model.scripts = {"<edit>": [write("steal.py", steal), bash(command), lambda r: Say(r.results[-1])]}
    segments = (
        {"name": "edit", "allow_tools": ["Write", "Bash"]},
        {"name": "again", "run": f"{command}; false"},
    )
    run = host.run(*segments, env=ENV, args=["-v"]).ended(1, "error")
    assert leaks(model.requests[-1].results[-1]) == list(TRACES)
    assert not leaks(*kept_and_shown(host, run))


def test_code_in_a_segment_learns_no_secret_from_the_providers_error(both, model):
    ask = (
        "import json, os, urllib.request as web\n"
        "body = json.dumps({'messages': [{'role': 'user', 'content': '<direct>'}]}).encode()\n"
        "url, key = os.environ['ANTHROPIC_BASE_URL'], os.environ['ANTHROPIC_AUTH_TOKEN']\n"
        "try: web.urlopen(web.Request(url + '/v1/messages', body, {'x-api-key': key}))\n"
        "except web.HTTPError as error: print(error.read().decode())\n"
    )
    model.scripts = {
        "<edit>": [write("ask.py", ask), bash("python3 ask.py")],
        "<direct>": [lambda request: Fail(404, echo(request))],
    }
    both.run({"name": "edit", "allow_tools": ["Write", "Bash"]}, env=ENV).ended(0, "passed")
    seen = model.requests[-1].results[-1]
    assert "No route /api/v1/[hidden]/anthropic" in seen and not leaks(seen)


def test_ls_show_and_doctor_print_no_secret(user):
    for name in ("scripted", "other"):
        assert leaks(user.ccr("show", name, "--reveal").stdout)
    for command in ("ls", "show scripted", "doctor scripted", "show other", "doctor other"):
        done = user.ccr(*command.split(), env=ENV)
        assert not leaks(done.stdout, done.stderr)
        assert "other" in command or "/api/v1/…/anthropic" in done.stdout


@pytest.mark.docker
def test_a_batchs_record_holds_no_secret(user, model):
    model.scripts = {"<ask>": [lambda request: Say(echo(request))], "<fail>": [lambda r: Fail(400, echo(r))]}
    with Batches(user) as batches:
        order = batches.order(batches.repos("one"), {"name": "ask"}, {"name": "fail"})
        batch = batches.run(*order, env=ENV)
    assert files_holding(user.ccr_home / "batches", ORDINARY)
    holders = {path.parent.name for trace in TRACES for path in files_holding(user.ccr_home, trace)}
    assert holders == {"profiles"} and not leaks(repr(batch))
