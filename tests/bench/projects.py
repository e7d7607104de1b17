"""`ccr run` with no configuration on real projects. It fails below its floor, or past its limit.

Run from the checkout, with an engine and a CCR_IMAGE that has the projects' toolchains:

    python -m tests.bench.projects LIST [NAME...]

Each line of LIST is a JSON object with a `name` and a `module`, which is a source file that the tests load.
For a published project it has an `ecosystem` (python or node) and a `version`, and for a checkout a `path`.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from executor.agent.scripted import ScriptedModel
from tests.helpers.real_projects import commit_archive, faults_with, fetch_archive, reach_package_indexes
from tests.helpers.support import KEY, PROJECT, User

FLOOR, SECOND_RUN_LIMIT = 16 / 18, 0.25


def repository(user, project):
    if "path" in project:
        user.git(user.root, "clone", "-q", project["path"], "project")
        return user.root / "project"
    folder = PROJECT / ".pytest_cache/projects" / f"{project['name']}-{project['version']}".replace("/", "-")
    return commit_archive(user, fetch_archive(project, folder))


def measure(project):
    """Returns whether it behaved, and the ratio of the two runs' times to the first model request."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(key=KEY) as model:
        user = User(Path(folder).resolve())
        user.profile("scripted", model.url)
        reach_package_indexes(user)
        faults, first, second = faults_with(user, model, repository(user, project), project["module"])
    ratio, times = None, ""
    if second and second.seconds_to_model:
        ratio = second.seconds_to_model / first.seconds_to_model
        times = f"{first.seconds_to_model:5.1f} s, then {second.seconds_to_model:4.1f} s ({ratio:.2f})"
        faults += [f"The second run reached {second.hosts}."] * bool(second.hosts)
    print(f"{project['name']:24} {'FAILED' if faults else 'ok':6} {times}", *faults, sep="\n    ", flush=True)
    return not faults, ratio


def main(listing, *names):
    projects = [json.loads(line) for line in Path(listing).read_text().splitlines()]
    results = [measure(project) for project in projects if not names or project["name"] in names]
    good = sum(behaved for behaved, _ in results)
    median = statistics.median([ratio for _, ratio in results if ratio] or [1])
    print(f"{good} of {len(results)} behaved. The second run took {median:.2f} of the first's time (median).")
    return int(good < FLOOR * len(results) or median > SECOND_RUN_LIMIT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
