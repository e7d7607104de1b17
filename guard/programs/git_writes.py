"""Where a git command writes: its repository, its working tree, and the paths that it is given."""

from guard.programs.git_reads import config_options, only_reads
from guard.programs.options import Options
from guard.shells.scope import Scope
from guard.shells.trace import UNKNOWN

_INIT_OPTIONS = "b initial-branch template object-format ref-format separate-git-dir"
_CLONE_OPTIONS = (
    "b c j o u branch bundle-uri config depth filter jobs origin ref-format reference reference-if-able "
    "revision separate-git-dir server-option shallow-exclude shallow-since template upload-pack"
)
_LEAVE_WORKING_FILES = ("add", "branch", "commit", "config", "fetch", "gc", "remote", "tag", "update-index")
_PARTS_OF_A_REPOSITORY = ("GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_TRACE_FILES = ("GIT_TRACE", "GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF", "GIT_TRACE_PERFORMANCE")
# The options that name a command's output. Any other command may have `--output`.
_OUTPUT_OPTIONS = {
    "apply": "directory build-fake-ancestor",
    "archive": "o output",
    "checkout-index": "prefix",
    "commit-graph": "object-dir",
    "fast-export": "export-marks",
    "fast-import": "export-marks export-pack-edges",
    "index-pack": "o",
    "mailsplit": "o",
    "multi-pack-index": "object-dir",
    "read-tree": "index-output",
    "repack": "expire-to filter-to",
    **dict.fromkeys(("bugreport", "diagnose", "format-patch"), "o output output-directory"),
}


def note_git_writes(scope: Scope, action: str, args: list[str]) -> None:
    """Add to the trace the paths that `git ACTION ARGS` would change.

    `scope` must be that of the git process, whose folder and variables say which repository is meant.
    """
    if not action or args[:1] in (["-h"], ["--help"]):
        return
    for path in (_variable(scope, name) for name in _TRACE_FILES):
        if scope.trace.paths.is_absolute(path):
            scope.write(path)
    for path in _outputs(action, args):
        scope.write(path)
    if action in ("clone", "init"):
        places = _new_repository(scope, action, args)
    elif only_reads(action, args):
        places = []
    else:
        places = _config_files(scope, action, args) or _repository(scope, action)
    for path in places:
        scope.write_with_git(path)


def _variable(scope: Scope, name: str) -> str:
    """Return a variable's value, or "" if the command has not set it to a path whose start is known."""
    value = scope.text_of(name)
    return "" if value.startswith(UNKNOWN) else value


def _repository(scope: Scope, action: str) -> list[str]:
    places = [_variable(scope, "GIT_DIR") or scope.cwd]
    if action not in _LEAVE_WORKING_FILES:
        places.append(_variable(scope, "GIT_WORK_TREE") or scope.cwd)
    return places + [_variable(scope, name) for name in _PARTS_OF_A_REPOSITORY]


def _new_repository(scope: Scope, action: str, args: list[str]) -> list[str]:
    if action == "clone":
        options = Options(args, _CLONE_OPTIONS)
        places = [*(options.operands[1:2] or [scope.cwd]), _variable(scope, "GIT_WORK_TREE")]
    else:
        options, git_dir = Options(args, _INIT_OPTIONS), _variable(scope, "GIT_DIR")
        places = [*options.operands[:1], git_dir] if options.operands or git_dir else [scope.cwd]
    return places + options.values("separate-git-dir")


def _config_files(scope: Scope, action: str, args: list[str]) -> list[str]:
    """Return the configuration files that the command changes, other than the repository's own."""
    options = config_options(args)
    subcommand = (action, *options.operands[:1])
    is_lfs_setup = subcommand in (("lfs", "install"), ("lfs", "uninstall"))
    is_scheduling = subcommand in [
        ("maintenance", word) for word in ("register", "unregister", "start", "stop")
    ]
    if not (action == "config" or is_lfs_setup or is_scheduling):
        return []
    if files := options.values("file config-file" if is_lfs_setup else "f file config-file"):
        return files
    if options.has_long("system"):
        return [_variable(scope, "GIT_CONFIG_SYSTEM") or "/etc/gitconfig"]
    if options.has_long("global") or (action != "config" and not options.has("l w local worktree")):
        return [_variable(scope, "GIT_CONFIG_GLOBAL") or f"{scope.text_of('HOME')}/.gitconfig"]
    return [file] if (file := _variable(scope, "GIT_CONFIG")) else []


def _outputs(action: str, args: list[str]) -> list[str]:
    """The files and folders that the command's arguments tell it to write."""
    if action == "worktree" and args[:1] in (["add"], ["move"], ["remove"], ["repair"]):
        return Options(args[1:], "b B reason").operands[: 1 if args[0] == "add" else None]
    if action == "bundle" and args[:1] == ["create"]:
        return [file for file in Options(args[1:]).operands[:1] if file != "-"]
    if action == "merge-file":
        options = Options(args, "L marker-size diff-algorithm")
        return [] if options.has("p stdout") else options.operands[:1]
    if action == "interpret-trailers":
        options = Options(args, "trailer where if-exists if-missing")
        return options.operands if options.has_long("in-place") else []
    if action in ("mailinfo", "pack-objects"):
        return Options(args).operands
    if action in ("commit", "tag", "config"):  # A message or a value may look like an option.
        return []
    names = _OUTPUT_OPTIONS.get(action, "output")
    options = Options(args, names)
    writes_here = action in ("bugreport", "diagnose", "format-patch") and not options.has("stdout")
    return options.values(names) or (["."] if writes_here else [])
