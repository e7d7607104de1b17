"""The chains that `ccr chain init` writes."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

TEMPLATES = {
    "plan-impl-review": '--input "What to build"',
    "fix-until-green": '--input "What is broken"',
    "audit-untrusted": "--repo URL",
}
"""Each name, with the options that it is run with."""


@dataclass(frozen=True)
class Findings:
    """What was detected in the project. A pair is a value, and the file that it was read from."""

    image: tuple[str, str] | None = None
    setup: tuple[str, str] | None = None
    inputs: Sequence[str] = ()
    test: tuple[str, str] | None = None
    packages: Sequence[str] = ()


def render(name: str, profile: str | None, found: Findings) -> str:
    """Return the text of the template `name`. With no `profile`, its segments use the default one."""
    text = Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")
    test = _entry("run", *found.test) if found.test else "run: auto   # or the command that runs your tests\n"
    tests = (
        "- name: tests\n" + indent(f"{test}review: true\nretry: {{from: implement, max: 3}}\n", "  ") + "\n"
    )
    parts = {
        "<setup>": _setup(found) if found.setup or found.test or "# <test>" in text else "",
        "<test>": test,
        "<tests>": tests if found.test else "",
        "profile: NAME": "# profile: NAME\n" if profile is None else _entry("profile", profile),
    }
    marks = "|".join(parts)
    return re.sub(
        rf"^( *)# ({marks})\n", lambda mark: indent(parts[mark[2]], mark[1]), text, flags=re.MULTILINE
    )


def _setup(found: Findings) -> str:
    text = "container:\n" + indent(_entry("image", *found.image), "  ") if found.image else ""
    if found.image and found.packages:
        text += indent(_entry("packages", list(found.packages)), "  ")
    if not found.setup:
        return text + ("setup: none" if found.test else "setup: auto") + "   # or the command that installs\n"
    inputs = _entry("inputs", list(found.inputs)) if found.inputs else ""
    return f"{text}setup:\n" + indent(_entry("run", *found.setup) + inputs, "  ")


def _entry(key: str, value: str | list[str], source: str | None = None) -> str:
    """Return one key as YAML. A repository's text stays text, in the value and in the comment."""
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    def as_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    Dumper.add_representer(str, as_text)
    comment = f"# Detected from {source if source.isprintable() else ascii(source)}.\n" if source else ""
    flow = None if isinstance(value, list) else False
    return comment + yaml.dump(
        {key: value}, Dumper=Dumper, allow_unicode=True, width=sys.maxsize, default_flow_style=flow
    )
