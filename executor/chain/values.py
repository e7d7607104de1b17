"""The kinds of value in a chain file. Each arrives as text, and the key that holds it decides its type."""

import re
import shlex
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, GetCoreSchemaHandler, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from containers.gateway.allow_hosts import HostRule, parse_host_rule

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_TIME = rf"({_NUMBER}) ?(ms|s|m|h|d) ?"
_SIZE = rf"({_NUMBER}) ?(?:([kmgtKMGT])i?[bB]?|[bB])"
_LONGEST = 7 * _SECONDS["d"]
_LEAST_MEMORY = 6 << 20  # the engine refuses less


def parse_time(text: str) -> float:
    if not re.fullmatch(f"(?:{_TIME})+", text):
        raise ValueError("must be a time with a unit, such as 90s, 30m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_TIME, text))


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not 0 < (seconds := parse_time(value)) <= _LONGEST:
        raise ValueError("must be more than 0s and at most 7d")
    return seconds


def parse_size(text: str) -> int:
    if not (match := re.fullmatch(_SIZE, text)):
        raise ValueError("must be a size with a unit, such as 512m or 4g")
    return int(float(match[1]) * 1024 ** "bkmgt".index((match[2] or "b").lower()))


def _bytes(value: object) -> object:
    if not isinstance(value, str):
        return value
    if (size := parse_size(value)) < _LEAST_MEMORY:
        raise ValueError("must be at least 6m")
    return size


def _text(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be blank")
    return value


def _line(value: str) -> str:
    line = _text(value).strip()
    if re.search(r"[\x00-\x1f\x7f]", line):
        raise ValueError(
            "must be one line with no control characters. "
            "Between double quotes a backslash starts an escape, so use single quotes"
        )
    return line


def _words(value: object) -> object:
    try:
        return shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("has a quote that is not closed") from None


Words = Annotated[tuple[str, ...], BeforeValidator(_words, json_schema_input_type=str | list[str])]
Text = Annotated[str, AfterValidator(_text)]
Line = Annotated[str, AfterValidator(_line)]
Count = Annotated[int, Field(gt=0, le=1_000_000_000)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Seconds = Annotated[
    float, BeforeValidator(_seconds), WithJsonSchema({"type": "string", "pattern": f"^(?:{_TIME})+$"})
]
Bytes = Annotated[int, BeforeValidator(_bytes), WithJsonSchema({"type": "string", "pattern": f"^{_SIZE}$"})]
Variables = Annotated[
    dict[str, str],
    WithJsonSchema({"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}}),
]


class HostEntry(str):
    """An entry of `allow_hosts`. It stays as it was written, for the plan and the record."""

    @cached_property
    def rule(self) -> HostRule:
        """The parsed entry. Raises ValueError if it is no host, which loading the chain reports."""
        return parse_host_rule(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls, handler.generate_schema(Line))
