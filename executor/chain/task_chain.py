"""The chain that `ccr run` builds. A chain file can say all that it does."""

from dataclasses import dataclass

from pydantic import ValidationError

from executor.chain.chain_checks import check_chain
from executor.chain.load import LoadedChain
from executor.chain.problems import from_validation
from executor.chain.schema import AUTO, Chain
from executor.errors import UsageError

_IMPLEMENT = """\
{{input}}

Carry this out in the project in your working directory. Change only what \
the task needs, add tests where they belong, and run the tests before you finish. Never delete, skip or \
weaken a test to make it pass. Declare a new dependency in the project's manifest."""
_REVIEW = """\
Review the work that was done for this task:

{{input}}

The tests pass. Look for bugs, for parts of the task that are left undone, for changes that it did not ask \
for, and for code that passes only by treating the tests specially or by ending them early."""
_FLAGS = {"run": "--setup or --test", "image": "--image", "profile": "--profile or --reviewer"}


@dataclass(frozen=True)
class TaskOptions:
    """The options of `ccr run` that shape its chain. None stands for one that was not given."""

    profile: str | None = None
    reviewer: str | None = None
    setup: str | None = None
    test: str | None = None
    image: str | None = None
    dockerfile: str | None = None
    devcontainer: str | None = None
    network: str = "none"
    max_cost_usd: float | None = None


def task_chain(options: TaskOptions) -> LoadedChain:
    implement = {
        "prompt": _IMPLEMENT,
        "conversation": "continue",
        "allow_tools": ["Read", "Glob", "Grep", "Write", "Edit", "Bash"],
    }
    tests = {"run": AUTO if options.test is None else options.test, "retry": {"from": "implement", "max": 3}}
    review = {
        "prompt": _REVIEW,
        "allow_tools": ["Read", "Glob", "Grep", "Bash"],
        "retry": {"from": "implement", "max": 1},
    }
    content = {
        "name": "run",
        "isolate": True,
        "container": {
            "image": options.image,
            "dockerfile": options.dockerfile,
            "devcontainer": options.devcontainer,
        },
        "setup": {
            "run": AUTO if options.setup is None else options.setup,
            # To ask for any network is to ask for set-up's, which an untrusted run lacks otherwise.
            "network": None if options.network == "none" else "public",
        },
        "baseline": True,
        "pause": "last",
        "commit": "squash",
        "max_cost_usd": options.max_cost_usd,
        "segments": [
            {"name": "implement", "profile": options.profile, "network": options.network, **implement},
            {"name": "tests", "review": True, "network": options.network, **tests},
            {"name": "review", "review": True, "profile": options.reviewer or options.profile, **review},
        ],
    }
    try:
        chain = Chain.model_validate(content)
    except ValidationError as error:
        problem = from_validation(error.errors()[0])
        key = str(problem.keys[-1])
        raise UsageError(problem.message.replace(f"`{key}`", _FLAGS.get(key, f"--{key}"), 1)) from None
    if problems := [problem.message for problem in check_chain(chain)]:
        raise UsageError("\n".join(problems))
    return LoadedChain(chain, [], None)
