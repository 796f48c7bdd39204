import contextlib
import signal
import sys
import threading
import time
from decimal import Decimal

import pytest
from mesh import eventually, running

from replicator import Event, Failed, Refused


def event(subject, data=None, type="t"):
    return Event(source="/t", type=type, subject=subject, data=data)


def command(subject):
    return event(subject, {"saga": "s", "step": "pay", "attempt": 1, "key": subject}, "charge")


def unacknowledged(mesh, stream):
    return mesh.get("a", f"/v1/streams/{stream}/groups/g")["unacknowledged"]


def dead_letters(mesh, stream):
    page = mesh.get("a", f"/v1/streams/{stream}/groups/g/dead-letters") or {"dead_letters": []}
    return {letter["event"]["subject"]: letter for letter in page["dead_letters"]}


def test_it_answers_a_sagas_commands(mesh, client):
    calls = {}

    def handle(command):
        calls.setdefault(command.subject, []).append(command)
        if command.type == "send" and command.subject != "good":
            raise Failed("no parcel", retry=command.subject == "busy")
        return {"paid": command.start["total"]}

    def states():
        return {saga["id"]: saga["state"] for saga in mesh.get("a", "/v1/sagas/buy")["sagas"]}

    total = {"total": Decimal("19.90")}
    client.publish("purchases", [event(subject, total, "placed") for subject in ("good", "busy", "declined")])
    with running(client.group("payments", "g", region="a").work, dict.fromkeys(["charge", "refund", "send"], handle)):
        eventually(lambda: states() == {"good": "completed", "busy": "compensated", "declined": "compensated"})

    assert [c.type for c in calls["declined"]] == ["charge", "send", "refund"]
    charge, send, again, refund = calls["busy"]
    assert (send.saga, send.step, send.attempt, again.attempt, again.key) == ("buy", "ship", 1, 2, send.key)
    assert (send.start, send.results, send.current) == (total, {"pay": {"paid": Decimal("19.90")}}, total)
    assert charge.current is None
    assert charge.key == charge.command_key == refund.command_key != refund.key

    answers = {e.id: e for e in client.feed("payments").read().events if e.source == "replicator/workers"}
    done, failed = answers[charge.id + ".done"], answers[calls["declined"][1].id + ".failed"]
    assert (done.type, done.subject, done.attributes["causationid"]) == ("charge.done", "busy", charge.id)
    assert (failed.type, failed.data) == ("send.failed", {"error": "no parcel", "retry": False})


def test_it_takes_only_its_regions_commands(mesh, client, stream):
    mesh.client("b").publish(stream, command("there"), ack="all")
    client.publish(stream, command("here"))
    seen = []
    with running(mesh.client("b", "a").group(stream, "g", region="a").work, {"charge": seen.append}):
        eventually(lambda: seen)
    assert [c.subject for c in seen] == ["here"]
    with pytest.raises(Refused) as refusal:
        mesh.client("b").group(stream, "g", region="a").work({"charge": seen.append})
    assert refusal.value.status == 421


def test_a_command_with_no_answer_is_a_dead_letter_and_holds_up_no_other(mesh, client):
    results = {"float": 0.1, "refused": "not an object"} | {f"good-{n}": {"n": "x" * 900_000} for n in range(40)}
    client.publish("strict", [*map(command, [*results, "raises"]), event("no saga's", {}, "charge")])
    group = client.group("strict", "g", region="a", max_deliveries=2)
    with running(group.work, {"charge": lambda command: results[command.subject]}, concurrency=64):
        eventually(lambda: len(dead_letters(mesh, "strict")) == 4 and not unacknowledged(mesh, "strict"))
    letters = dead_letters(mesh, "strict")
    assert letters.keys() == {"float", "refused", "raises", "no saga's"}
    assert (letters["raises"]["deliveries"], letters["raises"]["reason"]) == (2, "KeyError: 'raises'")
    feed = client.feed("strict", types="charge.done")
    assert sum(map(len, iter(lambda: feed.read().events, []))) == 40


def test_workers_share_a_stream_and_keep_each_subject_in_order(mesh, client, stream):
    client.publish(stream, [event(str(n % 20), n) for n in range(400)] + [event("0", type="other")])
    seen, failed = [], set()
    # It lets none pass until both workers have all their threads in a call.
    all_busy = threading.Barrier(8)

    def handle(event):
        if event.data < 8 and event.data not in failed:
            all_busy.wait(60)
            failed.add(event.data)
            raise OSError("\ud800 " * 100_000)
        seen.append(event.data)

    group = client.group(stream, "g", region="a")
    with contextlib.ExitStack() as workers:
        for _ in range(2):
            workers.enter_context(running(group.consume, handle, types="t", concurrency=4))
        eventually(lambda: len(seen) >= 400)
    assert sorted(seen, key=lambda n: n % 20) == sorted(range(400), key=lambda n: n % 20)
    assert unacknowledged(mesh, stream) == 0


def test_a_group_can_begin_at_the_end_in_settled_order(mesh, client, stream):
    client.feed(stream, settled=True).read(after=client.publish(stream, event("old")).cursor)
    seen = []
    with running(client.group(stream, "g", region="a", settled=True, from_end=True).consume, seen.append):
        assert eventually(lambda: mesh.get("a", f"/v1/streams/{stream}/groups/g"))["order"] == "settled"
        mesh.client("b").publish(stream, event("new"))
        eventually(lambda: seen)
    assert [e.subject for e in seen] == ["new"]


def test_a_long_call_keeps_its_lease_even_while_the_worker_stops(mesh, client, stream):
    client.publish(stream, event("slow"))
    seen = []

    def handle(event):
        seen.append(event)
        time.sleep(3)

    with running(client.group(stream, "g", region="a", lease=2, max_deliveries=1).consume, handle):
        eventually(lambda: seen)
    assert (len(seen), unacknowledged(mesh, stream), dead_letters(mesh, stream)) == (1, 0, {})


def lose_two_leases_each(mesh, client, stream):
    """Publish two events, either of which may be what kills its workers."""
    path = f"/v1/streams/{stream}/groups/g"
    client.publish(stream, [event("1"), event("2")])
    mesh.call("a", "PUT", path, {"lease": "10ms"})
    for _ in range(2):
        assert len(mesh.call("a", "POST", path + "/receive")["deliveries"]) == 2
        eventually(lambda: mesh.get("a", path)["leased"] == 0)
    return path


def test_it_never_holds_two_events_that_may_kill_it(mesh, client, stream):
    path, leased = lose_two_leases_each(mesh, client, stream), []

    def handle(_):
        time.sleep(0.2)
        leased.append(mesh.get("a", path)["leased"])

    with running(client.group(stream, "g", region="a", lease=3600).consume, handle, concurrency=2):
        eventually(lambda: len(leased) == 2)
    assert leased == [1, 1]


def test_such_an_event_holds_up_the_others_for_only_a_lease(mesh, client, stream):
    lose_two_leases_each(mesh, client, stream)
    both = threading.Barrier(2)
    with running(client.group(stream, "g", region="a", lease=1).consume, lambda _: both.wait(60), concurrency=2):
        eventually(lambda: not unacknowledged(mesh, stream))
    assert not both.broken


def test_a_call_that_hangs_loses_its_event_and_does_not_hold_up_a_stop(mesh, client, stream):
    client.publish(stream, event("hangs"))
    over = threading.Event()
    with running(client.group(stream, "g", region="a", max_deliveries=1).consume, lambda _: over.wait(), timeout=0.1):
        eventually(lambda: dead_letters(mesh, stream))
    over.set()


@pytest.mark.parametrize(
    ("interrupt", "error", "left"),
    [
        (lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT), KeyboardInterrupt, 0),
        (sys.exit, SystemExit, 1),
    ],
    ids=["ctrl-c", "exit"],
)
def test_an_interruption_settles_the_call_and_is_raised(mesh, client, stream, interrupt, error, left):
    client.publish(stream, event("1"))
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(error):
        client.group(stream, "g", region="a").consume(lambda _: interrupt())
    group = mesh.get("a", f"/v1/streams/{stream}/groups/g")
    assert (group["unacknowledged"], group["leased"]) == (left, 0)


def test_a_worker_outlasts_its_region_and_can_be_stopped_without_it(own_mesh):
    own_mesh.serve()
    client, seen = own_mesh.client("a", retry_for=0), []
    client.publish("s", command("1"))

    def handle(command):
        if not seen:
            own_mesh.kill("a")
        seen.append(command.id)

    with running(client.group("s", "g", region="a").work, {"charge": handle}):
        eventually(lambda: seen)
        own_mesh.serve("a")
        eventually(lambda: not unacknowledged(own_mesh, "s"))
        assert [e.id for e in client.feed("s").read().events] == [seen[0], seen[0] + ".done"]
        own_mesh.kill("a")
    with running(client.group("s", "g", region="a").work, {"charge": handle}):
        pass


async def later(_):
    pass


@pytest.mark.parametrize(
    ("start", "error"),
    [
        (lambda group: group.consume(later), TypeError),
        (lambda group: group.work({"charge": later}), TypeError),
        (lambda group: group.work({"charge": None}), TypeError),
        (lambda group: group.work({}), ValueError),
        (lambda group: group.consume(print, concurrency=0), ValueError),
        (lambda group: group.consume(print, timeout=0), ValueError),
        (lambda group: group.consume(print, types=[""]), Refused),
    ],
)
def test_a_bad_worker_makes_no_group(mesh, client, stream, start, error):
    with pytest.raises(error):
        start(client.group(stream, "g", region="a"))
    assert mesh.get("a", f"/v1/streams/{stream}/groups/g") is None


def test_work_that_was_never_awaited_is_not_acknowledged(mesh, client, stream):
    client.publish(stream, event("1"))
    with (
        contextlib.closing(later(None)) as work,
        running(client.group(stream, "g", region="a", max_deliveries=1).consume, lambda _: work),
    ):
        eventually(lambda: dead_letters(mesh, stream))
