"""A stream that the workers of one region share."""

import inspect
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._command import Command, answer
from ._errors import Unavailable
from ._event import Event
from ._feed import as_list
from ._leases import Leases
from ._worker import Handle, Worker

_MAX_CONCURRENCY = 1024


class Group:
    """Its workers, in any number of processes, must have the same settings and take the same types.

    `work` and `consume` make or change the group, and call handlers in `concurrency` threads, for one subject
    at a time and in order. A call keeps its lease for as long as it runs, up to `timeout` seconds. An event is
    acknowledged only after its call, so it may come again. If a handler raises, the event goes back with a
    delay, and becomes a dead letter after its last delivery.

    Both outlast any outage. On `stop`, Ctrl-C or a refusal, they take no more and finish the calls under way.
    """

    def __init__(self, leases: Leases, settings: Mapping[str, object]) -> None:
        self._leases = leases
        self._settings = settings

    def work(
        self,
        handlers: Mapping[str, Callable[[Command], object]],
        *,
        concurrency: int = 1,
        timeout: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """Answer this region's saga commands by their type: `.done` with what a handler returns, or see `Failed`."""
        if not handlers:
            raise ValueError("a worker needs a handler for at least one type of command")
        _check_handlers(handlers.values())
        selection = {"types": list(handlers), "scope": "home"}
        self._run(selection, lambda event: answer(handlers[event.type], event), concurrency, timeout, stop)

    def consume(
        self,
        handler: Callable[[Event], object],
        *,
        types: Sequence[str] = (),
        home: bool = False,
        concurrency: int = 1,
        timeout: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """Call a handler with each event, or with those of some `types`, or those whose `home` is this region."""

        def handle(event: Event) -> None:
            if inspect.isawaitable(handler(event)):
                raise TypeError("the handler returned an awaitable, so its work is not done; use asyncio.run in it")

        _check_handlers([handler])
        self._run({"types": as_list(types), "scope": "home" if home else "all"}, handle, concurrency, timeout, stop)

    def _run(
        self,
        selection: Mapping[str, object],
        handle: Handle,
        concurrency: int,
        timeout: float | None,
        stop: threading.Event | None,
    ) -> None:
        if not 1 <= concurrency <= _MAX_CONCURRENCY:
            raise ValueError(f"concurrency must be from 1 to {_MAX_CONCURRENCY}")
        if timeout is not None and not timeout > 0:
            raise ValueError("timeout must be more than 0 seconds, or None for no limit")
        stop = stop or threading.Event()
        try:
            lease = self._leases.set_group({**self._settings, **selection}, stop)
        except Unavailable:  # it was stopped during an outage
            return
        Worker(self._leases, handle, concurrency, timeout, lease).run(stop)


def _check_handlers(handlers: Iterable[Any]) -> None:
    """Refuse what would make a dead letter of every event, or acknowledge it with nothing done."""
    lazy = (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    for handler in handlers:
        if not callable(handler) or any(test(handler) for test in lazy):
            raise TypeError(f"{handler!r} cannot be a handler; give a plain function, with no async or yield")
