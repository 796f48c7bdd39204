from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from replicator import Event, Refused


def write(key, balance):
    return Event(source="/t", type="set", subject=key, data={"balance": Decimal(balance)})


def test_a_conditional_write_needs_the_key_as_it_was_read(mesh, client):
    assert client.key("accounts", "ana") is None
    cursor = client.publish("accounts", write("ana", "0.10"), if_absent=True).cursor
    key = mesh.client("b").key("accounts", "ana", settled=True, after=cursor)
    assert (key.value, key.settled, key.event.type) == ({"balance": Decimal("0.10")}, True, "set")

    second = write("ana", "0.20")
    assert client.publish("accounts", second, if_match=key.etag).accepted == 1
    assert client.publish("accounts", second, if_match=key.etag).duplicates == 1
    # An empty etag must not make the write a blind one.
    for condition, status in ({"if_match": key.etag}, 412), ({"if_absent": True}, 412), ({"if_match": ""}, 400):
        with pytest.raises(Refused) as refusal:
            client.publish("accounts", write("ana", "9"), **condition)
        assert refusal.value.status == status
    assert client.key("accounts", "ana").value == second.data


@pytest.mark.parametrize("name", ["..", "a/../b", "a?b#c", "%2F +", "São"])
def test_a_key_stays_text(client, name):
    client.publish("accounts", write(name, "1"))
    assert client.key("accounts", name).key == name


def test_keys_follows_the_pages(client):
    names = [f"many-{n:04}" for n in range(1500)]
    cursor = client.publish("accounts", [write(name, "1") for name in names]).cursor
    assert [key.key for key in client.keys("accounts", prefix="many-", after=cursor)] == names


def test_windows_are_exact(client):
    hours = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(1100)]

    def used(time, cost, subject="acme"):
        return Event(source="/t", type="used", subject=subject, time=time, data={"cost": cost, "plan": "007"})

    events = [used(hour, Decimal(cost)) for hour in hours for cost in ("0.1", "0.2")]
    cursor = client.publish("usage", [*events, used(hours[0], 1, "other"), used(hours[0], "n/a")]).cursor

    page = client.windows("bill", key=["acme"], start=hours[1], end=hours[2], after=cursor)
    [window] = page.results
    assert (window.key, window.start, window.end, window.settled) == (["acme"], hours[1], hours[2], True)
    assert window.values == {"due": Decimal("0.3"), "plan": "007", "most": None}
    assert page.left_out == {"rejected": 1, "late": 0}
    assert client.windows("bill", key="acme").next
    assert sum(window.values["due"] for window in client.all_windows("bill", key="acme")) == Decimal(330)
