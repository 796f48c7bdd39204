import threading
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from replicator import Error, Event, Refused


def numbered(count, **fields):
    return [Event(**{"id": str(n), "source": "/t", "type": "t"} | fields) for n in range(count)]


def read_all(feed):
    return [event for events in iter(lambda: feed.read().events, []) for event in events]


def test_an_event_comes_back_with_every_digit(client, stream):
    data = {"total": Decimal("12345678901234567890.10"), "n": 2**70, "tiny": Decimal("1E-30"), "é\n": ['"', None, True]}
    time = datetime(2025, 1, 31, 12, 0, 0, 5, tzinfo=UTC)
    sent = Event(source="/t", type="t", subject="São Paulo", time=time, data=data, attributes={"causationid": "c"})
    client.publish(stream, sent)
    [got] = client.feed(stream).read().events
    assert repr(got.data) == repr(data)
    assert (got.id, got.subject, got.time) == (sent.id, "São Paulo", time)
    assert (got.attributes["causationid"], got.attributes["originregion"]) == ("c", "a")


def test_no_event_that_a_region_takes_stops_a_reader(mesh, client, stream, tmp_path):
    head = '{"specversion":"1.0","id":"1","source":"/t","type":"t","subject":null,"time":"2016-12-31T23:59:60Z"'
    (tmp_path / "odd.jsonl").write_text(f'{head},"data":[{"9" * 5000},1e99999999999999999999]}}\n')
    mesh.run("publish", stream, tmp_path / "odd.jsonl")
    [got] = client.feed(stream).read().events
    assert got.data == [Decimal("9" * 5000), "1e99999999999999999999"]
    assert (got.subject, got.time) == (None, datetime(2016, 12, 31, 23, 59, 59, 999999, tzinfo=UTC))


def containing_itself():
    data = []
    data.append(data)
    return data


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"data": {"lines": [{"price": 19.99}]}}, TypeError),
        ({"data": {1: 2}}, TypeError),
        ({"data": {1}}, TypeError),
        ({"data": Decimal("NaN")}, ValueError),
        ({"data": containing_itself()}, ValueError),
        ({"data": "x" * (1 << 20)}, ValueError),
        ({"time": datetime(2025, 1, 1)}, ValueError),
        ({"attributes": {"id": "other"}}, ValueError),
        ({"id": ""}, Refused),
    ],
)
def test_a_bad_event_stores_nothing(client, stream, fields, error):
    with pytest.raises(error):
        client.publish(stream, numbered(1) + numbered(1, **fields))
    assert client.feed(stream).read().events == []


def test_a_receipt_counts_duplicates_and_those_that_differ(client, stream):
    client.publish(stream, numbered(2))
    receipt = client.publish(stream, numbered(1, data=500) + numbered(3)[1:])
    assert (receipt.accepted, receipt.duplicates, receipt.differing) == (1, 2, 1)
    assert receipt.first_differing["code"] == "duplicate-differs"


def test_a_publisher_keeps_order_and_the_size_of_a_request(client, stream):
    # The large ones are more than one request may hold.
    events = numbered(5000) + numbered(40, source="/large", data="x" * 1_000_000)
    with client.publisher(stream) as publisher:
        for event in events:
            publisher.add(event)
    assert publisher.total.accepted == len(events)
    assert [e.id for e in read_all(client.feed(stream))] == [e.id for e in events]
    with pytest.raises(Error):
        publisher.add(events[0])


def test_a_refusal_stops_a_publisher(client, stream):
    publisher = client.publisher(stream)
    publisher.add(Event(source="/t", type="t"))
    assert publisher.flush().accepted == 1
    publisher.add(Event(source="/t", type=""))
    for later in (publisher.flush, lambda: publisher.add(Event(source="/t", type="t")), publisher.close):
        with pytest.raises(Refused) as refusal:
            later()
        assert refusal.value.status == 400
    assert publisher.total.accepted == len(read_all(client.feed(stream))) == 1


def test_a_consumer_goes_on_after_its_last_commit(client, stream):
    cursor = client.publish(stream, numbered(5) + numbered(2, source="/other", type="other")).cursor

    def reader():
        return client.feed(stream, consumer="billing", types=["t"], settled=True)

    feed = reader()
    feed.commit(feed.read(limit=2, after=cursor))
    assert [e.id for e in read_all(feed)] == ["2", "3", "4"]
    assert [e.id for e in read_all(reader())] == ["2", "3", "4"]
    feed.delete_consumer()
    assert len(read_all(reader())) == 5


def test_shards_divide_a_stream(client, stream):
    client.publish(stream, [Event(source="/t", type="t", subject=str(n)) for n in range(20)])
    parts = [[int(e.subject) for e in read_all(client.feed(stream, shard=(i, 2)))] for i in range(2)]
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == list(range(20))


def test_a_home_feed_reads_only_in_its_region(mesh, stream):
    mesh.client("a").publish(stream, numbered(1, source="/a"), ack="all")
    mesh.client("b").publish(stream, numbered(1, source="/b"), ack="all")
    assert [e.source for e in read_all(mesh.client("a", "b").feed(stream, home="b"))] == ["/b"]
    with pytest.raises(Refused) as refusal:
        next(mesh.client("a").feed(stream, home="b").follow())
    assert refusal.value.status == 421


def test_following_ends_when_it_is_stopped(client, stream):
    client.publish(stream, numbered(3))
    stop, ids = threading.Event(), []
    for page in client.feed(stream).follow(limit=1, stop=stop):
        ids += [e.id for e in page.events]
        if len(ids) == 2:
            stop.set()
    assert ids == ["0", "1"]
