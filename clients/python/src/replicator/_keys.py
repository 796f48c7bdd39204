"""The keys of a keyed stream."""

from dataclasses import dataclass
from typing import Any

from ._event import Event, decode_event


@dataclass(frozen=True, slots=True)
class Key:
    """The state of one key.

    `value` is the winning data, the merged fields, or the latest of an open conflict's `siblings`. Once it
    has `settled`, no conflict can overturn it, unless a region is `missing`. `etag` is the same in every region.
    """

    key: str
    value: Any
    event: Event
    settled: bool
    siblings: list[Event]
    etag: str
    missing: list[str]


def decode_key(answer: Any) -> Key:
    return Key(
        key=answer["key"],
        value=answer["value"],
        event=decode_event(answer["event"]),
        settled=answer["settled"],
        siblings=[decode_event(event) for event in answer["siblings"]],
        etag=answer["etag"],
        missing=answer.get("missing", []),
    )
