import contextlib
import http.client
import http.server
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from replicator import Client, Event, Refused, Unavailable, Untrusted


def event(id):
    return Event(id=id, source="/t", type="t")


@contextlib.contextmanager
def stub(answer):
    """Serve plain HTTP, and yield the URL and the times of the requests. answer() gives None to hang up."""
    times = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            times.append(time.monotonic())
            if reply := answer(self, self.rfile.read(int(self.headers["Content-Length"]))):
                status, headers, body = reply
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", times
        finally:
            server.shutdown()


def behind(mesh, url, **options):
    """Make a client that tries the URL first, and then region a."""
    return mesh.enter_context(Client([url, *mesh.urls("a")], ca=mesh.ca, token=mesh.token, **options))


def test_a_lost_answer_stores_the_event_once(mesh, stream):
    def pass_on_and_hang_up(request, body):
        address = mesh.urls("a")[0].removeprefix("https://")
        with contextlib.closing(http.client.HTTPSConnection(address, context=mesh.trust)) as region:
            region.request("POST", request.path, body, dict(request.headers))
            region.getresponse().read()

    with stub(pass_on_and_hang_up) as (url, _):
        receipt = behind(mesh, url).publish(stream, Event(source="/t", type="t"))
    assert (receipt.accepted, receipt.duplicates) == (0, 1)


@pytest.mark.parametrize(
    "reply",
    [(200, {}, b"<html>"), (200, {}, b'{"accepted":0,"duplicates":0,"cursor":"c"}'), (504, {}, b""), (429, {}, b"")],
    ids=["page", "receipt", "proxy", "busy"],
)
def test_it_leaves_a_server_that_does_not_acknowledge(mesh, stream, reply):
    with stub(lambda *_: reply) as (url, times):
        client = behind(mesh, url)
        assert [client.publish(stream, event(id)).accepted for id in "12"] == [1, 1]
    assert len(times) == 1


def test_it_leaves_a_silent_server(mesh, stream):
    done = threading.Event()
    with stub(lambda *_: done.wait() and None) as (url, _):
        try:
            receipt = behind(mesh, url, silence=0.5).publish(stream, event("1"))
        finally:
            done.set()
    assert receipt.accepted + receipt.duplicates == 1


def test_it_keeps_to_retry_after():
    replies = [(503, {"Retry-After": "1"}, b""), (200, {}, b'{"accepted":1,"duplicates":0,"cursor":"c"}')]
    with stub(lambda *_: replies.pop(0)) as (url, times), Client(url) as client:
        client.publish("s", event("1"))
    assert times[1] - times[0] >= 1


def test_it_follows_no_redirect_and_repeats_no_token(mesh):
    def redirect(request, _):
        headers = {"Location": mesh.urls("a")[0] + request.path, "Content-Type": "application/problem+json"}
        return 307, headers, b'{"detail":"%s"}' % request.headers["Authorization"].encode()

    with stub(redirect) as (url, _), pytest.raises(Refused) as refusal:
        behind(mesh, url).publish("s", event("1"))
    assert (refusal.value.status, refusal.value.detail) == (307, "Bearer [token]")


def test_publishers_and_readers_outlast_a_region(own_mesh):
    own_mesh.serve()
    both = own_mesh.client("a", "b")
    pages = own_mesh.client("a", "b").feed("s").follow()
    with both.publisher("s", ack="all") as publisher:
        publisher.add(event("1"))
    assert [e.id for e in next(pages).events] == ["1"]

    own_mesh.kill("a")
    with pytest.raises(Unavailable):
        own_mesh.client("a", retry_for=0).publish("s", event("2"))
    with pytest.raises(Refused) as refusal:
        both.publish("s", event("2"), ack="all", timeout=0.05)
    assert refusal.value.status == 504
    assert [(e.id, e.attributes["originregion"]) for e in next(pages).events] == [("2", "b")]

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(own_mesh.client("a").publish, "s", event("3"))
        own_mesh.serve("a")
        assert waiting.result().accepted == 1


def test_a_publisher_lets_nothing_overtake_its_earlier_events(mesh, client, stream):
    cursor = client.publish(stream, event("1")).cursor
    paths = []

    def acknowledge(request, _):
        paths.append(request.path)
        return 200, {}, b'{"accepted":1,"duplicates":0,"cursor":"%s"}' % cursor.encode()

    with stub(acknowledge) as (url, _):
        for allow_reorder in (False, True):
            with behind(mesh, url).publisher(stream, allow_reorder=allow_reorder) as publisher:
                publisher.add(event("1"))
                publisher.flush()
                publisher.add(event("2"))
    assert [f"after={cursor}" in path for path in paths] == [False, True, False, False]


def test_a_wrong_token_is_a_401_however_large_the_request(mesh, stream):
    large = [Event(source="/t", type="t", data="x" * 1_000_000) for _ in range(20)]
    assert mesh.client("a", token=f"\ufeff {mesh.token}\r\n").publish(stream, event("1")).accepted == 1
    for token in (None, "wrong"):
        with pytest.raises(Refused) as refusal:
            mesh.client("a", token=token, retry_for=0).publish(stream, large)
        assert refusal.value.status == 401


def test_it_trusts_only_the_ca_that_the_file_holds_now(mesh, own_mesh, tmp_path):
    ca = tmp_path / "ca.pem"
    ca.write_bytes((own_mesh.folder / "ca.pem").read_bytes())
    client = mesh.client(ca=ca)
    with pytest.raises(Untrusted):
        next(client.feed("s").follow())
    ca.write_bytes((mesh.folder / "ca.pem").read_bytes())
    assert client.feed("s").read().events == []


def test_the_wrong_scheme_fails_at_once(mesh):
    with Client(mesh.urls("a")[0].replace("https", "http")) as client, pytest.raises(Refused) as refusal:
        client.feed("s").read()
    assert refusal.value.status == 400
    assert refusal.value.detail


@pytest.mark.parametrize(
    ("servers", "token"),
    [
        ([], ""),
        ("", ""),
        ("ftp://127.0.0.1", ""),
        ("127.0.0.1:x", ""),
        ("me:secret@127.0.0.1", ""),
        ("127.0.0.1", "secret\nx"),
    ],
)
def test_bad_settings_are_refused_without_their_secrets(servers, token):
    with pytest.raises(ValueError) as error:
        Client(servers, token=token)
    assert "secret" not in str(error.value)
