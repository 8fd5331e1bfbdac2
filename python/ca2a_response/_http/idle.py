"""The connections that wait for a client's next request, in one bounded set for the process.

No thread or timer watches them, since either would get in the way of a fork or an exit. There is
no lock either, as a finalizer may come here at any moment: whoever removes an entry owns it.
"""

import atexit
import os
import sys
import time
from typing import NamedTuple, Self

from .._constants import IDLE_CONNECTION_LIFETIME, MAX_IDLE_CONNECTIONS
from .link import Link


class Moment(NamedTuple):
    monotonic: float
    wall: float

    @classmethod
    def now(cls) -> Self:
        return cls(time.monotonic(), time.time())

    def seconds_ago(self) -> float:
        # The monotonic clock may stop while the machine sleeps.
        return max(time.monotonic() - self.monotonic, time.time() - self.wall)


class _Entry(NamedTuple):
    owner: object
    process: int
    kept_at: Moment
    idle_before: float

    def idle_seconds(self) -> float:
        return self.idle_before + self.kept_at.seconds_ago()


# In the order in which they were kept.
_entries: dict[Link, _Entry] = {}


def keep(owner: object, link: Link, idle_before: float) -> None:
    """`idle_before` is how many seconds the connection may have been idle already."""
    _entries[link] = _Entry(owner, os.getpid(), Moment.now(), idle_before)
    for oldest, entry in _entries.copy().items():
        has_room = len(_entries) <= MAX_IDLE_CONNECTIONS
        if has_room and entry.idle_seconds() <= IDLE_CONNECTION_LIFETIME:
            break
        _close(oldest)


def take(owner: object, max_idle: float) -> Link | None:
    """The owner's freshest connection, if it is fit for use. Those that are not are closed."""
    for link in reversed(_links_of(owner)):
        if (entry := _entries.pop(link, None)) is None:
            continue
        is_fresh = entry.process == os.getpid() and entry.idle_seconds() <= max_idle
        if is_fresh and link.wire.is_silent():
            return link
        link.wire.close()
    return None


def close(owner: object) -> None:
    for link in _links_of(owner):
        _close(link)


def _links_of(owner: object) -> list[Link]:
    return [link for link, entry in _entries.copy().items() if entry.owner is owner]


def _close(link: Link) -> None:
    if _entries.pop(link, None) is not None:
        link.wire.close()


def _close_all() -> None:
    for link in _entries.copy():
        _close(link)


atexit.register(_close_all)
if sys.platform != "win32":
    # This closes only the child's copies, and sends nothing.
    os.register_at_fork(after_in_child=_close_all)
