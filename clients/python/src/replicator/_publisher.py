"""Batches of events, sent in order."""

import threading
from collections.abc import Callable
from typing import Self

from ._errors import Error
from ._event import Event, encode_event
from ._publish import MAX_BATCH_BYTES, MAX_BATCH_EVENTS, Ack, Receipt, publish
from ._retry import Servers


class Publisher:
    """Sends events to one stream in the order in which they were added. Threads may share it.

    One request is in flight, and what is added meanwhile forms the next, so no timer delays a lone event.
    The first request that fails for good stops it, so that nothing overtakes a lost event, and every
    later call raises that error. Close it, or use it in `with`: what is queued at exit is lost.
    """

    def __init__(self, servers: Servers, stream: str, ack: Ack, allow_reorder: bool) -> None:
        self._changed = threading.Condition()
        self._queue: list[bytes] = []
        self._bytes = 0
        self._added = 0
        self._total = Receipt()
        self._closed = False
        self._error: Exception | None = None
        threading.Thread(target=self._run, args=(servers, stream, ack, allow_reorder), daemon=True).start()

    @property
    def total(self) -> Receipt:
        """The sum of the receipts. Even after an error, the first `accepted + duplicates` events are durable."""
        return self._total

    def add(self, event: Event) -> None:
        """Queue an event, and wait while the queue is full. It is durable once `flush` or `close` returns."""
        text = encode_event(event)
        with self._changed:
            self._wait_for(lambda: len(self._queue) < MAX_BATCH_EVENTS and self._bytes + len(text) <= MAX_BATCH_BYTES)
            if self._closed:
                raise Error("the publisher is closed")
            self._queue.append(text)
            self._bytes += len(text)
            self._added += 1
            self._changed.notify_all()

    def flush(self) -> Receipt:
        """Wait until all events added so far are acknowledged, and return the total."""
        with self._changed:
            added = self._added
            self._wait_for(lambda: self._total.accepted + self._total.duplicates >= added)
            return self._total

    def close(self) -> Receipt:
        """Flush, and take no more events."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        return self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait_for(self, ready: Callable[[], bool]) -> None:
        self._changed.wait_for(lambda: self._error or ready())
        if self._error:
            raise self._error

    def _run(self, servers: Servers, stream: str, ack: Ack, allow_reorder: bool) -> None:
        try:
            while batch := self._take():
                receipt = publish(servers, stream, batch, ack=ack, after=None if allow_reorder else self._total.cursor)
                with self._changed:
                    self._total += receipt
                    self._changed.notify_all()
        except Exception as error:  # noqa: BLE001 - the callers raise it
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _take(self) -> list[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            batch, self._queue, self._bytes = self._queue, [], 0
            self._changed.notify_all()
            return batch
