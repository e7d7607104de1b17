"""Shells and other interpreters: where each takes its script from."""

from guard.programs.options import Options
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN, mark_paths_unknown, program_name

_LANGUAGES = {
    **dict.fromkeys(
        ("bash", "sh", "zsh", "dash", "ash", "ksh", "mksh", "rbash", "fish", "csh", "tcsh", "nu"), "bash"
    ),
    **dict.fromkeys(("pwsh", "powershell", "pwsh-preview"), "powershell"),
    **dict.fromkeys(("python", "py", "pypy", "pythonw", "ipython"), "python"),
    **dict.fromkeys(("node", "nodejs", "deno", "bun", "tsx", "ts-node"), "javascript"),
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), "awk"),
    **{name: name for name in ("cmd", "perl", "ruby", "php", "lua", "rscript", "julia", "osascript")},
    **dict.fromkeys(("groovy", "jshell"), "java"),
}
_BY_SUFFIX = {"ps1": "powershell", "bat": "cmd", "cmd": "cmd", "py": "python"}
# Programs that run the source files among their arguments, with the words that ask them to.
_SOURCE_RUNNERS = {"go": ["run"], "dotnet": ["run"], "java": [], "pytest": [], "python": ["-m", "pytest"]}

# For each language: the options that carry code, and the others that take a value.
_CODE_OPTIONS = {
    "python": ("c", "m W X"),
    "javascript": ("e eval print", "r require import input-type"),
    "perl": ("e E", "I M m"),
    "ruby": ("e", "I r"),
    "php": ("r", "c d"),
    "awk": ("e source", "F v"),
}
_POWERSHELL_VALUED = (
    "executionpolicy ep windowstyle workingdirectory wd inputformat outputformat version "
    "configurationname settingsfile"
)


def language_of(name: str) -> str | None:
    return _LANGUAGES.get(name.rstrip("0123456789."))


def run_file(scope: Scope, words: list[str], script: str, stdin: str) -> None:
    """Follow `script`, the content of a file that the same command wrote and now runs as a program."""
    language = _BY_SUFFIX.get(words[0].rpartition(".")[2].lower(), "bash")
    if script.startswith("#!"):
        names = map(program_name, script[2:200].partition("\n")[0].split())
        language = next(filter(None, map(language_of, names)), "other")
    _follow(scope, language, script, words, stdin)


def run_sources(scope: Scope, name: str, args: list[str]) -> None:
    """Follow the source files that `go run`, `pytest` or the like is given, if the command wrote them."""
    request = _SOURCE_RUNNERS.get(name.rstrip("0123456789."))
    if request is None or args[: len(request)] != request:
        return
    for file in dict.fromkeys(word.partition("::")[0] for word in args):
        if file.endswith((".py", ".go", ".java", ".cs")):
            follow_script(scope, "python" if file.endswith(".py") else "other", scope.content(file))


def run_interpreter(scope: Scope, language: str, args: list[str], stdin: str) -> str:
    """Follow the script that an interpreter gets from its arguments or input, and return its output."""
    if language == "bash":
        return _bash(scope, args, stdin)
    if language == "powershell":
        return _powershell(scope, args, stdin)
    if language == "cmd":
        return _cmd(scope, args, stdin)
    return _other(scope, language, args, stdin)


def _follow(scope: Scope, language: str, script: str, args: list[str], stdin: str) -> str:
    inner = scope.process()
    inner.variables = {"0": args[:1], "@": args[1:], "IFS": [" \t\n"]}
    return follow_script(inner, language, script, stdin)


def _bash(scope: Scope, args: list[str], stdin: str) -> str:
    dashed = ["-" + word[1:].replace("n", "") if word.startswith("+") else word for word in args]
    options = Options(dashed, "o O rcfile init-file command", leading=True)
    operands = options.values("command") + args[len(args) - len(options.operands) :]
    if options.has("n"):
        return ""
    if options.has("c command"):
        return _follow(scope, "bash", "".join(operands[:1]), operands[1:], stdin)
    if options.has("s") or not operands:
        return _follow(scope, "bash", stdin, [UNKNOWN, *operands], UNKNOWN)
    script = scope.content(operands[0], stdin)
    return _follow(scope, "bash", script, operands, UNKNOWN if script is stdin else stdin)


def _powershell(scope: Scope, args: list[str], stdin: str) -> str:
    script, rest = stdin, iter(args)
    for word in rest:
        name = word.lstrip("-/").lower() if word.startswith(("-", "/")) and "." not in word else ""
        if not name or "command".startswith(name) or "file".startswith(name):
            words = list(rest) if name else [word, *rest]
            is_file = name.startswith("f") or (not name and word.lower().endswith(".ps1")) or words == ["-"]
            script = (
                scope.content("".join(words[:1]).replace("\\", "/"), stdin) if is_file else " ".join(words)
            )
        elif name == "ec" or "encodedcommand".startswith(name):
            script = decode_base64(next(rest, ""), "utf-16-le")
        elif any(valued.startswith(name) for valued in _POWERSHELL_VALUED.split()):
            next(rest, "")
    return _follow(scope, "powershell", script, [], UNKNOWN)


def decode_base64(text: str, encoding: str) -> str:
    from binascii import a2b_base64

    try:
        return a2b_base64(text + "==").decode(encoding, "replace") if UNKNOWN not in text else UNKNOWN
    except ValueError:
        return UNKNOWN


def _cmd(scope: Scope, args: list[str], stdin: str) -> str:
    for at, word in enumerate(args):
        if word.startswith("/") and word.lstrip("/")[:1].lower() in ("c", "k", "r"):
            words = [part for part in (word.lstrip("/")[1:], *args[at + 1 :]) if part]
            quoted = [f'"{part}"' if " " in part and len(words) > 1 else part for part in words]
            return _follow(scope, "cmd", " ".join(quoted), [], UNKNOWN)
    return _follow(scope, "cmd", stdin, [], UNKNOWN)


def _other(scope: Scope, language: str, args: list[str], stdin: str) -> str:
    code_options, valued = _CODE_OPTIONS.get(language, ("e", ""))
    options = Options(args, f"{code_options} {valued}", leading=True)
    operands = options.operands[options.operands[:1] in (["run"], ["eval"]) :]
    if options.has(code_options):
        code = "\n".join(options.values(code_options))
    elif language == "python" and options.has("m"):
        code = scope.content(options.values("m")[0].replace(".", "/") + ".py")
    elif (
        language == "awk"
        or options.operands[:1] == ["eval"]
        or (language == "javascript" and options.has("p"))
    ):
        code = "".join(operands[:1])
    else:
        code = scope.content(operands[0], stdin) if operands else stdin
    printed = follow_script(scope, language, code)
    return f"{printed}\n{mark_paths_unknown(stdin)}" if language == "awk" and stdin != UNKNOWN else printed
