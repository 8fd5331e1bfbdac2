"""The timer that lets the core wipe its secrets on time while no request comes."""

import asyncio
import os
from collections.abc import Callable


class Wiper:
    def __init__(self, wipe_expired: Callable[[], float | None]) -> None:
        self._wipe_expired = wipe_expired
        self._timer_loop: asyncio.AbstractEventLoop | None = None
        self._timer_process = 0

    def watch(self) -> None:
        """Call this whenever the core may have taken a secret."""
        # One callee may serve several event loops, and a timer stops with its own or at a fork.
        loop = self._timer_loop
        if loop is None or not loop.is_running() or self._timer_process != os.getpid():
            self._wipe()

    def _wipe(self) -> None:
        self._timer_loop = None
        if (seconds := self._wipe_expired()) is not None:
            self._timer_loop, self._timer_process = asyncio.get_running_loop(), os.getpid()
            self._timer_loop.call_later(seconds, self._wipe)
