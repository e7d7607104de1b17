"""Parse the files that configure a project. Each parser raises `Unreadable` and nothing else."""

import configparser
import json
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

import yaml

Table = dict[str, Any]
_MAX_DEPTH = 60
_MAX_VALUES = 2_000_000


class Unreadable(Exception):
    """A file is not in the format that its name promises."""


def parse_json(text: str) -> Table:
    return _parse(json.loads, text)


def parse_toml(text: str) -> Table:
    return _parse(tomllib.loads, text)


def parse_yaml(text: str) -> Table:
    """Every scalar is a string. The documents of a stream after the first go under their numbers."""

    def load(text: str) -> object:
        first, *others = list(yaml.load_all(text, yaml.BaseLoader)) or [{}]
        return first | {str(number): other for number, other in enumerate(others)}

    return _parse(load, text)


def parse_ini(text: str) -> Table:
    def load(text: str) -> object:
        parser = configparser.ConfigParser(interpolation=None, default_section="\0")
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}

    return _parse(load, text)


def _parse(load: Callable[[str], object], text: str) -> Table:
    try:
        document = load(text)
    except (
        ValueError,
        TypeError,
        AttributeError,
        RecursionError,
        yaml.YAMLError,
        configparser.Error,
    ) as error:
        raise Unreadable from error
    if not isinstance(document, dict):
        raise Unreadable
    # YAML's aliases let a short file stand for a huge one, and our readers recurse.
    for count, (keys, _) in enumerate(_walk(document, ())):
        if count > _MAX_VALUES or len(keys) > _MAX_DEPTH:
            raise Unreadable
    return document


def parse_or_empty(parse: Callable[[str], Table], text: str | None) -> Table:
    try:
        return parse(text or "")
    except Unreadable:
        return {}


def table(value: object, *keys: str) -> Table:
    """Return the table under these keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _walk(value: object, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    yield keys, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _walk(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from _walk(item, (*keys, ""))


def keyed_strings(value: object) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield every string in a value, with the keys that lead to it. A list adds an empty key."""
    return ((keys, item) for keys, item in _walk(value, ()) if isinstance(item, str))


def strings(value: object) -> list[str]:
    return [item for _, item in keyed_strings(value)]
