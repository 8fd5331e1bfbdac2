"""Where a callee keeps its record of requests."""

import inspect
from typing import Any, Protocol, final

from .. import _native
from .._constants import DEFAULT_NAMESPACE, REDIS_SCRIPT
from .._errors import InvalidConfiguration


class Store(Protocol):
    """Runs each of the callee's three commands atomically. `docs/callee.md` specifies them."""

    async def execute(self, command: list[str], /) -> list[str]:
        """Return the command's reply."""


@final
class MemoryStore:
    """A store for exactly one worker. It is bounded, and refuses in a forked child."""

    def __init__(self) -> None:
        self._native = _native.MemoryStore()

    async def execute(self, command: list[str], /) -> list[str]:
        return self._native.execute(command)


class RedisStore:
    """A store for many workers, on a `redis.asyncio` or `valkey.asyncio` client.

    Agents that share a server need a `namespace` each.
    """

    def __init__(self, client: Any, *, namespace: str = DEFAULT_NAMESPACE) -> None:
        if not inspect.iscoroutinefunction(getattr(client, "execute_command", None)):
            raise InvalidConfiguration("RedisStore needs an asyncio client, from redis.asyncio")
        self._script = client.register_script(REDIS_SCRIPT)
        self._keys = _native.redis_keys(namespace)

    async def execute(self, command: list[str], /) -> list[str]:
        reply = await self._script(self._keys, command)
        # Which of the two it is depends on the client's `decode_responses`.
        return [word.decode() if isinstance(word, bytes) else word for word in reply]
