"""Answer cA2A tasks with authenticated replies, and run each one once."""

from .._errors import InvalidConfiguration
from ._callee import Callee
from ._gateway import Gateway
from ._inner_scope import GatewayTask, GatewayUser
from ._observers import DeliveryRecord, UnusableResult
from ._sealed import Sealed
from ._store import MemoryStore, RedisStore, Store
from ._task import GatewayRequest, Readable, ReadableDenial, Request, Task

__all__ = [
    "Callee",
    "DeliveryRecord",
    "Gateway",
    "GatewayRequest",
    "GatewayTask",
    "GatewayUser",
    "InvalidConfiguration",
    "MemoryStore",
    "Readable",
    "ReadableDenial",
    "RedisStore",
    "Request",
    "Sealed",
    "Store",
    "Task",
    "UnusableResult",
]
