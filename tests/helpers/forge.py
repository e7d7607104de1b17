"""A bare repository as `origin`, and a loopback mock of GitHub's API for the real `gh`."""

import json
import re

from tests.helpers.servers import Server

TOKEN = "gho_scratch0123456789"
ADDRESS = "http://github.localhost/owner/project"
"""For this one name, gh speaks plain HTTP. The mock is its proxy."""


class Forge(Server):
    def __init__(self, user, repo):
        super().__init__(self._answer)
        self.user, self.bare, self.pulls = user, user.root / "origin.git", []
        user.git(user.root, "init", "-qb", "main", "--bare", self.bare)
        user.git(repo, "remote", "add", "origin", f"{ADDRESS}.git")
        user.git(repo, "config", f"url.{self.bare.as_uri()}.insteadOf", f"{ADDRESS}.git")
        user.git(repo, "push", "-qu", "origin", "main")
        user.env |= {"GH_TOKEN": TOKEN, "GH_HOST": "github.localhost", "NO_PROXY": "127.0.0.1"}
        user.env["HTTP_PROXY"] = self.url

    def git(self, *args):
        return self.user.git(self.bare, *args)

    @property
    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def _answer(self, handler):
        request = self.requests[-1]
        if request.headers["authorization"] != f"token {TOKEN}":
            return handler.reply(401, b'{"message": "Bad credentials"}')
        sent = json.loads(request.body)
        if handler.command == "PATCH":
            self.pulls[int(request.target.rpartition("/")[2]) - 1] |= sent
            answer = {}
        else:
            answer = {"data": self._graphql(sent["query"], sent.get("variables", {}))}
        return handler.reply(200, json.dumps(answer).encode(), {"content-type": "application/json"})

    def _graphql(self, query, variables):
        if "createPullRequest" in query:
            number = len(self.pulls) + 1
            self.pulls.append({**variables["input"], "id": str(number), "url": f"{ADDRESS}/pull/{number}"})
            return {"createPullRequest": {"pullRequest": self._shown(self.pulls[-1])}}
        if "markPullRequestReadyForReview" in query:
            self.pulls[int(variables["input"]["pullRequestId"]) - 1]["draft"] = False
            return {"markPullRequestReadyForReview": {"pullRequest": {"id": "1"}}}
        if "pullRequests(" in query:
            found = [
                self._shown(each) for each in self.pulls if each["headRefName"] == variables["headRefName"]
            ]
            return {"repository": {"pullRequests": {"nodes": found}}}
        if re.search(r"pullRequest\(", query):
            return {"repository": {"pullRequest": self._shown(self.pulls[variables["pr_number"] - 1])}}
        repository = {"id": "R", "name": "project", "owner": {"login": "owner"}, "viewerPermission": "WRITE"}
        repository["defaultBranchRef"] = {"name": "main"}
        return (
            {"repo_000": repository, "viewer": {"login": "owner"}}
            if "repo_000" in query
            else {"repository": repository}
        )

    def _shown(self, pull):
        kept = {key: pull[key] for key in ("id", "url", "headRefName", "baseRefName")}
        return {**kept, "number": int(pull["id"]), "state": "OPEN", "isDraft": pull["draft"]}
