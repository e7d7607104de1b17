"""Records the files that a program may read, so that a read of ccr's own files can be refused.

Any argument is taken to be a possible file name, since no other read is refused.
"""

from guard.programs.options import Options
from guard.shells.scope import Scope

_READ_NOTHING = ("echo", "printf", "export", "declare", "local", "test", "[", "dirname", "basename")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_SEARCH_OPTIONS = "A B C e f g m t regexp file glob include exclude exclude-dir type"
_ALWAYS_RECURSIVE = ("rg", "ag", "ack", "tar", "7z")
_RECURSIVE_ON_REQUEST = ("grep", "egrep", "fgrep", "cp", "scp", "rsync", "zip", "diff")


def note_reads(scope: Scope, name: str, args: list[str]) -> None:
    if name in _READ_NOTHING or not scope.trace.paths.policy.private_paths:
        return
    recursive = name in _ALWAYS_RECURSIVE or (
        name in _RECURSIVE_ON_REQUEST and Options(args).has("r R a recursive archive")
    )
    if name in _SEARCHERS:
        options = Options(args, _SEARCH_OPTIONS)
        args = options.values("f file") + options.operands[not options.has("e f regexp file files") :]
    elif name == "ln":
        args = _link_targets(scope, args)
    elif name == "tar" and (folders := Options(args, "C directory").values("C directory")):
        args = [scope.trace.paths.join(folders[-1], word) for word in args if word not in folders]
    for argument in dict.fromkeys(args):
        if len(argument) < 4096 and "\n" not in argument:
            scope.read(argument, recursive)
            if (path := _path_within(argument)) != argument:
                scope.read(path, recursive)


def _link_targets(scope: Scope, args: list[str]) -> list[str]:
    """Return what `ln` links to. A symbolic link's text starts in the link's own folder."""
    options = Options(args, "S t suffix target-directory")
    folders, targets = options.values("t target-directory"), options.operands
    if not options.has("s symbolic") or options.has("r relative") or not (folders or targets[1:]):
        return args
    link, targets = (folders[-1], targets) if folders else (targets[-1], targets[:-1])
    is_folder = folders or targets[1:] or link.endswith(("/", "."))
    folder = link if is_folder else link.rpartition("/")[0] or ("/" if link.startswith("/") else ".")
    if not is_folder and scope.trace.paths.is_folder(scope.absolute(link)):
        folder = link
    return [scope.trace.paths.join(folder, target) for target in targets]


def _path_within(argument: str) -> str:
    """The path in `--file=PATH`, `if=PATH`, `-fPATH`, `@PATH` or `file://PATH`."""
    if argument.startswith("-") and argument[2:3] == "/":
        return argument[2:]
    address = argument.partition("?")[0]
    return (address.partition("=")[2] or address).removeprefix("@").removeprefix("file:")
