"""Moments and spans of time as arguments."""

import re
from argparse import ArgumentTypeError
from datetime import UTC, datetime

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def moment(text: str) -> int:
    """Unix seconds, or ISO 8601 with an offset. Without one it would mean different moments."""
    if text.isascii() and text.isdecimal():
        return int(text)
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        parsed = None
    if parsed is None or parsed.tzinfo is None:
        raise ArgumentTypeError("give Unix seconds, or a time with its zone: 2030-01-31T12:00Z")
    return int(parsed.timestamp())


def written(seconds: int) -> str:
    """In ISO 8601. An old chain may hold a time that no calendar has."""
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (OverflowError, ValueError):
        return str(seconds)


def span(text: str) -> int:
    match = re.fullmatch(r"([0-9]+)([smhd])", text)
    if match is None:
        raise ArgumentTypeError("give a number and a unit, such as 90s, 15m, 12h or 30d")
    return int(match[1]) * UNITS[match[2]]
