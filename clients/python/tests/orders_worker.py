"""The worker of test_orders.py. It prints a line for each call."""

import os
import signal
import sys
import time

import replicator

assert replicator.__file__.startswith(sys.prefix), "the package is not the wheel's"


def record(command, amount):
    if command.subject == "poison":
        os.kill(os.getpid(), signal.SIGKILL)
    os.write(1, f"call {command.subject} {command.type} {command.key} {amount!r} {os.getpid()}\n".encode())
    # A kill most often comes here, between the effect and its answer.
    time.sleep(0.02)
    return {"amount": amount}


handlers = {
    "charge": lambda command: record(command, command.start["total"]),
    "refund": lambda command: record(command, None),
    "send": lambda command: record(command, command.results["pay"]["amount"]),
}
replicator.Client.from_env().group("work", "workers", region="a").work(handlers, concurrency=16)
