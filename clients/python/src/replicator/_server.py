"""One attempt at one server, over connections that are kept open."""

import contextlib
import io
import os
import re
import ssl
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import quote, urlencode, urlsplit

from . import _json
from ._errors import Error, Refused, Untrusted

_MAX_ANSWER_BYTES = 256 << 20
_MAX_REFUSAL_BYTES = 64 << 10
_MAX_IDLE_CONNECTIONS = 32
_SHORTEST_SECRET = 8  # a shorter token would match ordinary words


@dataclass(frozen=True, slots=True)
class Call:
    """A request that may be sent any number of times. The server may take `wait` seconds before it answers."""

    method: str
    path: str
    query: Mapping[str, str | int | None] = field(default_factory=dict)
    body: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    wait: float = 0


def path(*parts: str) -> str:
    """Escape each part. Dots are escaped too, or a proxy would resolve "." and ".."."""
    return "/v1/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in parts)


class Server:
    """One address. It follows no redirect, so the token goes nowhere else."""

    def __init__(self, address: str, ca: str | os.PathLike[str] | None, token: str | None, silence: float) -> None:
        self.url = _base_url(address, "https://" if ca else "http://")
        self._parts = urlsplit(self.url)
        self._ca = ca or None
        self._token = _clean_token(token or "")
        self._silence = silence
        self._idle: deque[HTTPConnection] = deque()
        self._pid = os.getpid()
        if ca:
            self._trust()

    def attempt(self, call: Call) -> bytes:
        """Return the body of a successful answer."""
        try:
            kept = self._take_idle()
            if kept:
                # The server may have closed it meanwhile, which is no reason to fail over.
                with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                    return self._exchange(kept, call)
            return self._exchange(self._connection(), call)
        except ssl.SSLCertVerificationError as error:
            cure = "give the CA that signed it, and use a host that it names"
            raise Untrusted(f"the certificate of {self.url} is not trusted ({error.verify_message}); {cure}") from error
        except (OSError, HTTPException) as error:
            if isinstance(error, ssl.SSLError) and error.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                raise Untrusted(f"{self.url} does not speak TLS; write http:// if the region has none") from error
            raise Error(f"no answer from {self.url}: {self._redact(str(error)):.200}") from error

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _take_idle(self) -> HTTPConnection | None:
        if self._pid != os.getpid():
            # After a fork, the parent would read this process's answers from a shared socket.
            self._pid = os.getpid()
            self.close()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connection(self) -> HTTPConnection:
        if self._parts.scheme == "http":
            return HTTPConnection(self._parts.netloc, timeout=self._silence)
        return HTTPSConnection(self._parts.netloc, timeout=self._silence, context=self._trust())

    def _trust(self) -> ssl.SSLContext:
        """Read the CA for each connection, so that a running program takes up a new one."""
        try:
            return ssl.create_default_context(cafile=self._ca)
        except OSError as error:
            raise Untrusted(f"cannot read the CA {self._ca!s:.80} ({error}); give the path of ca.pem") from error

    def _exchange(self, connection: HTTPConnection, call: Call) -> bytes:
        with contextlib.ExitStack() as unless_kept:
            unless_kept.callback(connection.close)
            self._send(connection, call)
            with connection.getresponse() as response:
                succeeded = response.status // 100 == 2
                body = response.read(_MAX_ANSWER_BYTES + 1 if succeeded else _MAX_REFUSAL_BYTES)
                reusable = response.isclosed() and not response.will_close
            if reusable and len(self._idle) < _MAX_IDLE_CONNECTIONS:
                unless_kept.pop_all()
                self._idle.append(connection)
        if not succeeded:
            raise self._refusal(response, body)
        if len(body) > _MAX_ANSWER_BYTES:
            raise Error(f"the answer from {self.url} is over {_MAX_ANSWER_BYTES >> 20} MiB; ask for fewer events")
        return body

    def _send(self, connection: HTTPConnection, call: Call) -> None:
        query = urlencode({name: value for name, value in call.query.items() if value not in (None, "")})
        target = self._parts.path + call.path + ("?" + query if query else "")
        headers = {"Accept": "application/json", **call.headers}
        if self._token:
            headers["Authorization"] = "Bearer " + self._token
        if call.body is not None:
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(call.body))}
        if connection.sock is None:
            connection.connect()
        connection.sock.settimeout(self._silence + call.wait)
        # A file goes out in blocks, so the time-out limits silence, and a slow line is not taken for a dead one.
        body = None if call.body is None else io.BytesIO(call.body)
        # A server may refuse a request, and hang up, before it has read the body. Its answer says why.
        with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
            connection.request(call.method, target, body, headers)

    def _refusal(self, response: HTTPResponse, body: bytes) -> Refused:
        detail = ""
        if response.headers.get_content_type() == "application/problem+json":
            with contextlib.suppress(ValueError, LookupError, TypeError):
                detail = self._redact(str(_json.loads(body)["detail"]))
        elif response.status == 400 and self._parts.scheme == "http" and re.search(rb"\b(HTTPS|TLS)\b", body):
            detail = "it speaks TLS; write https:// in its URL, and give its CA"
        after = response.headers.get("Retry-After", "")
        return Refused(self.url, response.status, detail, int(after) if re.fullmatch("[0-9]{1,9}", after) else 0)

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "[token]") if len(self._token) >= _SHORTEST_SECRET else text


def _base_url(address: str, scheme: str) -> str:
    url = address.strip()
    # These messages do not repeat the address, which may hold a secret.
    if re.search("[@?#]", url):
        raise ValueError("a server's URL cannot hold a user, a password or a query; pass a token instead")
    if "://" not in url:
        url = scheme + url
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"\s", url):
        raise ValueError(f"{address!r} is not a server's URL; write one like {scheme}127.0.0.1:7100")
    return url.rstrip("/")


def _clean_token(token: str) -> str:
    token = token.removeprefix("\ufeff").strip()
    if not re.fullmatch("[!-~]*", token):
        raise ValueError("the token has a space, a line break or a character beyond ASCII in it; give the token alone")
    return token
