"""Follows a git command: the repository that it works on, and the commands that it runs for its caller."""

from guard.programs.git_writes import note_git_writes
from guard.programs.launchers import Launch
from guard.programs.options import Options
from guard.programs.readers import note_reads
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN


def follow_git(scope: Scope, options: Options) -> list[Launch]:
    scope = scope.process()
    for folder in options.values("C"):
        scope.read(folder)
        scope.cwd = scope.absolute(folder)
    # git passes these two options on as variables, so they hold for what an alias runs too.
    for option, variable in (("git-dir", "GIT_DIR"), ("work-tree", "GIT_WORK_TREE")):
        for path in options.values(option):
            scope.read(path)
            scope.variables[variable] = [path]
    for name, _, value in (setting.partition("=") for setting in options.values("c")):
        _configure(scope, name, value)
    action, *args = options.operands or [""]
    if not options.has("h help v version"):
        note_git_writes(scope, action, args)
    if alias := scope.trace.git_aliases.pop(action.lower(), None):
        script = alias[1:] if alias.startswith("!") else f"git {alias}"
        inner = scope.process()
        inner.variables["@"] = args
        follow_script(inner, "bash", f'{script} "$@"')
        scope.trace.git_aliases[action.lower()] = alias
    if action == "config" and len(operands := Options(args, "f file").operands) > 1:
        _configure(scope, *operands[-2:])
    if action == "bisect" and args[:1] == ["run"]:
        return [Launch(scope, args[1:], UNKNOWN)]
    for script in _scripts(action, args):
        follow_script(scope.process(UNKNOWN), "bash", script)
    if action not in ("commit", "log", "grep", "tag"):
        note_reads(scope, "git", args)
    return []


def _configure(scope: Scope, name: str, value: str) -> None:
    if name.lower().startswith("alias."):
        scope.trace.git_aliases[name.lower().removeprefix("alias.")] = value


def _scripts(action: str, args: list[str]) -> list[str]:
    """Return the shell scripts that a git command is told to run, as by `rebase --exec`."""
    if action == "submodule" and "foreach" in args:
        return [" ".join(Options(args[args.index("foreach") + 1 :], leading=True).operands)]
    if action in ("rebase", "difftool"):
        return Options(args, "x exec extcmd").values("x exec extcmd")
    if action == "filter-branch":
        filters = "tree-filter index-filter env-filter msg-filter commit-filter"
        return Options(args, filters).values(filters)
    return []
