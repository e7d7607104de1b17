"""What setup.py and setup.cfg declare. setup.py is parsed and never run."""

import ast

from executor.project.ecosystems.python.folder import PythonFolder, parse_python

_MOST_VALUES = 5000
"""The most expressions that are evaluated, since names can refer to each other without end."""


def setup_arguments(folder: PythonFolder) -> dict[str, object]:
    """Return the arguments of `setup()`. One that only running the file could tell is None."""
    config = folder.ini("setup.cfg")
    arguments: dict[str, object] = {**config.get("metadata", {}), **config.get("options", {})}
    arguments["extras_require"] = config.get("options.extras_require", {})
    tree = parse_python(folder.text("setup.py"))
    if tree is None:
        folder.note_unreadable("setup.py", "is not valid Python 3")
        return arguments
    literals = _Literals(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _called(node) == "setup":
            arguments |= literals.keywords(node)
    return arguments


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


class _Literals:
    """Evaluates strings, lists and dicts, their sums, and the names that are given to them."""

    def __init__(self, tree: ast.Module) -> None:
        self._left = _MOST_VALUES
        self._names: dict[str, ast.expr] = {}
        self._items: dict[str, dict[str, ast.expr]] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    self._names.setdefault(name, value)
                case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(str(key)))], value):
                    self._items.setdefault(name, {})[key] = value

    def keywords(self, call: ast.Call, depth: int = 0) -> dict[str, object]:
        found: dict[str, object] = {}
        for keyword in call.keywords:
            value = self._value(keyword.value, depth + 1)
            found |= {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {}
        return found

    def _value(self, node: ast.expr, depth: int) -> object:
        self._left -= 1
        if self._left < 0 or depth > 12:
            return None
        depth += 1
        match node:
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, depth) for item in items]
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {str(k.value): self._value(v, depth) for k, v in pairs if isinstance(k, ast.Constant)}
            case ast.Call() if _called(node) == "dict":
                return self.keywords(node, depth)
            case ast.BinOp(left, ast.Add(), right):
                sides = [self._value(left, depth), self._value(right, depth)]
                return [item for side in sides if isinstance(side, list) for item in side]
            case ast.Name(name) if name in self._names:
                found = self._value(self._names[name], depth)
                if isinstance(found, dict):
                    found |= {key: self._value(v, depth) for key, v in self._items.get(name, {}).items()}
                return found
        return None
