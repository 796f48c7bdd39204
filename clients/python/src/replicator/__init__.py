"""A client for a mesh of replicator regions. Start with `Client`."""

from ._client import Client
from ._command import Command, Failed
from ._errors import Error, Refused, Unavailable, Untrusted
from ._event import Event
from ._feed import Feed, Page
from ._group import Group
from ._keys import Key
from ._publish import Ack, Receipt
from ._publisher import Publisher
from ._windows import Window, Windows

__all__ = [
    "Ack",
    "Client",
    "Command",
    "Error",
    "Event",
    "Failed",
    "Feed",
    "Group",
    "Key",
    "Page",
    "Publisher",
    "Receipt",
    "Refused",
    "Unavailable",
    "Untrusted",
    "Window",
    "Windows",
]
