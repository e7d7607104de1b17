"""Follows a PowerShell script from start to end. A value is a list of strings, as a pipeline carries."""

import re

from guard.limits import STEP
from guard.programs.run import run
from guard.shells.foreign_paths import native_path
from guard.shells.powershell.cmdlets import Argument, call_method, run_cmdlet
from guard.shells.powershell.parser import (
    COMMA,
    Group,
    Parser,
    PipelineElement,
    Statement,
    Text,
    Token,
    Variable,
)
from guard.shells.scope import Function, Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN

_CONSTANTS = {"NULL": "", "TRUE": "True", "FALSE": "False"}
_BRANCHES = ("if", "elseif", "else", "catch")
_SAME_VALUE = (".path", ".fullname", ".source", ".providerpath", ".tostring", ".trim")


def follow_powershell(scope: Scope, text: str) -> str:
    parser = Parser(text, scope.trace.meter)
    statements = parser.script()
    if parser.doubt:
        scope.trace.malformed_scripts.append(text)
    return "\n".join(_statements(statements, scope, certain=scope.own_process))


def _variable_name(written: str) -> str:
    """Return the name under which the scope keeps a variable: in upper case, and with no `env:` or the like.

    PowerShell's names ignore case, and this way `$env:HOME` is the same variable as bash's `$HOME`.
    """
    return written.rpartition(":")[2].upper()


def _statements(statements: list[Statement], scope: Scope, certain: bool = False) -> list[str]:
    """Follow statements in order, and return the values that they put out.

    Every branch of an `if` starts in the same folder. One that exits leaves the folder as it was.
    """
    values, branch_start = [], scope.cwd
    with scope.trace.meter:
        for statement in statements:
            before = scope.cwd
            scope.cwd = branch_start = branch_start if statement.keyword in ("elseif", "else") else before
            values += _statement(statement, scope, certain)
            if statement.keyword in _BRANCHES and (scope.cwd == branch_start or _exits(statement)):
                scope.cwd = before
    return values


def _block(statement: Statement) -> list[Statement]:
    """What lies in the braces that end an `if`, a function or the like."""
    last = statement.elements[0].tokens[-1][0] if statement.elements[0].tokens else None
    return last.statements if isinstance(last, Group) and last.opener == "{" else []


def _exits(branch: Statement) -> bool:
    return any(
        last.keyword == "throw" or last.elements[0].tokens[:1] == [[Text("exit", False)]]
        for last in _block(branch)[-1:]
    )


def _statement(statement: Statement, scope: Scope, certain: bool = False) -> list[str]:
    scope.trace.meter.spend(1)
    kind, _, name = statement.assigns.rpartition(":")
    if kind.startswith("function"):
        body = statement._replace(assigns="")
        scope.define(Function(name.lower(), lambda caller, _: _call(body, caller), certain))
        return []
    values = [UNKNOWN]
    for element in statement.elements:
        values = _element(element, scope, values, concurrent=len(statement.elements) > 1)
    if kind == "key":  # A hashtable's entry is kept as `-name:value`, ready to be splatted as a parameter.
        return [f"-{name}:{''.join(values[:1])}"]
    if not name:
        return values
    variable = _variable_name(name.rstrip("+?"))
    if name.endswith("+"):  # A space where the two values meet means text. Otherwise it may be a list.
        before = scope.get(variable)
        scope.trace.meter.spend(sum(len(value) + 1 for value in before) // 8)
        boundary = "".join(before[-1:])[-1:] + "".join(values[:1])[:1]
        values = ["".join(before + values)] if " " in boundary else before + values
    scope.variables[variable] = [UNKNOWN] if name.endswith("?") else values
    return []


def _call(body: Statement, scope: Scope) -> str:
    """Follow a function's body, with its parameters bound by name first and then by position."""
    args = scope.variables["ARGS"] = scope.get("@")
    names, named, loose, rest = _parameters(body), {}, [], iter(args)
    for word in rest:
        if not word.startswith("-"):
            loose.append(word)
        elif word[1:].upper() in names:
            named[word[1:].upper()] = next(rest, UNKNOWN)
    scope.trace.meter.spend(STEP * len(names))
    positional = iter(loose)
    scope.variables |= {name: [named.get(name) or next(positional, UNKNOWN)] for name in names}
    return "\n".join(_statement(body, scope))


def _parameters(function: Statement) -> dict[str, None]:
    """Return a function's parameter names in order, from the brackets after its name or from `param`."""
    header = next((first for first in _block(function)[:1] if first.keyword == "param"), function)
    first = header.elements[0].tokens[0][0] if header.elements[0].tokens else None
    if not (isinstance(first, Group) and first.opener == "("):
        return {}
    tokens = [token for line in first.statements for element in line.elements for token in element.tokens]
    names = [_variable_name(part.name) for token in tokens for part in token if isinstance(part, Variable)]
    return dict.fromkeys(name for name in names if name not in _CONSTANTS)


def _element(element: PipelineElement, scope: Scope, given: list[str], concurrent: bool) -> list[str]:
    """Follow one part of a pipeline, which is `given` the values before it, and return its own."""
    scope.trace.meter.spend(1 + len(element.tokens))
    scope.forks += concurrent
    scope.variables["_"] = given if given != [UNKNOWN] or concurrent else scope.get("_")
    if element.is_command and element.tokens:
        values = _command(element.tokens, scope, given)
    else:
        values = _expression(element.tokens, scope)
    scope.forks -= concurrent
    for operator, token in element.redirects:
        file = native_path(scope, " ".join(_token(token, scope)))
        scope.write(file)
        if operator[0] in ">1*":
            scope.remember_content(file, "\n".join(values) + "\n", operator.endswith(">>"))
    return values


def _expression(tokens: list[Token], scope: Scope) -> list[str]:
    """Evaluate an expression of lists, `+`, `-join` and `-f`. Any other operator gives an unknown value."""
    for at, token in enumerate(tokens):
        if at and token in ([Text("-join", False)], [Text("-f", False)]):
            left, right = _terms(tokens[:at], scope), _terms(tokens[at + 1 :], scope)
            scope.trace.meter.spend(sum(map(len, right)) * sum(len(text) + 1 for text in left) // 3)
            if token == [Text("-join", False)]:
                return ["".join(right).join(left)]
            return [_formatted(" ".join(left), right)]
    return _terms(tokens, scope)


def _formatted(template: str, values: list[str]) -> str:
    slots = {f"{{{index}}}": value for index, value in enumerate(values)}
    return re.sub(r"\{\d[^{}]*+\}", lambda slot: slots.get(slot[0], UNKNOWN), template)


def _terms(tokens: list[Token], scope: Scope) -> list[str]:
    items: list[list[list[str]]] = [[]]
    for token in tokens:
        if token is COMMA:
            items.append([])
        elif parts := [part for part in token if part != Text("+", False)]:
            is_operator = isinstance(parts[0], Text) and not parts[0].quoted and parts[0].text.startswith("-")
            items[-1].append([UNKNOWN, UNKNOWN] if is_operator else _token(parts, scope))
    values = []
    for terms in items:
        if len(terms) == 1:
            values += terms[0]
        elif terms:
            values.append("".join(term[0] for term in terms) if {*map(len, terms)} == {1} else UNKNOWN)
    return values


def _token(token: Token, scope: Scope) -> list[str]:
    values = [_part(part, scope) for part in token]
    scope.trace.meter.spend(sum(len(value) + 1 for part in values for value in part))
    if len(token) == 1:
        if isinstance(first := token[0], Text) and not first.quoted and first.text.startswith("["):
            return [UNKNOWN]
        return values[0]
    members = [part.text.lower() if isinstance(part, Text) and not part.quoted else "" for part in token]
    if "::" in members[0]:
        return call_method(scope, members[0], values[1])
    if not members[0] and members[1].startswith((".", "[")) and not members[1].startswith((".\\", "..")):
        return _member(scope, values[0], members[1], values[2] if len(token) > 2 else [])
    return ["".join(" ".join(part) for part in values)]


def _member(scope: Scope, values: list[str], member: str, args: list[str]) -> list[str]:
    if index := re.fullmatch(r"\[(\d{1,4})\]", member):
        return values[int(index[1]) :][:1] if len(values) > 1 else [UNKNOWN]
    if member.endswith(".invokescript"):
        return [follow_script(scope, "powershell", "\n".join(args))]
    if member == ".delete":
        for value in values:
            scope.replace(native_path(scope, value))
    if member.startswith(".parent") and member.removeprefix(".parent") in ("", *_SAME_VALUE):
        return [f"{value}/.." for value in values]
    return values if member in _SAME_VALUE else [UNKNOWN]


def _part(part: Text | Variable | Group, scope: Scope) -> list[str]:
    if isinstance(part, Text):
        return [part.text]
    if isinstance(part, Variable):
        name = _variable_name(part.name)
        return [_CONSTANTS[name]] if name in _CONSTANTS else scope.get(name)
    return _statements(part.statements, scope)


def _arguments(tokens: list[Token], scope: Scope) -> list[Argument]:
    arguments: list[Argument] = []
    listing = False
    for token in tokens:
        first = token[0]
        bare = first.text if isinstance(first, Text) and not first.quoted else ""
        if token is COMMA:
            listing = bool(arguments)
        elif bare == "@" and len(token) == 2 and isinstance(token[1], Text):
            splatted = scope.get(_variable_name(token[1].text))
            scope.trace.meter.spend(sum(map(len, splatted)))
            arguments += [Argument([value], value.startswith("-")) for value in splatted]
        elif listing:
            arguments[-1].values.extend(_token(token, scope))
            listing = False
        else:
            arguments.append(Argument(list(_token(token, scope)), bare.startswith("-") and bare != "-"))
    return arguments


def _is_path(word: str) -> bool:
    return word.startswith(("/", ".\\", "..\\", "~\\")) and " " not in word


def _command(tokens: list[Token], scope: Scope, given: list[str]) -> list[str]:
    head, *arguments = _arguments(tokens, scope) or [Argument([], False)]
    if isinstance(tokens[0][0], Group) and tokens[0][0].opener == "{":
        return head.values
    name = " ".join(head.values)
    if aliased := scope.trace.aliases.get(name.lower()):
        scope.record("", [], [name])
        name = aliased
    words = [name, *(value for argument in arguments for value in argument.values)]
    if function := scope.function(name.lower()):
        printed = scope.call(function, words[1:], UNKNOWN)
        if function.certain:
            return [printed]
    if (output := run_cmdlet(scope, words, arguments, given)) is not None:
        return output
    if not scope.trace.paths.policy.windows:
        words = [word.replace("\\", "/") if word is name or _is_path(word) else word for word in words]
    words = [scope.trace.paths.expand_home(word) for word in words]
    scope.trace.meter.spend(sum(map(len, given)) // 8)
    return [run(scope, words, "\n".join(given)).removesuffix("\n")]
