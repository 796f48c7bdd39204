"""The way in to every call."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Self

from . import _json
from ._errors import Refused
from ._event import Event, encode_event
from ._feed import Feed, as_list
from ._group import Group
from ._keys import Key, decode_key
from ._leases import Leases
from ._publish import DEFAULT_TIMEOUT, Ack, Receipt, publish
from ._publisher import Publisher
from ._retry import Servers
from ._server import Call, Server, path
from ._times import format_duration, format_time
from ._windows import Window, Windows, decode_windows

_COMPUTING_WAIT = 2.0  # how long a region waits for a rule that is reading history


class Client:
    """Talks to one server at a time, out of those that it was given, nearest first. Threads may share it.

    `servers` is a list of URLs, or one text with commas. `ca` is a PEM file with the only CAs to trust, and makes
    a bare host:port mean HTTPS. A call starts new rounds of tries for `retry_for` seconds, and gives up
    on a server that moves no bytes for `silence` seconds beyond the wait that it asked for.
    """

    def __init__(
        self,
        servers: str | Sequence[str],
        *,
        ca: str | os.PathLike[str] | None = None,
        token: str | None = None,
        retry_for: float = 30,
        silence: float = 10,
    ) -> None:
        addresses = servers.split(",") if isinstance(servers, str) else servers
        if not addresses:
            raise ValueError("no server given; name at least one, like http://127.0.0.1:7100")
        if silence <= 0:
            raise ValueError("silence must be more than 0 seconds")
        self._servers = Servers([Server(address, ca, token, silence) for address in addresses], retry_for)

    @classmethod
    def from_env(cls) -> Self:
        """Take REPLICATOR_SERVER, REPLICATOR_CA and REPLICATOR_TOKEN, as the command line does."""
        env = os.environ.get
        return cls(env("REPLICATOR_SERVER") or "127.0.0.1:7100", ca=env("REPLICATOR_CA"), token=env("REPLICATOR_TOKEN"))

    def close(self) -> None:
        """Release idle connections."""
        self._servers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(
        self,
        stream: str,
        events: Event | Iterable[Event],
        *,
        ack: Ack = "local",
        after: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        if_match: str | None = None,
        if_absent: bool = False,
    ) -> Receipt:
        """Store events in one request of at most 32 MiB, all or none. After an error, sending them again is safe.

        `after`, a receipt's cursor, orders them after that publish. If `ack` is not reached within `timeout`, the
        refusal is a 504, and they are stored all the same. `if_match` (a key's etag, or "*") and `if_absent` are
        judged by the region that answers, which refuses with 412.
        """
        conditions = {} if if_match is None else {"If-Match": if_match}
        if if_absent:
            conditions["If-None-Match"] = "*"
        texts = [encode_event(event) for event in ([events] if isinstance(events, Event) else events)]
        return publish(self._servers, stream, texts, ack=ack, after=after, timeout=timeout, conditions=conditions)

    def publisher(self, stream: str, *, ack: Ack = "local", allow_reorder: bool = False) -> Publisher:
        """Start a publisher. After a failover, the new region must hold its earlier events, unless `allow_reorder`."""
        return Publisher(self._servers, stream, ack, allow_reorder)

    def feed(
        self,
        stream: str,
        *,
        cursor: str | None = None,
        consumer: str | None = None,
        settled: bool = False,
        types: Sequence[str] = (),
        shard: tuple[int, int] | None = None,
        home: str | None = None,
    ) -> Feed:
        """Make a reader that starts after `cursor`, or else the `consumer`'s, or else at the oldest retained event.

        `settled` reads in the order that all regions agree on. `shard=(0, 4)` takes one of four parts, by subject.
        `home` names a region: it takes only the events whose home that is, and only from that region's servers.
        """
        return Feed(
            self._servers,
            stream,
            cursor=cursor,
            consumer=consumer,
            settled=settled,
            types=types,
            shard=shard,
            home=home,
        )

    def group(
        self,
        stream: str,
        name: str,
        *,
        region: str,
        settled: bool | None = None,
        from_end: bool = False,
        lease: float | None = None,
        max_deliveries: int | None = None,
        dead_letter: str | None = None,
    ) -> Group:
        """Name a group of `region`, to work in. A setting that is None stays as it is, or has its default.

        A new group begins at the oldest retained event, unless `from_end`. `lease` is how many seconds a dead
        worker's events wait. `dead_letter` is the stream for an event that has failed `max_deliveries` times.
        """
        if not region:
            raise ValueError("a group belongs to one region; name it")
        settings = {
            "order": {True: "settled", False: "live", None: None}[settled],
            "from": "end" if from_end else None,
            "lease": format_duration(lease),
            "max_deliveries": max_deliveries,
            "dead_letter": dead_letter,
        }
        return Group(Leases(self._servers, stream, name, region), settings)

    def key(
        self,
        stream: str,
        key: str,
        *,
        settled: bool = False,
        after: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Key | None:
        """Read a key, or None if it is absent or deleted. `settled` waits until no conflict can overturn it."""
        query = {"settled": "true" if settled else None, "after": after, "timeout": format_duration(timeout)}
        call = Call("GET", path("streams", stream, "keys", key), query, wait=timeout * (settled + bool(after)))
        try:
            return self._servers.do(call, decode_key)
        except Refused as refusal:
            # A 404 with no detail is a proxy's, and says nothing about the key.
            if refusal.status == 404 and refusal.detail:
                return None
            raise

    def keys(self, stream: str, *, prefix: str = "", after: str | None = None) -> Iterator[Key]:
        """Yield a stream's keys in byte order, reading a page at a time."""

        def decode(answer: Any) -> tuple[list[Key], str]:
            return [decode_key(key) for key in answer["keys"]], answer["next"]

        page = None
        while page != "":
            query = {"prefix": prefix, "after": after, "page": page}
            call = Call("GET", path("streams", stream, "keys"), query, wait=DEFAULT_TIMEOUT if after else 0)
            keys, page = self._servers.do(call, decode)
            yield from keys

    def windows(
        self,
        name: str,
        *,
        key: Sequence[str] = (),
        start: datetime | None = None,
        end: datetime | None = None,
        after: str | None = None,
        page: str | None = None,
    ) -> Windows:
        """Read one page of a rule's results: of the keys that begin with `key`, starting from `start` and before `end`."""
        parts = as_list(key)
        query = {
            "key": _json.dumps(parts).decode() if parts else None,
            "from": format_time(start),
            "to": format_time(end),
            "after": after,
            "page": page,
        }
        call = Call("GET", path("windows", name), query, wait=_COMPUTING_WAIT + (DEFAULT_TIMEOUT if after else 0))
        return self._servers.do(call, decode_windows)

    def all_windows(
        self,
        name: str,
        *,
        key: Sequence[str] = (),
        start: datetime | None = None,
        end: datetime | None = None,
        after: str | None = None,
    ) -> Iterator[Window]:
        """Yield the results of every page. Each page shows the region as it is when that page is read."""
        page = None
        while page != "":
            answer = self.windows(name, key=key, start=start, end=end, after=after, page=page)
            yield from answer.results
            page = answer.next
