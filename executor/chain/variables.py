"""Expands references to variables in `env`, as in `PATH: bin:$PATH`. Any other `$` stays text."""

import os
import re
from collections.abc import Mapping

_REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}|\$([A-Z_][A-Z0-9_]+)\b|%([A-Z_]*PATH)%")


def _is_expanded(name: str, reference: str) -> bool:
    """A variable may add to itself, and a list of folders may use any variable."""
    return reference == name or name.upper().endswith("PATH")


def unexpanded_in(name: str, value: str) -> str | None:
    """Return the first name in `value` that looks like a reference, and will not be taken for one."""
    references = (match[match.lastindex or 0] for match in _REFERENCE.finditer(value))
    return next((reference for reference in references if not _is_expanded(name, reference)), None)


def with_variables(env: Mapping[str, str], added: Mapping[str, str], cwd: str) -> dict[str, str]:
    """Return the sandbox's variables `env` with those of a chain or a segment, in their order."""
    result = dict(env)
    for name, value in added.items():
        result[name] = _expanded(name, value, {"PWD": cwd, **result})
    return result


def _expanded(name: str, value: str, known: Mapping[str, str]) -> str:
    def replaced(match: re.Match[str]) -> str:
        reference = match[match.lastindex or 0]
        return known.get(reference, "") if _is_expanded(name, reference) else match[0]

    expanded = _REFERENCE.sub(replaced, value)
    # An empty entry, left by a variable that is not set, would mean the current folder.
    return expanded.strip(os.pathsep) if expanded != value and name.upper().endswith("PATH") else expanded
