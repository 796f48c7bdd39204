"""Reading a stream, with a cursor or a consumer."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from . import _json
from ._errors import Unavailable
from ._event import Event, decode_event
from ._publish import DEFAULT_TIMEOUT
from ._retry import Servers
from ._server import Call, path
from ._times import format_duration

# A poll cannot be interrupted, so its length bounds how long a loop takes to stop.
POLL_WAIT = 1.0
# This keeps a loop from spinning on a server that answers without waiting.
MIN_EMPTY_POLL = 0.05
_MAX_CONSUMER_TYPES = 4 << 10


@dataclass(frozen=True, slots=True)
class Page:
    """A run of events, and the cursor that follows them. A cursor is valid in every region."""

    events: list[Event]
    cursor: str


class Feed:
    """A reader's place in a stream, which each read moves. It is for one thread."""

    def __init__(
        self,
        servers: Servers,
        stream: str,
        *,
        cursor: str | None,
        consumer: str | None,
        settled: bool,
        types: Sequence[str],
        shard: tuple[int, int] | None,
        home: str | None,
    ) -> None:
        self.cursor = cursor
        self._servers = servers
        self._stream = stream
        self._consumer = consumer
        self._query = {"order": "settled" if settled else None, "region": home}
        self._filter = {
            "types": ",".join(as_list(types)),
            "shard": f"{shard[0]}/{shard[1]}" if shard else None,
            "scope": "home" if home else None,
        }

    def read(self, *, limit: int | None = None, wait: float = 0, after: str | None = None) -> Page:
        """Return the next page, waiting `wait` seconds for an event. Only an empty page means the end."""
        return self._read(limit, wait, after, None)

    def follow(self, *, limit: int | None = None, stop: threading.Event | None = None) -> Iterator[Page]:
        """Yield pages as events arrive, never an empty one, through any outage, until `stop` is set."""
        stop = stop or threading.Event()
        while not stop.is_set():
            began = time.monotonic()
            try:
                page = self._read(limit, POLL_WAIT, None, stop)
            except Unavailable:
                return
            if page.events:
                yield page
            else:
                stop.wait(began + MIN_EMPTY_POLL - time.monotonic())

    def commit(self, page: Page) -> None:
        """Store a page's cursor as the consumer's, in every region. Call it once the page is handled."""
        query = dict(self._filter)
        if len((query["types"] or "").encode()) > _MAX_CONSUMER_TYPES:
            # A read may name more types than a consumer stores. Events of every type then count as waiting.
            del query["types"]
        body = _json.dumps({"cursor": page.cursor})
        self._servers.do(Call("PUT", self._consumer_path(), query, body), lambda answer: answer["cursor"])

    def delete_consumer(self) -> None:
        """Forget the consumer in every region."""
        self._servers.do(Call("DELETE", self._consumer_path()), dict)

    def _consumer_path(self) -> str:
        if not self._consumer:
            raise ValueError("the feed has no consumer; give `consumer`, the name under which its cursor is stored")
        return path("streams", self._stream, "consumers", self._consumer)

    def _read(self, limit: int | None, wait: float, after: str | None, until: threading.Event | None) -> Page:
        start = {"cursor": self.cursor} if self.cursor else {"consumer": self._consumer}
        query = {**self._query, **self._filter, **start, "limit": limit, "wait": format_duration(wait), "after": after}
        call = Call(
            "GET", path("streams", self._stream, "events"), query, wait=wait + (DEFAULT_TIMEOUT if after else 0)
        )
        page = self._servers.do(call, _decode_page, until)
        self.cursor = page.cursor
        return page


def as_list(texts: str | Sequence[str]) -> list[str]:
    """Take a lone str as one item, and not as its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def _decode_page(answer: Any) -> Page:
    return Page([decode_event(event) for event in answer["events"]], answer["cursor"])
