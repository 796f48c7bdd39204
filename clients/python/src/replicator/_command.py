"""A saga's commands, and their answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ._event import Event


class Failed(Exception):
    """Raise it to say that a command had no effect, so that its step is not compensated.

    With `retry=False`, as for a declined card, the saga does not use the step's retries.
    When you cannot tell whether it had an effect, raise anything else.
    """

    def __init__(self, reason: str, *, retry: bool = True) -> None:
        super().__init__(reason)
        self.retry = retry


@dataclass(frozen=True, slots=True)
class Command:
    """A saga's request that a step be done or undone, for the instance `subject`.

    Be idempotent by `key`, which is the same for every attempt. `command_key` is the command's key, in its
    compensation too, so that one which comes first can leave a tombstone. `start` is the data of the event that
    started the instance, `results` that of each success so far, and `current` the key's value in a claimed step.
    """

    id: str
    type: str
    saga: str
    subject: str
    step: str
    attempt: int
    key: str
    command_key: str
    start: Any
    results: Mapping[str, Any]
    current: Any


def answer(handler: Callable[[Command], object], event: Event) -> Event:
    """Call a command's handler.

    The answer's identity follows from the command and the outcome, as in the Go client, so a repeat
    is a duplicate and a contradiction shows in the timeline.
    """
    command = _decode(event)
    try:
        outcome, data = ".done", handler(command)
    except Failed as failure:
        outcome, data = ".failed", {"error": str(failure)} | ({} if failure.retry else {"retry": False})
    return Event(
        id=event.id + outcome,
        source="replicator/workers",
        type=event.type + outcome,
        subject=event.subject,
        data=data,
        attributes={"causationid": event.id},
    )


def _decode(event: Event) -> Command:
    data = event.data
    if not isinstance(data, dict) or not data.keys() >= {"saga", "step", "attempt", "key"}:
        raise ValueError(f"the event {event.id!r} has the type {event.type!r}, but no saga sent it")
    return Command(
        id=event.id,
        type=event.type,
        saga=data["saga"],
        subject=event.subject or "",
        step=data["step"],
        attempt=data["attempt"],
        key=data["key"],
        command_key=data.get("command_key") or data["key"],
        start=data.get("start"),
        results=data.get("results") or {},
        current=data.get("current"),
    )
