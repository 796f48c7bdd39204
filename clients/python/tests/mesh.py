"""A mesh of real processes, as `replicator init` sets it up: with TLS and tokens."""

import contextlib
import json
import os
import random
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from replicator import Client


def eventually(check, seconds=60):
    """Return the first true value of check()."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def running(loop, *args, **options):
    """Run a worker's loop, and then stop it and raise its error."""
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        ended = pool.submit(loop, *args, stop=stop, **options)
        try:
            yield stop
        finally:
            stop.set()
            ended.result()


def free_ports(count):
    """Find a --port for `init`, below those of the Go tests and of outgoing connections."""
    while True:
        first = random.randrange(2000, 6000)
        with contextlib.suppress(OSError):
            for port in (first + kind + node for kind in (0, 100, 200, 300) for node in range(count)):
                socket.create_server(("127.0.0.1", port)).close()
            return first


class Mesh(contextlib.ExitStack):
    """A node is named like its region, or in a cluster like a.b."""

    def __init__(self, folder, regions, nodes=1):
        super().__init__()
        self.program = os.environ.get("REPLICATOR_PROGRAM")
        if not self.program:
            pytest.fail("set REPLICATOR_PROGRAM to the replicator command, or run `go test ./clients/python`")
        self.folder = folder / "mesh"
        self.env = {}
        port = free_ports(len(regions) * nodes)
        made = self.json("init", self.folder, "--regions", ",".join(regions), "--nodes", nodes, "--port", port)
        self.nodes = {".".join(filter(None, (n["region"], n.get("node")))): n for n in made["nodes"]}
        self.ca = made["ca"]
        self.trust = ssl.create_default_context(cafile=self.ca)
        self.token = (self.folder / "admin.token").read_text().strip()
        self.env = {
            "REPLICATOR_SERVER": ",".join(self.urls()),
            "REPLICATOR_CA": self.ca,
            "REPLICATOR_TOKEN": self.token,
        }
        self.processes = {}

    def urls(self, *names):
        return [self.nodes[name]["url"] for name in names or self.nodes]

    def run(self, *args):
        done = subprocess.run(
            [self.program, *map(str, args)], env=os.environ | self.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *args):
        return json.loads(self.run(*args, "--json"))

    def spawn(self, log, *command, **options):
        """Start a process that is killed when the mesh ends."""
        with (self.folder / f"{log}.log").open("a") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def serve(self, *names):
        for name in names or self.nodes:
            self.processes[name] = self.spawn(name, self.program, "serve", "--config", self.nodes[name]["config"])
        for name in names or self.nodes:
            eventually(lambda name=name: self.get(name, "/readyz"))

    def get(self, name, path):
        return self.call(name, "GET", path)

    def call(self, name, method, path, body=None):
        """Return a node's JSON, or None unless it answers 200."""
        headers = {"Authorization": f"Bearer {self.token}"}
        with contextlib.suppress(httpx.HTTPError):
            url = self.urls(name)[0] + path
            answer = httpx.request(
                method, url, json=body, headers=headers, verify=self.trust, trust_env=False, timeout=60
            )
            return answer.raise_for_status().json()

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def apply(self, rules):
        (self.folder / "rules.yaml").write_text(rules)
        self.run("apply", self.folder / "rules.yaml")

    def client(self, *names, **options):
        return self.enter_context(Client(self.urls(*names), **{"ca": self.ca, "token": self.token} | options))
