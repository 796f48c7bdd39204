"""What a call raises."""

from collections.abc import Sequence


class Error(Exception):
    """A call did not succeed."""


class Refused(Error):
    """A server's refusal. `detail` gives the cause and the fix, and is empty if a proxy answered."""

    def __init__(self, server: str, status: int, detail: str, retry_after: float = 0) -> None:
        super().__init__(server, status, detail, retry_after)
        self.server = server
        self.status = status
        self.detail = detail
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.server} answered {self.status} {self.detail}".rstrip()


class Unavailable(Error):
    """No server answered in time. A write may or may not be stored, and is safe to send again."""

    def __init__(self, failures: Sequence[Error]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        return "; ".join(map(str, self.failures))


class Untrusted(Error):
    """A TLS handshake failed in a way that no retry mends."""
