"""The loop that takes a group's events, keeps their leases running, and settles them."""

import contextlib
import math
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from queue import SimpleQueue

from ._errors import Refused, Unavailable
from ._event import Event, encode_event
from ._feed import MIN_EMPTY_POLL
from ._leases import Delivery, Leases
from ._publish import MAX_BATCH_BYTES
from ._retry import log

# A Handle does an event's work, and returns the answer to publish, if any.
Handle = Callable[[Event], Event | None]

_FIRST_REDELIVERY = 0.25
_MAX_REDELIVERY = 30.0
# This bounds how late a time-out is noticed, and suits a lease that another worker has shortened.
_MAX_EXTEND_EVERY = 1.0
_CHECK_STOP_EVERY = 0.1


@dataclass(slots=True)
class _Task:
    """A delivery, and what has come of it. The deadline is that of its call, for as long as that runs."""

    delivery: Delivery
    deadline: float
    answer: bytes = b""
    failure: str = ""


class Worker:
    """Takes only the events that it can begin at once, so a crash uses up a delivery of no others.

    One thread receives, `concurrency` call the handler, one settles all that has returned meanwhile,
    and one extends. They are daemons, so that a call which hangs does not keep the process alive.
    """

    def __init__(self, leases: Leases, handle: Handle, concurrency: int, timeout: float | None, lease: float) -> None:
        self._leases = leases
        self._handle = handle
        self._concurrency = concurrency
        self._timeout = timeout or math.inf
        self._lease = lease
        self._extend_every = min(lease / 3, _MAX_EXTEND_EVERY)
        self._stopping = threading.Event()
        self._ended = threading.Event()
        self._received: SimpleQueue[_Task | None] = SimpleQueue()
        self._changed = threading.Condition()
        self._free = concurrency
        self._held: dict[str, _Task] = {}
        self._returned: list[_Task] = []
        self._error: BaseException | None = None

    def run(self, stop: threading.Event) -> None:
        for loop in [self._call] * self._concurrency + [self._settle, self._extend]:
            threading.Thread(target=loop, daemon=True).start()
        receiver = threading.Thread(target=self._receive, args=(stop,), daemon=True)
        receiver.start()
        try:
            # A signal's handler that sets `stop` could deadlock with this thread if that waited on it.
            while not stop.is_set() and not self._stopping.is_set():
                time.sleep(_CHECK_STOP_EVERY)
        finally:
            self._finish(receiver)
        if self._error:
            raise self._error

    def _finish(self, receiver: threading.Thread) -> None:
        try:
            self._announce(self._stopping)
            receiver.join()
            with self._changed:
                self._changed.wait_for(lambda: not self._held)
        finally:
            self._announce(self._ended)
            for _ in range(self._concurrency):
                self._received.put(None)

    def _announce(self, flag: threading.Event) -> None:
        with self._changed:
            flag.set()
            self._changed.notify_all()

    @contextlib.contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:  # only once it is stopping
            log.warning("stopping with no server, so any events in hand will go out again: %s", error)
        except BaseException as error:  # noqa: BLE001 - run raises it
            self._error = self._error or error
            self._announce(self._stopping)

    def _receive(self, stop: threading.Event) -> None:
        with self._stopping_on_error():
            while (room := self._await_room()) and not stop.is_set():
                began = time.monotonic()
                deliveries = self._leases.receive(room, self._stopping)
                with self._changed:
                    for delivery in deliveries:
                        task = self._held[delivery.receipt] = _Task(delivery, time.monotonic() + self._timeout)
                        self._free -= 1
                        self._received.put(task)
                if not deliveries:
                    self._stopping.wait(began + MIN_EMPTY_POLL - time.monotonic())
                elif deliveries[0].alone:
                    self._await_settled(deliveries[0])

    def _await_settled(self, delivery: Delivery) -> None:
        """The next event may be the one that kills its worker, and this one would share its fate."""
        with self._changed:
            self._changed.wait_for(lambda: delivery.receipt not in self._held or self._stopping.is_set(), self._lease)

    def _await_room(self) -> int:
        with self._changed:
            self._changed.wait_for(lambda: self._free > 0 or self._stopping.is_set())
            return 0 if self._stopping.is_set() else self._free

    def _call(self) -> None:
        while task := self._received.get():
            with self._stopping_on_error():
                try:
                    answer = self._handle(task.delivery.event)
                    task.answer = encode_event(answer) if answer else b""
                except BaseException as error:
                    task.failure = _describe(error)
                    if not isinstance(error, Exception):  # such as sys.exit()
                        raise
                    log.warning("the handler of %s failed", _name(task), exc_info=True)
            with self._changed:
                task.deadline = math.inf
                self._returned.append(task)
                self._changed.notify_all()

    def _settle(self) -> None:
        while tasks := self._await_returned():
            with self._stopping_on_error():
                self._publish([task for task in tasks if task.answer])
                self._leases.ack([task.delivery.receipt for task in tasks if not task.failure], self._stopping)
                for task in tasks:
                    if task.failure:
                        self._give_back(task, task.failure)
            self._release(tasks, slots=len(tasks))

    def _await_returned(self) -> list[_Task]:
        with self._changed:
            self._changed.wait_for(lambda: self._returned or self._ended.is_set())
            tasks, self._returned = self._returned, []
            return tasks

    def _publish(self, tasks: Sequence[_Task]) -> None:
        """Halve a batch that is too large, or has an answer that the region can never take, as for its schema."""
        if not tasks:
            return
        if sum(len(task.answer) for task in tasks) <= MAX_BATCH_BYTES:
            try:
                return self._leases.publish([task.answer for task in tasks], self._stopping)
            except Refused as refusal:
                if refusal.status not in (400, 413):
                    raise
                if len(tasks) == 1:
                    tasks[0].failure = f"its answer was refused: {refusal}"
                    log.warning("the answer to %s was refused: %s", _name(tasks[0]), refusal)
                    return
        self._publish(tasks[: len(tasks) // 2])
        self._publish(tasks[len(tasks) // 2 :])

    def _extend(self) -> None:
        while not self._ended.wait(self._extend_every):
            with self._changed:
                receipts = list(self._held)
                overdue = [task for task in self._held.values() if task.deadline < time.monotonic()]
            with self._stopping_on_error():
                self._leases.extend(receipts, self._stopping)
                for task in overdue:
                    log.warning("the handler of %s has timed out, and keeps its thread until it returns", _name(task))
                    self._give_back(task, f"its handler took over {self._timeout} s")
            self._release(overdue, slots=0)

    def _give_back(self, task: _Task, reason: str) -> None:
        doublings = min(task.delivery.attempt - 1, 16)
        delay = min(_FIRST_REDELIVERY * 2**doublings, _MAX_REDELIVERY)
        self._leases.nack(task.delivery.receipt, delay, reason, self._stopping)

    def _release(self, tasks: Sequence[_Task], slots: int) -> None:
        with self._changed:
            for task in tasks:
                self._held.pop(task.delivery.receipt, None)
            self._free += slots
            self._changed.notify_all()


def _name(task: _Task) -> str:
    event = task.delivery.event
    return f"{event.type!r} {event.id!r} for {event.subject!r} (delivery {task.delivery.attempt})"


def _describe(error: BaseException) -> str:
    """Unlike str(), this is never empty and never raises."""
    return "".join(traceback.format_exception_only(error)).strip()
