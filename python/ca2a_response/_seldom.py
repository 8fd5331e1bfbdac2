"""Limiting how often something is logged."""

import math
import time
from collections.abc import Hashable


class Seldom:
    """Keeps what anyone can provoke from filling a log: each kind passes once in a period."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends_at = -math.inf
        self._seen: set[Hashable] = set()

    def allows(self, kind: Hashable) -> bool:
        if (now := time.monotonic()) >= self._ends_at:
            self._ends_at, self._seen = now + self._seconds, set()
        is_new = kind not in self._seen
        self._seen.add(kind)
        return is_new
