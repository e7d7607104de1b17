"""The real Claude Code speaks each cloud's API to the gateway, which alone holds the credential."""

import pytest

from executor.agent.scripted import INPUT_TOKENS, OUTPUT_TOKENS
from tests.helpers.clouds import SECRET, BedrockByKey, BedrockBySignature, Foundry, Vertex
from tests.helpers.driver import Driver
from tests.helpers.profile_homes import save
from tests.helpers.support import bash, write_files

pytestmark = pytest.mark.usefixtures("only_loopback")

WORK = {"name": "work", "profile": "cloud", "allow_tools": ["Bash"]}


@pytest.mark.every_backend
@pytest.mark.parametrize("kind", [BedrockByKey, BedrockBySignature, Vertex, Foundry])
def test_a_chain_runs_and_the_credential_stays_outside(user, repo, backend_name, kind):
    def after_expiry(_):
        cloud.expire()
        return bash("echo done > result.txt")

    scripts = {"<work>": [bash("env > seen.txt"), after_expiry]}
    with kind(user.root, scripts) as cloud, Driver(user, repo, backend_name) as driver:
        save(user, "profiles/cloud.json", {"env": cloud.env})
        run = driver.run(WORK).ended(0, "passed")
    assert (repo / "result.txt").read_text() == "done\n"
    assert all(each.target.startswith(kind.route) for each in cloud.requests)
    expires = kind in (BedrockBySignature, Vertex)
    assert (cloud.refused, len(cloud.accepted)) == ((1, 2) if expires else (0, 0))
    (attempt,) = run.segments
    assert (attempt["tokens"]["input"], attempt["tokens"]["output"]) == (3 * INPUT_TOKENS, 3 * OUTPUT_TOKENS)
    list_price = 3 * (3 * INPUT_TOKENS + 15 * OUTPUT_TOKENS) / 1e6
    assert list_price * 0.99 < run.cost_usd < list_price * 1.11  # A cloud's regions cost a tenth more.
    seen = (repo / "seen.txt").read_text()
    assert "CLAUDE_CODE_USE_" in seen
    assert not [word for word in (SECRET, "AWS_PROFILE", "GOOGLE_APPLICATION") if word in seen]
    record = b"".join(path.read_bytes() for path in (user.ccr_home / "runs").rglob("*") if path.is_file())
    assert b"result.txt" in record
    assert SECRET.encode() not in record + run.stderr.encode()


class Revoked(Vertex):
    def accepts(self, seen):
        return False


@pytest.mark.parametrize(
    ("kind", "broken", "words"),
    [
        (BedrockBySignature, {"AWS_PROFILE": "absent"}, "Signing in to AWS failed: ProfileNotFound"),
        (Vertex, {"GOOGLE_APPLICATION_CREDENTIALS": "/nonexistent"}, "gcloud auth"),
        (BedrockByKey, {"AWS_BEARER_TOKEN_BEDROCK": "another-key"}, "credential is wrong"),
        (Foundry, {"ANTHROPIC_FOUNDRY_API_KEY": "another-key"}, "credential is wrong"),
        (Revoked, {}, "credential is wrong"),
    ],
)
def test_a_credential_that_cannot_work_fails_at_once(user, repo, kind, broken, words):
    with kind(user.root, {}) as cloud, Driver(user, repo, "worktree") as driver:
        save(user, "profiles/cloud.json", {"env": cloud.env | broken})
        run = driver.run(WORK)
    assert run.exit_code == 1
    assert words in run.stderr
    assert "Waiting" not in run.stderr and "retry 3" not in run.stderr


@pytest.mark.parametrize(
    ("kind", "module", "extra"), [(BedrockBySignature, "botocore", "aws"), (Vertex, "google.auth", "gcp")]
)
def test_a_missing_extra_is_named_before_anything_starts(user, repo, kind, module, extra):
    write_files(user.root, {"site/sitecustomize.py": f"import sys\nsys.modules[{module!r}] = None\n"})
    with kind(user.root, {}) as cloud:
        save(user, "profiles/cloud.json", {"env": cloud.env})
        chain, env = user.chain(WORK), {"PYTHONPATH": str(user.root / "site")}
        done = user.ccr("chain", chain, "--auto", "--backend=worktree", cwd=repo, env=env)
    assert done.returncode == 2
    assert f"`{extra}`" in done.stderr
    assert not cloud.requests
