import re

import pytest
from mesh import Mesh

RULES = """
streams:
  accounts: {conflicts: {policy: last-writer-wins}}
  purchases: {conflicts: {policy: last-writer-wins, terminal: [locked]}}
  strict: {schema: {type: object}}
windows:
  bill: {stream: usage, tumbling: 1h, aggregates: {due: sum(data.cost), plan: latest(data.plan), most: max(data.none)}}
sagas:
  buy:
    start: {stream: purchases, type: placed}
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund, timeout: 1h}
      - {name: ship, stream: payments, command: send, claim: locked, timeout: 1h, retries: 1}
"""


@pytest.fixture(scope="session")
def mesh(tmp_path_factory):
    """Regions a and b, which no test stops."""
    with Mesh(tmp_path_factory.mktemp("shared"), ["a", "b"]) as mesh:
        mesh.serve()
        mesh.apply(RULES)
        yield mesh


@pytest.fixture
def own_mesh(tmp_path):
    """Regions a and b, not yet started."""
    with Mesh(tmp_path, ["a", "b"]) as mesh:
        yield mesh


@pytest.fixture
def client(mesh):
    return mesh.client("a")


@pytest.fixture
def stream(request):
    """A stream that no other test uses."""
    return re.sub("[^a-z0-9]", "-", request.node.name.lower())[-60:].lstrip("-")
