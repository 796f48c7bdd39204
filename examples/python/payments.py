"""The payment worker of examples/checkout, with the package in clients/python. Run as many as you like.

It takes the path of an SQLite file, and REPLICATOR_SERVER, REPLICATOR_CA and REPLICATOR_TOKEN.
"""

import sqlite3
import sys
from contextlib import closing

from replicator import Client, Command, Failed

TABLE = "CREATE TABLE IF NOT EXISTS charges (key TEXT PRIMARY KEY, customer TEXT, cents INTEGER, refunded INTEGER)"


def execute(statement: str, *values: object) -> list[tuple[object, ...]]:
    """Run one statement as a transaction."""
    with closing(sqlite3.connect(sys.argv[1])) as database, database:
        return database.execute(statement, values).fetchall()


def charge(command: Command) -> dict[str, int]:
    """A repeat finds its key, and charges nothing more."""
    match command.start:
        case {"customer": str(customer), "cents": int(cents)} if 0 < cents < 2**63:
            execute("INSERT OR IGNORE INTO charges VALUES (?, ?, ?, 0)", command.key, customer, cents)
        case _:
            raise Failed("the order needs a customer, and cents above 0", retry=False)
    if execute("SELECT 1 FROM charges WHERE key = ? AND refunded", command.key):
        raise Failed("the order has been refunded", retry=False)
    return {"cents": cents}


def refund(command: Command) -> None:
    """One that overtakes its charge leaves a row, on which the charge does nothing."""
    execute("INSERT INTO charges VALUES (?, NULL, 0, 1) ON CONFLICT DO UPDATE SET refunded = 1", command.command_key)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: payments.py DATABASE-FILE")
    execute(TABLE)
    with Client.from_env() as client:
        client.group("payments", "payers", region="virginia").work({"payment.charge": charge, "payment.refund": refund})
