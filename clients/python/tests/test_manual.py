"""The examples in docs/python.md and examples/python."""

import contextlib
import os
import re
import sqlite3
import sys
from pathlib import Path

import pytest
from mesh import Mesh, eventually, running

from replicator import Event, Failed

ROOT = Path(__file__).parents[3]


@pytest.fixture
def regions(tmp_path):
    with Mesh(tmp_path, ["virginia", "frankfurt"]) as mesh:
        mesh.serve()
        yield mesh


def run_until(mesh, states, *args):
    """Run Python until the checkouts are in those states, and return what it printed."""
    env = os.environ | mesh.env | {"PYTHONPATH": str(ROOT / "clients/python/src")}
    process, log = mesh.spawn("example", sys.executable, "-u", *args, env=env), mesh.folder / "example.log"

    def reached():
        assert process.poll() is None, log.read_text()
        return {saga["id"]: saga["state"] for saga in mesh.get("virginia", "/v1/sagas")["sagas"]} == states

    eventually(reached)
    return log.read_text()


def test_the_page_prints_what_it_shows(regions):
    page = (ROOT / "docs/python.md").read_text()
    rules, code = ("".join(re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("yaml", "python"))
    regions.apply(rules)
    printed = run_until(regions, {"42": "completed"}, "-c", code)
    assert printed.splitlines() == re.findall(r"print\(.*  # (.*)", code)


def test_the_payment_worker_charges_and_refunds(regions, tmp_path):
    regions.apply((ROOT / "examples/checkout/rules.yaml").read_text())
    client = regions.client("frankfurt")
    cents = {"shipped": 4000, "sold-out": 100, "bad": "40"}
    orders = {id: {"customer": id, "cents": amount} for id, amount in cents.items()}
    client.publish("orders", [Event(source="/t", type="order.placed", subject=id, data=orders[id]) for id in orders])

    def reserve(command):
        if command.subject == "sold-out":
            raise Failed("none left")

    with (
        running(client.group("stock", "g", region="frankfurt").work, {"stock.reserve": reserve}),
        running(client.group("shipping", "g", region="frankfurt").work, {"parcel.send": lambda _: None}),
    ):
        states = {"shipped": "completed", "sold-out": "compensated", "bad": "compensated"}
        run_until(regions, states, ROOT / "examples/python/payments.py", tmp_path / "money.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "money.db")) as database:
        charges = database.execute("SELECT customer, cents, refunded FROM charges ORDER BY 1").fetchall()
    assert charges == [("shipped", 4000, 0), ("sold-out", 100, 1)]
