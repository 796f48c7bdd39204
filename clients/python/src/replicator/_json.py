"""JSON in which no number passes through a float."""

import json
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

_MAX_DEPTH = 128
_plain = json.JSONEncoder(ensure_ascii=False).encode


def dumps(value: object) -> bytes:
    """Write a Decimal as a number with all its digits, and refuse a float."""
    # Half of a surrogate pair has no UTF-8, so it is written as JSON's escape.
    return _text(value, 0).encode(errors="backslashreplace")


def loads(text: bytes) -> Any:
    """Read a number as an int, or with a fraction or an exponent as a Decimal."""
    return json.loads(text, parse_float=_decimal, parse_int=_integer)


def _text(value: object, depth: int) -> str:
    if depth > _MAX_DEPTH:
        raise ValueError(f"the data is over {_MAX_DEPTH} levels deep, or contains itself")
    if value is None or isinstance(value, str | int):
        return _plain(value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"JSON has no number for {value!r}")
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_name(name)}:{_text(item, depth + 1)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(_text(item, depth + 1) for item in value) + "]"
    if isinstance(value, float):
        raise TypeError(f"{value!r} is a float, which is not exact; give Decimal('{value!r}')")
    raise TypeError(f"JSON has no {type(value).__name__}; give a dict, list, str, int, Decimal, bool or None")


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a field's name must be a str, and {name!r} is not")
    return _plain(name)


# A region stores numbers of any size, and one such event must not stop every reader of its stream.
def _decimal(text: str) -> Decimal | str:
    try:
        return Decimal(text)
    except InvalidOperation:  # an exponent of over 18 digits
        return text


def _integer(text: str) -> int | Decimal:
    try:
        return int(text)
    except ValueError:  # over sys.get_int_max_str_digits()
        return Decimal(text)
