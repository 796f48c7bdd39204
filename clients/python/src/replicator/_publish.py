"""One request that stores events."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._retry import Servers
from ._server import Call, path
from ._times import format_duration

Ack = Literal["local", "remote", "all"]

DEFAULT_TIMEOUT = 10.0
MAX_BATCH_EVENTS = 1000
MAX_BATCH_BYTES = 4 << 20


@dataclass(frozen=True, slots=True)
class Receipt:
    """The answer to a publish.

    `duplicates` were stored already, perhaps by an earlier try of the same call. Of those, `differing` have
    another type, subject, time or data than the stored event, `first_differing` says how, and `uncompared`
    may differ. Pass `cursor` as `after`, in any region, to wait for this publish.
    """

    accepted: int = 0
    duplicates: int = 0
    differing: int = 0
    first_differing: Mapping[str, Any] | None = None
    uncompared: int = 0
    cursor: str = ""

    def __add__(self, later: "Receipt") -> "Receipt":
        return Receipt(
            self.accepted + later.accepted,
            self.duplicates + later.duplicates,
            self.differing + later.differing,
            self.first_differing or later.first_differing,
            self.uncompared + later.uncompared,
            later.cursor,
        )


def publish(
    servers: Servers,
    stream: str,
    events: Sequence[bytes],
    *,
    ack: Ack = "local",
    after: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    conditions: Mapping[str, str] | None = None,
    until: threading.Event | None = None,
) -> Receipt:
    def decode(answer: Any) -> Receipt:
        if answer["accepted"] + answer["duplicates"] != len(events):
            raise ValueError("the receipt is for other events")
        return Receipt(
            answer["accepted"],
            answer["duplicates"],
            answer.get("differing", 0),
            answer.get("first_differing"),
            answer.get("uncompared", 0),
            answer["cursor"],
        )

    query = {"ack": ack, "after": after, "timeout": format_duration(timeout)}
    wait = timeout if after or ack != "local" else 0
    body = b"[" + b",".join(events) + b"]"
    return servers.do(
        Call("POST", path("streams", stream, "events"), query, body, conditions or {}, wait), decode, until
    )
