"""Three workers, installed from a wheel, share orders while they and the region's leader are killed."""

import os
import shutil
import signal
import subprocess
import sys
import time
import venv
from collections import Counter
from decimal import Decimal
from pathlib import Path

from mesh import Mesh, eventually

from replicator import Event

ORDERS = 10_000
KILL_EVERY = 3
GROUP = "/v1/streams/work/groups/workers"
# No step times out or is tried again, so only the group can make up for a dead worker.
RULES = """
streams:
  orders: {conflicts: {policy: last-writer-wins, terminal: [locked]}}
sagas:
  checkout:
    start: {stream: orders, type: placed}
    steps:
      - {name: pay, stream: work, command: charge, compensation: refund, timeout: 1h, retries: 0}
      - {name: ship, stream: work, command: send, claim: locked, timeout: 1h, retries: 0}
"""


def install(folder):
    """Build the wheel, install it alone in a new environment, and return the command that starts a worker there."""
    tests, python = Path(__file__).parent, folder / "env/bin/python"
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-index", "--no-cache-dir"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", folder, tests.parent], check=True)
    venv.create(folder / "env", symlinks=True)
    subprocess.run([*pip, "--python", python, "install", *offline, *folder.glob("*.whl")], check=True)
    return [python, "-I", shutil.copy(tests / "orders_worker.py", folder)]


class Workers:
    """Keeps three running, as a supervisor does, and kills them in turn."""

    def __init__(self, mesh, command):
        self.start = lambda: mesh.spawn("workers", *command, cwd=mesh.folder, env=os.environ | mesh.env)
        self.log = mesh.folder / "workers.log"
        self.processes = [self.start() for _ in range(3)]
        self.kills = 0
        self.killed_at = time.monotonic()

    def run_until(self, check):
        def tend_and_check():
            if time.monotonic() > self.killed_at + KILL_EVERY:
                self.processes[self.kills % 3].kill()
                self.kills, self.killed_at = self.kills + 1, time.monotonic()
            for i, process in enumerate(self.processes):
                if process.poll() is not None:
                    assert process.returncode == -signal.SIGKILL, self.log.read_text()[-3000:]
                    self.processes[i] = self.start()
            return check()

        return eventually(tend_and_check, seconds=240)


def leader(mesh, node):
    return "a." + eventually(lambda: (mesh.get(node, "/v1/status") or {}).get("leader"))


def states(mesh, node):
    found, page = {}, None
    while page != "":
        answer = mesh.get(node, f"/v1/sagas/checkout?limit=1000&page={page or ''}")
        found |= {saga["id"]: saga["state"] for saga in answer["sagas"]}
        page = answer["next"]
    return found


def test_every_good_order_completes(tmp_path):
    command = install(tmp_path)
    totals = {f"o-{n}": Decimal(f"12345678901234{n}.10") for n in range(ORDERS)}
    orders = [Event(source="/shop", type="placed", subject=id, data={"total": total}) for id, total in totals.items()]
    orders.insert(ORDERS // 10, Event(source="/shop", type="placed", subject="poison", data={"total": 1}))

    with Mesh(tmp_path, ["a"], nodes=3) as mesh:
        mesh.serve()
        mesh.apply(RULES)
        client, began = mesh.client(), time.monotonic()
        workers = Workers(mesh, command)
        client.publish("orders", orders)
        decisions, completed = client.feed("saga.checkout", types="saga.completed"), set()

        def have_completed(count):
            completed.update(event.subject for event in decisions.read(limit=1000, wait=0.1).events)
            return len(completed) >= count

        workers.run_until(lambda: have_completed(ORDERS // 10))
        first = leader(mesh, "a.a")
        survivor = next(node for node in mesh.nodes if node != first)
        mesh.kill(first)
        completed_under_first = len(completed)
        workers.run_until(lambda: leader(mesh, survivor) != first)
        mesh.serve(first)
        workers.run_until(lambda: have_completed(ORDERS))
        seconds, kills = time.monotonic() - began, workers.kills
        workers.run_until(lambda: (mesh.get(survivor, GROUP) or {}).get("unacknowledged") == 0)

        letters = mesh.get(survivor, GROUP + "/dead-letters")["dead_letters"]
        assert [(letter["event"]["subject"], letter["deliveries"]) for letter in letters] == [("poison", 5)]
        for node in mesh.nodes:
            eventually(
                lambda node=node: states(mesh, node) == dict.fromkeys(totals, "completed") | {"poison": "running"}
            )
        answers = client.feed("work", types=["charge.done", "send.done"])
        answered = Counter((e.subject, e.type) for events in iter(lambda: answers.read().events, []) for e in events)

    assert answered == {(id, step): 1 for id in totals for step in ("charge.done", "send.done")}
    calls = [line.split()[1:] for line in workers.log.read_text().splitlines() if line.startswith("call ")]
    # A call that is repeated has the same key, so a provider would take it as one.
    effects = Counter((id, step, amount) for id, step, _, amount in {tuple(call[:4]) for call in calls})
    assert effects == {(id, step, repr(total)): 1 for id, total in totals.items() for step in ("charge", "send")}
    repeats, processes = len(calls) - len(effects), len({call[4] for call in calls})
    assert repeats > 0, "no kill met a call"
    assert processes > 3
    print(
        f"{ORDERS} orders completed in {seconds:.1f} s, with {kills} kills, {processes} processes and {repeats} repeated"
        f" calls. The leader died after {completed_under_first}. All was settled in {time.monotonic() - began:.1f} s."
    )
