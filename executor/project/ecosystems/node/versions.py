"""The version of Node that a package asks for, as the tag of an official image."""

import re
from collections.abc import Iterator

from executor.project.ecosystems.node.packages import Package
from executor.project.recipe import Finding

_PREFERRED = (22, 24, 26, 20, 18, 16, 14)
"""Releases with long-term support, in the order in which a range is tried."""
_BEFORE_22 = tuple(major for major in _PREFERRED if major < 22)
_OLDEST = 14
_CODE_NAMES = {"fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_COMPARATOR = re.compile(r"([<>]=?|[=^~]?) ?v?([0-9]{1,3})(?![0-9])((?:\.[0-9]+){0,2})[\w.*+-]*")


def find_image(package: Package, root: Package, notes: list[str]) -> Finding:
    preferred = _BEFORE_22 if _loads_esm(package) else _PREFERRED
    for asked in _requests(package, root):
        if tag := _tag(asked.value.strip().lower(), preferred):
            return Finding(f"node:{tag}", asked.source)
        notes.append(
            f"{asked.source} asks for a version of Node that ccr cannot read, or one before {_OLDEST}. "
            "Name an image that has it with --image."
        )
    return Finding(f"node:{preferred[0]}", package.source)


def _loads_esm(package: Package) -> bool:
    """Tell whether the tests use the `esm` loader, which crashes from Node 22 on. tap 12 to 14 load it."""
    return "esm" in package.dependencies or bool(
        re.match(r"[\^~]?1[234]\b", package.dependencies.get("tap", ""))
    )


def _requests(package: Package, root: Package) -> Iterator[Finding]:
    """Yield what is asked for: first the pins, nearest first, and then the ranges."""
    patterns = {
        ".nvmrc": r"^[ \t]*([^#\s][^#\n]*)",
        ".node-version": r"^[ \t]*([^#\s][^#\n]*)",
        ".tool-versions": r"^node(?:js)?[ \t]+(\S+)",
    }
    for folder in package.folder.upward():
        for name, pattern in patterns.items():
            if found := re.search(pattern, folder.text(name), re.M):
                yield Finding(found[1], folder.path(name))
    for keys in (("volta", "node"), ("devEngines", "runtime", "version"), ("engines", "node")):
        for owner in (root, package):
            is_node = keys[0] != "devEngines" or owner.string("devEngines", "runtime", "name") == "node"
            if is_node and owner.string(*keys):
                yield Finding(owner.string(*keys), owner.source)


def _tag(asked: str, preferred: tuple[int, ...]) -> str | None:
    if exact := re.fullmatch(r"[v=]?(([0-9]{1,2})(?:\.[0-9]{1,2}){0,2})", asked):
        return exact[1] if int(exact[2]) >= _OLDEST else None
    if major := _CODE_NAMES.get(asked.removeprefix("lts/")):
        return str(major)
    if asked in ("lts", "lts/*"):
        return "lts"
    if asked in ("node", "latest", "current", "stable"):
        return "current"
    if tilde := re.fullmatch(r"~v?(([0-9]{2})\.[0-9]{1,2})(?:\.[0-9]+)?", asked):
        return tilde[1] if int(tilde[2]) >= _OLDEST else None
    majors = (*preferred, *_PREFERRED, *range(_OLDEST, 40))
    choices = [choice.strip() for choice in asked[:200].split("||")]
    return next((str(major) for major in majors if any(_allows(choice, major) for choice in choices)), None)


def _allows(choice: str, major: int) -> bool:
    """Tell whether a range with no `||` allows the last release of a major version."""
    if choice in ("*", "x"):
        return True
    if " - " in choice:
        choice = ">=" + choice.replace(" - ", " <=")
    comparators = _COMPARATOR.findall(choice)
    return bool(comparators) and all(
        {
            ">=": major >= int(bound),
            ">": major >= int(bound) if rest else major > int(bound),
            "<": major < int(bound),
            "<=": major < int(bound) if rest else major <= int(bound),
        }.get(operator, major == int(bound))
        for operator, bound, rest in comparators
    )
