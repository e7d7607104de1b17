"""Programs that change the files that their arguments name."""

import re
from collections.abc import Callable

from guard.programs.options import Options
from guard.shells.scope import Scope
from guard.shells.trace import UNKNOWN

_COPY_OPTIONS = "S t suffix target-directory"
_RSYNC_OPTIONS = (
    "B e f T chmod chown compare-dest copy-dest exclude exclude-from files-from filter include include-from "
    "link-dest rsh"
)
_SCP_OPTIONS = "c F i J l o P S"

# Programs that change every operand, each with its options that take a value.
_EVERY_OPERAND = {
    "touch": "d r t date reference",
    "mkdir": "m mode",
    "mkfifo": "m mode",
    "truncate": "r s reference size",
    "shred": "n s iterations size",
    "fallocate": "l o length offset",
    "setfacl": "m M x X modify remove set",
    "virtualenv": "p prompt python",
    "sponge": "",
    "sudoedit": "",
    "dos2unix": "",
    "unix2dos": "",
}

# For each program: the options that name its output, and its other options that take a value.
_OUTPUT_OPTIONS = {
    "curl": ("o output output-dir D dump-header c cookie-jar", "A b C d e E F H K m T u U w x X"),
    "wget": ("O P o output-document directory-prefix output-file", ""),
    "unzip": ("d", ""),
    "7z": ("o", ""),
    **dict.fromkeys(("sort", "shuf", "iconv", "pandoc"), ("o output", "k t")),
    **dict.fromkeys(("cc", "gcc", "g++", "c++", "clang", "clang++", "rustc"), ("o", "D f I l L m W")),
    **dict.fromkeys(("pip", "pip3"), ("d t w dest target wheel-dir", "")),
}


def note_writes(scope: Scope, name: str, args: list[str], stdin: str) -> None:
    targets = []
    if name in _WRITERS:
        _WRITERS[name](scope, args, stdin)
    elif name in _EVERY_OPERAND:
        targets = Options(args, _EVERY_OPERAND[name]).operands
    elif name in _OUTPUT_OPTIONS:
        names, valued = _OUTPUT_OPTIONS[name]
        targets = Options(args, f"{names} {valued}").values(names)
    elif find_targets := _TARGETS.get(name.rstrip("0123456789.")):
        targets = find_targets(args)
    for target in targets:
        scope.write(target)


def _remove(scope: Scope, args: list[str], stdin: str) -> None:
    for operand in Options(args).operands:
        scope.replace(operand)


def _tee(scope: Scope, args: list[str], stdin: str) -> None:
    options = Options(args)
    for file in options.operands:
        scope.write(file)
        scope.remember_content(file, stdin, options.has("a append"))


def _dd(scope: Scope, args: list[str], stdin: str) -> None:
    _tee(scope, ["--", *(word[3:] for word in args if word.startswith("of="))], stdin)


def _sources_and_target(options: Options) -> tuple[list[str], str]:
    if folders := options.values("t target-directory"):
        return options.operands, folders[-1]
    return (options.operands[:-1], options.operands[-1]) if len(options.operands) > 1 else ([], "")


def copy(scope: Scope, sources: list[str], target: str) -> None:
    """Record a write to `target`, a file or a folder, and carry over the known content of `sources`."""
    scope.write(target)
    for source in sources:
        name = source.replace(scope.trace.paths.separator, "/").rstrip("/").rpartition("/")[2]
        inside = f"{target}/{name}"
        if target.endswith(("/", ".")) and not source.endswith("."):
            scope.write(inside)
        if (content := scope.content(source)) != UNKNOWN:
            scope.remember_content(target, content)
            scope.remember_content(inside, content)


def _cp(scope: Scope, args: list[str], stdin: str) -> None:
    copy(scope, *_sources_and_target(Options(args, _COPY_OPTIONS)))


def _mv(scope: Scope, args: list[str], stdin: str) -> None:
    sources, target = _sources_and_target(Options(args, _COPY_OPTIONS))
    copy(scope, sources, target)
    for source in sources:
        scope.replace(source)


def _install(scope: Scope, args: list[str], stdin: str) -> None:
    options = Options(args, f"g m o group mode owner {_COPY_OPTIONS}")
    copy(scope, *_sources_and_target(options))
    for folder in options.operands if options.has("d directory") else ():
        scope.write(folder)


def _ln(scope: Scope, args: list[str], stdin: str) -> None:
    options = Options(args, _COPY_OPTIONS)
    sources, target = _sources_and_target(options)
    if len(sources) == 1 and options.has("s symbolic") and not target.endswith(("/", ".")):
        scope.link(target, sources[0])
    else:
        scope.write(target)


def _rsync_targets(args: list[str], valued: str = _RSYNC_OPTIONS) -> list[str]:
    """Return the local paths that rsync or scp changes: the last operand, and any sources it removes."""
    operands = Options(args, valued).operands
    changed = operands if "--remove-source-files" in args else operands[1:][-1:]
    return [target for target in changed if target.partition("/")[0].find(":") < 2]


def _chmod_targets(args: list[str]) -> list[str]:
    """Return the files that chmod or chown changes. A mode such as `-x` is parsed as an option."""
    options = Options(args, "reference from")
    return options.operands[not options.has("r w x reference") :]


def _without_suffix(args: list[str]) -> list[str]:
    """Drop the backup suffix from an option such as `-pi.orig`, so that it is not read as more options."""
    return [
        re.sub(r"(?s)^(-[0-9aElnprsuwz]*+i).+", r"\1", word) if word[:1] == "-" else word for word in args
    ]


def _sed(args: list[str]) -> list[str]:
    # BSD's sed takes the suffix of -i as the next argument.
    if "-i" in args[:-3] and args[(at := args.index("-i") + 1)].startswith(".") and "/" not in args[at]:
        args = args[:at] + args[at + 1 :]
    options = Options(_without_suffix([word for word in args if word]), "e f l expression file")
    if not (options.has("i I") or options.has_long("in-place")):
        return []
    return options.operands[not options.has("e f expression file") :]


def _perl(args: list[str]) -> list[str]:
    options = Options(_without_suffix(args), "e E I M m r", leading=True)
    return options.operands[not options.has("e E") :] if options.has("i") else []


def _awk(args: list[str]) -> list[str]:
    options = Options(args, "f F i v include")
    return options.operands[not options.has("f") :] if "inplace" in options.values("i include") else []


def _tar(args: list[str]) -> list[str]:
    if args and not args[0].startswith("-"):
        # In `tar xfC FILE FOLDER` the values follow all the letters, in their order.
        letters, rest = args[0], iter(args[1:])
        spread = [[f"-{letter}", *([next(rest, "")] if letter in "CfITX" else [])] for letter in letters]
        args = [word for option in spread for word in option] + list(rest)
    options = Options(args, "C f I T X directory file exclude")
    if options.has("x extract get"):
        return options.values("C directory")
    return options.values("f file") if options.has("c r u create append update") else []


def _gzip_targets(args: list[str]) -> list[str]:
    options = Options(args, "S T suffix")
    return [] if options.has("c l t stdout list test") else options.operands


def _patch(args: list[str]) -> list[str]:
    options = Options(args, "B d F i o p r z directory input output strip")
    changed = options.values("d o directory output") or options.operands[:1]
    return [] if options.has("dry-run") else changed


def _mktemp(args: list[str]) -> list[str]:
    options = Options(args, "p suffix")
    return [] if options.has("u dry-run") else options.values("p tmpdir") or options.operands


def _venv(args: list[str]) -> list[str]:
    """Return the folder that `python -m venv DIR` or `uv venv DIR` creates."""
    rest = args[args[:1] == ["-m"] :]
    return Options(rest[1:], "p prompt python").operands if rest[:1] == ["venv"] else []


def _value_after(*flags: str) -> Callable[[list[str]], list[str]]:
    """Build a function that returns the values of `flags` among a program's arguments.

    It suits programs whose options are whole words: never shortened, and never run together.
    """

    def values(args: list[str]) -> list[str]:
        own = args[: args.index("--")] if "--" in args else args
        words = [part for word in own for part in (word.split("=", 1) if word[:1] == "-" else [word])]
        return [words[at + 1] for at, word in enumerate(words[:-1]) if word in flags]

    return values


def _second_operand(valued: str) -> Callable[[list[str]], list[str]]:
    return lambda args: Options(args, valued).operands[1:2]


_WRITERS: dict[str, Callable[[Scope, list[str], str], None]] = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "rimraf", "trash"), _remove),
    "tee": _tee,
    "dd": _dd,
    "cp": _cp,
    "mv": _mv,
    "install": _install,
    "ln": _ln,
}
# Functions that return the paths that a program writes. The key is its name without a version number.
_TARGETS: dict[str, Callable[[list[str]], list[str]]] = {
    "rsync": _rsync_targets,
    "scp": lambda args: _rsync_targets(args, _SCP_OPTIONS),
    **dict.fromkeys(("chmod", "chown", "chgrp", "chattr"), _chmod_targets),
    "sed": _sed,
    **dict.fromkeys(("perl", "ruby"), _perl),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("gzip", "gunzip", "bzip", "bunzip", "xz", "unxz"), _gzip_targets),
    "tar": _tar,
    "patch": _patch,
    "mktemp": _mktemp,
    **dict.fromkeys(("python", "uv"), _venv),
    "go": _value_after("-o", "-coverprofile", "-cpuprofile", "-memprofile"),
    "cargo": _value_after("--target-dir", "--root"),
    "dotnet": _value_after("-o", "--output", "--results-directory"),
    "javac": _value_after("-d"),
    "tsc": _value_after("--outDir", "--outFile"),
    "pytest": _value_after("--junitxml", "--junit-xml", "--basetemp"),
    "openssl": _value_after("-out"),
    "uniq": _second_operand("f s w check-chars skip-chars skip-fields"),
    "split": _second_operand("a b C l n t additional-suffix bytes line-bytes lines number suffix-length"),
    **dict.fromkeys(("robocopy", "xcopy"), _second_operand("")),
    "yq": lambda args: Options(args).operands[1:][-1:] if Options(args).has("i inplace") else [],
    "docker": lambda args: _rsync_targets(args[1:]) if args[:1] == ["cp"] else [],
    "zip": lambda args: Options(args, "b n P t x").operands[:1],
}
