"""The requests of a group's worker. Each is tried again until `until` is set."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _json
from ._event import Event, decode_event
from ._feed import POLL_WAIT
from ._publish import DEFAULT_TIMEOUT, publish
from ._retry import Servers
from ._server import Call, path
from ._times import format_duration, parse_duration

_MAX_REASON = 1000


@dataclass(frozen=True, slots=True)
class Delivery:
    """An event that comes `alone` may be what kills its workers."""

    receipt: str
    attempt: int
    alone: bool
    event: Event


@dataclass(frozen=True, slots=True)
class Leases:
    """A lease that has ended is passed over: its event goes out again, and a handler expects that."""

    servers: Servers
    stream: str
    group: str
    region: str

    def set_group(self, settings: Mapping[str, object], until: threading.Event) -> float:
        """Make or change the group, and return the seconds of its lease."""
        body = _json.dumps({name: value for name, value in settings.items() if value is not None})
        call = Call("PUT", self._path(), {"region": self.region}, body, wait=DEFAULT_TIMEOUT)
        return self.servers.do(call, lambda group: parse_duration(group["lease"]), until)

    def receive(self, limit: int, until: threading.Event) -> list[Delivery]:
        wait = format_duration(POLL_WAIT)
        call = Call(
            "POST", self._path("receive"), {"region": self.region, "limit": limit, "wait": wait}, wait=POLL_WAIT
        )
        return self.servers.do(call, _decode_deliveries, until)

    def publish(self, answers: Sequence[bytes], until: threading.Event) -> None:
        publish(self.servers, self.stream, answers, until=until)

    def ack(self, receipts: Sequence[str], until: threading.Event) -> None:
        self._tell("ack", receipts, until)

    def extend(self, receipts: Sequence[str], until: threading.Event) -> None:
        self._tell("extend", receipts, until)

    def nack(self, receipt: str, delay: float, reason: str, until: threading.Event) -> None:
        self._tell("nack", [receipt], until, delay=format_duration(delay), reason=reason[:_MAX_REASON])

    def _tell(self, action: str, receipts: Sequence[str], until: threading.Event, **fields: object) -> None:
        if receipts:
            body = _json.dumps({"receipts": receipts, **fields})
            call = Call("POST", self._path(action), {"region": self.region}, body)
            self.servers.do(call, lambda answer: answer["expired"], until)

    def _path(self, *action: str) -> str:
        return path("streams", self.stream, "groups", self.group, *action)


def _decode_deliveries(answer: Any) -> list[Delivery]:
    return [
        Delivery(d["receipt"], d["attempt"], d.get("alone", False), decode_event(d["event"]))
        for d in answer["deliveries"]
    ]
