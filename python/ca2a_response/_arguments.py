"""Arguments that several modules take in more forms than the bridge does."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import require


def as_list(name: str, expected: str, values: Iterable[str]) -> list[str]:
    # A lone "read" would mean "r", "e", "a" and "d", and {"read": False} would mean "read".
    is_collection = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    require(is_collection, name, f"a list of {expected}", values)
    return list(values)


def whole_seconds(seconds: float | None) -> Any:
    """Round down what `time.time()` gives. The bridge refuses by name whatever is not a time."""
    return math.floor(seconds) if isinstance(seconds, float) and math.isfinite(seconds) else seconds
