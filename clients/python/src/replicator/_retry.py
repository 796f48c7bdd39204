"""Retries, and failover between servers."""

import logging
import random
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from . import _json
from ._errors import Error, Refused, Unavailable, Untrusted
from ._server import Call, Server

T = TypeVar("T")

log = logging.getLogger("replicator")

_FIRST_BACKOFF = 0.05
_MAX_BACKOFF = 2.0


class Servers:
    """Stays with one server until it fails, then tries the others in turn."""

    def __init__(self, servers: Sequence[Server], retry_for: float) -> None:
        self._servers = servers
        self._retry_for = retry_for
        self._current = 0

    def do(self, call: Call, decode: Callable[[Any], T], until: threading.Event | None = None) -> T:
        """Return the decoded answer. With `until`, retries go on until that is set, however long it takes."""
        give_up = time.monotonic() + self._retry_for
        count, first = len(self._servers), self._current
        failures: dict[int, Error] = {}
        not_before = [0.0] * count
        backoff = _FIRST_BACKOFF
        while True:
            for i in ((first + n) % count for n in range(count)):
                if time.monotonic() < not_before[i]:
                    continue
                try:
                    answer = _decoded(self._servers[i], call, decode)
                except Error as error:
                    if _is_final(error, call):
                        raise
                    log.info("%s %s: %s", call.method, call.path, error)
                    failures[i] = error
                    not_before[i] = time.monotonic() + (error.retry_after if isinstance(error, Refused) else 0)
                else:
                    self._current = i
                    return answer
            errors = list(failures.values())
            if all(_is_wrong_server(error) for error in errors):
                raise errors[0]
            pause = max(random.uniform(backoff / 2, backoff), min(not_before) - time.monotonic())
            backoff = min(2 * backoff, _MAX_BACKOFF)
            if until is not None:
                if until.wait(pause):
                    raise Unavailable(errors)
            elif timed_out := next(filter(_timed_out, errors), None):
                raise timed_out
            elif time.monotonic() + pause > give_up:
                raise Unavailable(errors)
            else:
                time.sleep(pause)

    def close(self) -> None:
        for server in self._servers:
            server.close()


def _decoded(server: Server, call: Call, decode: Callable[[Any], T]) -> T:
    """Count an answer only if it is complete, so that a stray server's 200 never passes for an acknowledgement."""
    body = server.attempt(call)
    try:
        return decode(_json.loads(body))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Error(f"{server.url} gave an answer that is not a region's; check the address") from error


def _is_final(error: Error, call: Call) -> bool:
    if not isinstance(error, Refused):
        return False
    if _timed_out(error):
        # Another region may already hold what `after` names, but none can make an absent member acknowledge.
        return not call.query.get("after")
    return error.status < 500 and error.status not in (408, 421, 429)


def _timed_out(error: Error) -> bool:
    """Say whether a wait that the call asked for ran out in the region itself, and not in a proxy."""
    return isinstance(error, Refused) and error.status == 504 and error.detail != ""


def _is_wrong_server(error: Error) -> bool:
    return isinstance(error, Untrusted) or (isinstance(error, Refused) and error.status == 421)
