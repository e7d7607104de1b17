"""Poetry's way to write a dependency, turned into pip's."""

import re

from executor.project.documents import table
from executor.project.ecosystems.python.folder import PythonFolder, strings
from executor.project.ecosystems.python.needs import parse_requirement

_CLAUSE = re.compile(r"(\^|~=|~|===?|!=|<=|>=|<|>|=)?\s*v?(\d[\w.*+!-]*)")


def specifier(constraint: str) -> str:
    """Translate a constraint such as `^1.2`. Of alternatives, which pip has not, the last is taken."""
    clauses = []
    for operator, version in _CLAUSE.findall(constraint.rpartition("|")[2]):
        if operator in ("^", "~"):
            version = version.removesuffix(".*")
            parts = [int(part) for part in re.findall(r"(?:^|\.)(\d{1,9})", version)]
            first_nonzero = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
            raised = first_nonzero if operator == "^" else min(1, len(parts) - 1)
            clauses += [f">={version}", "<" + ".".join(map(str, [*parts[:raised], parts[raised] + 1]))]
        else:
            clauses.append(f"{'==' if operator in ('', '=') else operator}{version}")
    return ",".join(clauses)


def requirements(dependencies: dict[str, object]) -> list[str]:
    return [
        _requirement(name, choice)
        for name, value in dependencies.items()
        for choice in (value if isinstance(value, list) else [value])
        if name != "python"
    ]


def _requirement(name: str, value: object) -> str:
    details = table(value) or {"version": value}
    extras = ",".join(strings(details.get("extras")))
    markers = [f"({marker})" for marker in strings(details.get("markers"))]
    for operator, version in _CLAUSE.findall(specifier(str(details.get("python", "")))):
        variable = "python_full_version" if version.count(".") > 1 else "python_version"
        markers.append(f"{variable} {operator} '{version}'")
    markers += [f"sys_platform == '{platform}'" for platform in strings(details.get("platform"))]
    text = name + (f"[{extras}]" if extras else "") + specifier(str(details.get("version", "")))
    text += f"; {' and '.join(markers)}" if markers else ""
    return text if parse_requirement(text) else name


def groups(folder: PythonFolder) -> dict[str, dict[str, object]]:
    found = {name: table(group, "dependencies") for name, group in folder.tool("poetry", "group").items()}
    if old_style := folder.tool("poetry", "dev-dependencies"):
        found["dev"] = old_style | found.get("dev", {})
    return found


def needs_poetry(folder: PythonFolder) -> bool:
    """Whether pip could not install this project as Poetry would."""
    poetry = folder.tool("poetry")
    if not poetry:
        return False
    tables = [table(poetry, "dependencies"), *groups(folder).values()]
    elsewhere = any(table(value).keys() & {"path", "git", "url"} for t in tables for value in t.values())
    backend = str(table(folder.pyproject, "build-system").get("build-backend", ""))
    unbuildable = "dependencies" in poetry and (not backend or backend == "poetry.masonry.api")
    return "poetry.lock" in folder or "source" in poetry or elsewhere or unbuildable
