"""CloudEvents."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from . import _json
from ._times import format_time, parse_time

_MAX_EVENT_BYTES = 1 << 20
_FIELDS = ("specversion", "id", "source", "type", "subject", "time", "data")


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    """A CloudEvent.

    Its `id` makes it count once. The default is a random UUID that is chosen here, so every try sends
    the same one. Derive it from your own data if your program may make the event again after a restart.
    `attributes` holds the others, such as `causationid`, `data_base64`, and for a reader `originregion`.
    """

    source: str
    type: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    subject: str | None = None
    time: datetime | None = None
    data: Any = None
    attributes: Mapping[str, str | int | bool] = field(default_factory=dict)


def encode_event(event: Event) -> bytes:
    if clash := event.attributes.keys() & _FIELDS:
        raise ValueError(f"{min(clash)!r} cannot be in an event's attributes; set the field of that name")
    values = ("1.0", event.id, event.source, event.type, event.subject, format_time(event.time), event.data)
    fields = {name: value for name, value in zip(_FIELDS, values, strict=True) if value is not None}
    text = _json.dumps({**fields, **event.attributes})
    if len(text) > _MAX_EVENT_BYTES:
        raise ValueError(f"the event {event.id!r} has {len(text)} bytes; the limit is 1 MiB")
    return text


def decode_event(fields: Mapping[str, Any]) -> Event:
    return Event(
        id=fields["id"],
        source=fields["source"],
        type=fields["type"],
        subject=fields.get("subject"),
        time=parse_time(fields["time"]) if fields.get("time") else None,
        data=fields.get("data"),
        attributes={name: value for name, value in fields.items() if name not in _FIELDS and value is not None},
    )
