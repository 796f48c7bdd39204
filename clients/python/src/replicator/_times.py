"""Times and durations as the API writes them."""

import math
import re
from datetime import datetime

_LEAP_SECOND = re.compile(r"(T\d\d:\d\d):60(\.\d+)?")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def format_time(time: datetime | None) -> str | None:
    if time is None:
        return None
    if time.utcoffset() is None:
        raise ValueError(f"the time {time} has no zone; give it a tzinfo, such as datetime.UTC")
    return time.isoformat()


def parse_time(text: str) -> datetime:
    """Read RFC 3339 to the microsecond. A leap second stays in its minute, as it does in a window."""
    return datetime.fromisoformat(_LEAP_SECOND.sub(r"\1:59.999999", text.upper()))


def format_duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{math.ceil(seconds * 1000)}ms"


def parse_duration(text: str) -> float:
    """Read a region's "1m30s" as seconds."""
    return sum(int(count) * _SECONDS[unit] for count, unit in re.findall("([0-9]+)([a-z]+)", text))
