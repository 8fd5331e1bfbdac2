"""Answer cA2A tasks with authenticated replies, and run each one once."""

from .._errors import InvalidConfiguration
from ._app import Callee
from ._sealed import Sealed
from ._store import MemoryStore, RedisStore, Store
from ._task import Readable, ReadableDenial, Request, Task

__all__ = [
    "Callee",
    "InvalidConfiguration",
    "MemoryStore",
    "Readable",
    "ReadableDenial",
    "RedisStore",
    "Request",
    "Sealed",
    "Store",
    "Task",
]
