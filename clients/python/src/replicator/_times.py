"""Times and durations as the API writes them."""

import math
import re
from datetime import datetime

_LEAP_SECOND = re.compile(r"(T\d\d:\d\d):60(\.\d+)?")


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
