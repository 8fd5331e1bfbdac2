"""Time limits that are set often and seldom reached.

A stream needs one for each item, and a new timer costs more than sending a small item does.
"""

import asyncio
import math
from collections.abc import Callable
from typing import Self


class Alarm:
    """Keeps one timer however often it is set, and moves that timer only if it rings too early."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._action: Callable[[], object] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._due_at = self._timer_at = math.inf

    def set(self, seconds: float, action: Callable[[], object]) -> None:
        """This replaces any earlier time and action."""
        self._due_at, self._action = self._loop.time() + seconds, action
        if self._due_at < self._timer_at:
            self._move_timer()

    def clear(self) -> None:
        self._due_at, self._action = math.inf, None

    def close(self) -> None:
        """Clear it, and give the timer back."""
        self.clear()
        self._move_timer()

    def _move_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer_at = self._due_at
        self._timer = None if self._action is None else self._loop.call_at(self._due_at, self._ring)

    def _ring(self) -> None:
        if self._action is None or self._due_at > self._timer_at:
            self._move_timer()
        else:
            action = self._action
            self.close()
            action()


class Deadline:
    """`with deadline.after(seconds)` is `asyncio.timeout` on an `Alarm`, for one task at a time."""

    def __init__(self) -> None:
        self._alarm = Alarm()
        self._earlier_cancellations = 0
        self._has_expired = False

    def after(self, seconds: float) -> Self:
        self._alarm.set(seconds, self._expire)
        return self

    def close(self) -> None:
        self._alarm.close()

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task, self._earlier_cancellations = task, task.cancelling()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._alarm.clear()
        if self._has_expired:
            self._has_expired = False
            was_only_ours = self._task.uncancel() <= self._earlier_cancellations
            if was_only_ours and isinstance(error, asyncio.CancelledError):
                raise TimeoutError

    def _expire(self) -> None:
        self._has_expired = True
        self._task.cancel()
