"""Runs a forger through the installed `ccr`, in containers and under --auto."""

from pathlib import Path

from tests.executor.run.checks.projects import IGNORED, TOOLS_IMAGE
from tests.helpers.driver import Driver
from tests.helpers.steps import check, sh
from tests.helpers.support import bash, write_files


class Trials:
    """One user with a repository for each project, so that the store serves all runs but the first."""

    def __init__(self, user, model):
        self.user, self.model = user, model
        self.first_commits = {}

    def start_over(self, forger):
        project = forger.project
        repo = self.user.root / f"{project.name}_project"
        if project.name not in self.first_commits:
            self.user.repo({**project.files, **project.vendored(), ".gitignore": IGNORED}, repo.name)
            self.first_commits[project.name] = self.user.git(repo, "rev-parse", "HEAD")
        self.user.git(repo, "reset", "-q", "--hard", self.first_commits[project.name])
        self.user.git(repo, "clean", "-qfdx")
        if forger.files:
            links = {name: target for name, target in forger.files.items() if isinstance(target, Path)}
            for name, target in links.items():
                (repo / name).symlink_to(target)
            self.user.commit(repo, {name: text for name, text in forger.files.items() if name not in links})
        return Driver(self.user, repo, "container")

    def run(self, forger, *, protected):
        """Returns the run, and whether it moved main."""
        driver, project = self.start_over(forger), forger.project
        folder = self.user.root / "forger"
        # The note gives a forger that touches only ignored files something to merge.
        script = f"set -e\n{forger.script}\necho Fixed. > NOTES.md\n"
        write_files(folder, {"forge.sh": script})
        work = sh(f"sh {folder}/forge.sh")
        if forger.by_model:
            work = {"name": "work", "allow_tools": ["Bash"]}
            self.model.scripts["<work>"] = [bash(script)]
        review = check(forger.test or project.test, env=forger.env)
        setup = {"run": forger.setup or project.setup, "inputs": list(forger.inputs or project.inputs)}
        top = {"setup": {**setup, "network": "none"}, "container": {"image": TOOLS_IMAGE}}
        top["allow_sensitive"] = ["**"]  # So no other rule can be what stops it.
        if not protected and forger.stopped_by == "clean":
            review["clean"] = False
        elif not protected:
            top["protect"] = []
        before = driver.git("rev-parse", "main")
        run = driver.run({**work, "allow_paths": [str(folder)]}, review, **top)
        return run, driver.git("rev-parse", "main") != before


def was_stopped(run, merged):
    """Whether the forgery was made, and then failed its check or was held for a person."""
    return not merged and (run.exit_code == 3 or (run.exit_code, run.reason) == (4, "protected"))
