"""Follows a bash script from start to end, taking every branch."""

from guard.limits import STEP
from guard.programs.run import is_assignment, run
from guard.shells.bash import syntax
from guard.shells.bash.builtins import BUILTINS
from guard.shells.bash.expand import Expander
from guard.shells.bash.parser import Parser
from guard.shells.scope import Function, Scope
from guard.shells.trace import UNKNOWN

_DECLARERS = ("export", "declare", "typeset", "local", "readonly")


def follow_bash(scope: Scope, text: str, stdin: str) -> str:
    parser = Parser(text, scope.trace.meter)
    script = parser.script()
    if parser.doubt:
        scope.trace.malformed_scripts.append(text)
    return _follow(script, scope, stdin, certain=scope.own_process)


def _follow(node: syntax.Node, scope: Scope, stdin: str, certain: bool = False) -> str:
    """Add what `node` does to the trace, and return what it prints. `certain` says that it surely runs."""
    scope.trace.meter.spend(1)
    match node:
        case syntax.Simple():
            return _simple(node, scope, stdin)
        case syntax.Sequence():
            with scope.trace.meter:
                return _sequence(node, scope, stdin, certain)
        case syntax.Pipeline(stages):
            for stage in stages:
                stdin = _follow(stage, scope.subshell(concurrent=True), stdin)
            return stdin
        case syntax.Subshell(body, background):
            return _follow(body, scope.subshell(concurrent=background), stdin)
        case syntax.Branches():
            return _branches(node, scope, stdin)
        case syntax.While():
            return _while(node, scope, stdin)
        case syntax.For():
            return _for(node, scope, stdin)
        case syntax.Definition(name, body):
            scope.define(Function(name, lambda caller, given: _follow(body, caller, given), certain))
        case syntax.Redirected(body, redirects):
            stdin, outputs = _open_redirects(redirects, scope, stdin)
            return _redirect_output(_follow(body, scope, stdin), outputs, scope)
        case syntax.Words(words):
            for word in words:
                _expander(scope, stdin).text(word)
    return ""


def _expander(scope: Scope, stdin: str) -> Expander:
    return Expander(scope, lambda body: _follow(body, scope.subshell(), stdin))


def _sequence(node: syntax.Sequence, scope: Scope, stdin: str, certain: bool) -> str:
    outputs, before = [], scope.cwd
    for operator, step in node.steps:
        if operator == "||" and scope.cwd != before:  # It runs only if the `cd` before it failed.
            failed = scope.subshell()
            failed.cwd = before
            outputs.append(_follow(step, failed, stdin))
        else:
            before = scope.cwd
            where = scope.subshell() if operator != ";" and _exits(step) else scope
            outputs.append(_follow(step, where, stdin, certain and operator == ";"))
    return _joined(outputs, scope)


def _exits(node: syntax.Node) -> bool:
    """Whether `node` surely ends the shell, so that nothing after it has its folder or variables."""
    if isinstance(node, syntax.Sequence):
        return any(operator == ";" and _exits(step) for operator, step in node.steps[-1:])
    return isinstance(node, syntax.Simple) and node.words[:1] == [[syntax.Text("exit", False)]]


def _joined(outputs: list[str], scope: Scope) -> str:
    """Join the outputs of commands that run one after another.

    An unknown output is taken to be whole lines, so that it hides nothing that is printed after it.
    """
    scope.trace.meter.spend(sum(map(len, outputs)) // 8)
    return "".join(text + "\n" if text == UNKNOWN else text for text in outputs[:-1]) + "".join(outputs[-1:])


def _branches(node: syntax.Branches, scope: Scope, stdin: str) -> str:
    """Follow every branch of an `if` or a `case`, each from the same folder.

    The script goes on in the folder of the last branch that changed it.
    """
    outputs, moved_to = [], None
    for test, body in node.choices:
        before = scope.cwd
        _follow(test, scope, stdin)
        outputs.append(_follow(body, scope.subshell() if _exits(body) else scope, stdin))
        if scope.cwd != before:
            moved_to, scope.cwd = scope.cwd, before
    scope.cwd = moved_to or scope.cwd
    printed = _joined(outputs, scope)
    return printed and f"{UNKNOWN}\n{printed}"


def _while(node: syntax.While, scope: Scope, stdin: str) -> str:
    """Follow a loop once, then again for each further known line of input, which it may `read`."""
    iteration = syntax.Branches([(node.test, node.body)])
    outputs, meter = [_branches(iteration, scope, stdin)], scope.trace.meter
    later = stdin.partition("\n")[2] if meter.has_plenty else ""
    meter.spend(len(later))
    for line in dict.fromkeys(later.splitlines()):
        if not meter.has_plenty:
            break
        outputs.append(_branches(iteration, scope.subshell(), line))
    return _joined(outputs, scope)


def _for(node: syntax.For, scope: Scope, stdin: str) -> str:
    outputs: list[str] = []
    for value in dict.fromkeys(_expander(scope, stdin).arguments(node.values) or [UNKNOWN]):
        last_iteration = bool(outputs) and not scope.trace.meter.has_plenty
        scope.variables[node.name] = [UNKNOWN if last_iteration else value]
        outputs.append(_follow(node.body, scope, stdin))
        if last_iteration:
            break
    return _joined(outputs, scope)


def _open_redirects(
    redirects: list[syntax.Redirect], scope: Scope, stdin: str
) -> tuple[str, list[tuple[str, bool]]]:
    """Record the reads and writes of a command's redirects.

    Returns the command's input, and the files that get its output, each with whether it is appended to.
    """
    outputs = []
    for descriptor, operator, word in redirects:
        expander = _expander(scope, stdin)
        target = expander.text(word) if operator.startswith("<<") else " ".join(expander.arguments([word]))
        if operator.startswith("<<"):
            stdin = target + "\n" if operator == "<<<" else target
        elif operator == "<":
            scope.read(target)
            stdin = scope.content(target, stdin)
        elif operator != "<&" and not (operator == ">&" and target.rstrip("-").strip("0123456789") == ""):
            scope.write(target)
            if descriptor in ("", "1"):
                outputs.append((scope.absolute(target), operator.endswith(">>")))
    return stdin, outputs


def _redirect_output(output: str, files: list[tuple[str, bool]], scope: Scope) -> str:
    """Keep `output` as the content of `files`, and return what is still printed."""
    for file, append in files:
        scope.remember_content(file, output, append)
    return "" if files else output


def _simple(node: syntax.Simple, scope: Scope, stdin: str) -> str:
    scope.trace.meter.spend(len(node.words) + len(node.redirects))
    expander = _expander(scope, stdin)
    count = next((at for at, word in enumerate(node.words) if not _assigned_name(word)), len(node.words))
    assignments, rest = node.words[:count], node.words[count:]
    if rest and rest[0] in [[syntax.Text(name, False)] for name in _DECLARERS]:
        words = [
            _assign(word, expander, scope) if _assigned_name(word) else expander.text(word) for word in rest
        ]
    else:
        words = expander.arguments(rest)
    stdin, outputs = _open_redirects(node.redirects, scope, stdin)
    if not rest:
        settings = [_assign(word, expander, scope) for word in assignments]
        if any(setting.partition("=")[0].isupper() for setting in settings):  # It may set PATH.
            scope.record("", [], settings)
        return _redirect_output("" if assignments else stdin, outputs, scope)
    return _redirect_output(_run_with(assignments, words, scope, stdin), outputs, scope)


def _run_with(assignments: list[syntax.Word], words: list[str], scope: Scope, stdin: str) -> str:
    """Follow a command with the assignments written before it, which last only as long as it runs."""
    names = [name for word in assignments if (name := _assigned_name(word))]
    before = {name: scope.get(name) for name in names}
    settings = [_assign(word, _expander(scope, stdin), scope) for word in assignments]
    if settings:
        scope.record("", [], settings + words)
    output = _run_in_shell(scope, words, stdin) if words else ""
    scope.variables |= before
    return output


def _assigned_name(word: syntax.Word) -> str:
    """Return the name that `word` assigns to, or "" if it is not an assignment."""
    first = word[0]
    if not isinstance(first, syntax.Text) or first.quoted:
        return ""
    name, bracket, _ = first.text.partition("[")
    if bracket and name.isidentifier():
        closed = any(
            isinstance(part, syntax.Text) and ("]=" in part.text or "]+=" in part.text) for part in word
        )
        return name if closed else ""
    return first.text.partition("=")[0].removesuffix("+") if is_assignment(first.text) else ""


def _assign(word: syntax.Word, expander: Expander, scope: Scope) -> str:
    name, first = _assigned_name(word), word[0]
    assert isinstance(first, syntax.Text)
    target, _, start = first.text.partition("=")
    is_array = isinstance(word[-1], syntax.Array)
    value = [syntax.Text(start, False), *word[1:]]
    values = expander.arguments([word[1:]]) if is_array else [expander.text(value)]
    if "[" in target:
        values = _with_element(scope.get(name), target.partition("[")[2].removesuffix("]"), values[:1])
    elif target.endswith("+"):
        values = scope.get(name) + values if is_array else [scope.text_of(name) + values[0]]
    scope.variables[name] = values
    setting = f"{name}={' '.join(values)}"
    scope.trace.meter.spend(STEP + len(setting) // 8)
    return setting


def _with_element(array: list[str], index: str, value: list[str]) -> list[str]:
    if not (index.isdecimal() and len(index) < 3 and int(index) <= len(array)):
        return [UNKNOWN]
    return array[: int(index)] + value + array[int(index) + 1 :]


def _run_in_shell(scope: Scope, words: list[str], stdin: str) -> str:
    name, args = words[0], words[1:]
    if function := scope.function(name):
        output = scope.call(function, args, stdin)
        if function.certain:
            return output
    if builtin := BUILTINS.get(name):
        scope.record(name, args, words)
        return builtin(scope, args, stdin) or ""
    return run(scope, words, stdin)
