"""Which git commands leave their repository as it is. A command that is not known here may change it."""

from collections.abc import Callable

from guard.programs.options import Options

_ALWAYS = """
    annotate archive blame bugreport cat-file check-attr check-ignore check-mailmap check-ref-format cherry
    column count-objects describe diagnose diff diff-files diff-index diff-pairs diff-tree difftool
    fast-export fmt-merge-msg for-each-ref format-patch get-tar-commit-id grep help interpret-trailers
    last-modified log ls-files ls-remote ls-tree mailinfo mailsplit merge-base merge-file name-rev
    pack-objects patch-id range-diff repo request-pull rev-list rev-parse shortlog show show-branch
    show-index show-ref status stripspace var verify-commit verify-pack verify-tag version whatchanged
"""
_READERS = frozenset(_ALWAYS.split())

# Commands that have subcommands, each with those that only read. A dash stands for giving none.
_READING_SUBCOMMANDS = {
    "bisect": "help log terms view visualize",
    "bundle": "create list-heads verify",
    "commit-graph": "verify",
    "hook": "list",
    "lfs": "- env help locks ls-files status version",
    "maintenance": "is-needed",
    "multi-pack-index": "verify",
    "notes": "- get-ref list show",
    "refs": "exists list verify",
    "remote": "- get-url show",
    "rerere": "diff remaining status",
    "sparse-checkout": "check-rules list",
    "submodule": "- status summary",
    "worktree": "list",
}
_FILTERS = "contains no-contains merged no-merged points-at"
_STYLES = "i color no-color column no-column format ignore-case omit-empty sort"
_CONFIG_OPTIONS = "f t file blob type default comment value url"


def only_reads(action: str, args: list[str]) -> bool:
    if action in _READERS:
        return True
    if action in _READING_SUBCOMMANDS:
        subcommand = Options(args, "ref object-dir", leading=True).operands[:1] or ["-"]
        return subcommand[0] in _READING_SUBCOMMANDS[action].split()
    return action in _READING_FORMS and _READING_FORMS[action](args)


def _has_any(options: Options, names: str) -> bool:
    """Whether one of the options was given. git lets a long one be shortened."""
    return options.has(names) or any(map(options.has_long, names.split()))


def _lists(listing: str, styling: str) -> Callable[[list[str]], bool]:
    """Build the test of whether `git branch` or `git tag` only lists.

    Both create the name that they are given, unless an option makes it a pattern. `listing` names such
    options, and `styling` those that only change how the list looks.
    """

    def lists(args: list[str]) -> bool:
        options, patterned = Options(args, "sort format"), f"l list {_FILTERS} {listing}"
        if not options.has_only(f"{patterned} {_STYLES} {styling}"):
            return False
        return not options.operands or _has_any(options, patterned)

    return lists


def _dry_run(flags: str, valued: str = "") -> Callable[[list[str]], bool]:
    """Build the test of whether one of `flags` makes a command a dry run. `valued` is as for `Options`."""

    def is_dry(args: list[str]) -> bool:
        options = Options(args, valued)
        return options.has(flags) and not options.has("no-dry-run apply")

    return is_dry


def config_options(args: list[str]) -> Options:
    return Options(args, _CONFIG_OPTIONS)


def _config(args: list[str]) -> bool:
    options = config_options(args)
    first = "".join(options.operands[:1])
    if options.has("l list get get-all get-regexp get-urlmatch get-color get-colorbool"):
        return True
    if _has_any(options, "e edit add replace-all unset unset-all rename-section remove-section"):
        return False
    return first in ("get", "list") or (len(options.operands) < 2 and first != "edit")


def _symbolic_ref(args: list[str]) -> bool:
    options = Options(args, "m")
    return len(options.operands) < 2 and not _has_any(options, "d delete")


_READING_FORMS: dict[str, Callable[[list[str]], bool]] = {
    "branch": _lists("a r all remotes show-current", "q v abbrev no-abbrev quiet verbose"),
    "tag": _lists("n v verify", "0 1 2 3 4 5 6 7 8 9"),
    "config": _config,
    "symbolic-ref": _symbolic_ref,
    "stash": lambda args: args[:1] in (["list"], ["show"]),
    "reflog": lambda args: args[:1] not in (["expire"], ["delete"], ["drop"], ["write"]),
    "replace": lambda args: not args or args[0] in ("-l", "--list"),
    "fsck": lambda args: not Options(args).has_long("lost-found"),
    "hash-object": lambda args: not Options(args, "t path").has("w"),
    "merge-tree": lambda args: len(args) == 3 and Options(args).operands == args,
    "apply": _dry_run("check stat numstat summary", "p C directory exclude include"),
    "clean": _dry_run("n dry-run", "e exclude"),
    **dict.fromkeys(("add", "mv", "prune", "rm"), _dry_run("n dry-run")),
}
