"""The results of a window rule."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from ._times import parse_time

# `latest` can give any text, and "007" must stay as it is.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


@dataclass(frozen=True, slots=True)
class Window:
    """The aggregates of one key, from `start` up to but not including `end`.

    `state` is open, closed (a late event can still revise it) or sealed. `settled` is false while `values`
    include unsettled events, and the regions in `missing` are away and may have more. A `frozen` result
    is of an earlier version of the rule.
    """

    key: list[str]
    start: datetime
    end: datetime
    values: dict[str, Decimal | str | None]
    state: str
    settled: bool
    revision: int
    frozen: bool
    missing: list[str]


@dataclass(frozen=True, slots=True)
class Windows:
    """One page of results, by key and then start. `next` is the `page` that follows, or empty on the last.

    `left_out` counts the events that the rule rejected or found late. `unread` lists the paths that
    its aggregates missed while an event had that field in another spelling.
    """

    results: list[Window]
    next: str
    watermark: datetime | None
    held_by: list[str]
    waiting_for: list[str]
    left_out: dict[str, int]
    unread: list[str]


def decode_windows(answer: Any) -> Windows:
    return Windows(
        results=[_decode_window(result) for result in answer["results"]],
        next=answer["next"],
        watermark=parse_time(answer["watermark"]) if answer["watermark"] else None,
        held_by=answer["held_by"],
        waiting_for=answer["waiting_for"],
        left_out=answer.get("left_out", {}),
        unread=answer.get("unread", []),
    )


def _decode_window(result: Any) -> Window:
    return Window(
        key=result["key"],
        start=parse_time(result["start"]),
        end=parse_time(result["end"]),
        values={name: Decimal(v) if v and _NUMBER.fullmatch(v) else v for name, v in result["values"].items()},
        state=result["state"],
        settled=result["settled"],
        revision=result["revision"],
        frozen=result.get("frozen", False),
        missing=result.get("missing", []),
    )
