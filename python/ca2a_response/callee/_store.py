"""Where a callee keeps its record of requests."""

import asyncio
import inspect
import logging
import re
from typing import Any, Protocol, final

from .. import _native
from .._constants import CALLEE
from .._errors import InvalidConfiguration
from ._wiper import Wiper

logger = logging.getLogger("ca2a_response.callee")

# Redis runs one script at a time, so more connections would only move the queue.
MAX_REDIS_CONNECTIONS = 32
# The server's own words, or the script's.
LACKING_PERMISSION = re.compile(r"no permissions? to ([^.]+)", re.IGNORECASE)


class Store(Protocol):
    """Runs each of the callee's five commands atomically. `docs/store.md` specifies them."""

    async def execute(self, command: list[str], /) -> list[str]:
        """Return the command's reply."""


@final
class MemoryStore:
    """A store for exactly one worker. It is bounded, and refuses in a forked child."""

    def __init__(self) -> None:
        self._native = _native.MemoryStore()
        self._wiper = Wiper(self._native.wipe_expired)

    async def execute(self, command: list[str], /) -> list[str]:
        reply = self._native.execute(command)
        self._wiper.watch()
        return reply


class RedisStore:
    """A store for many workers, on a `redis.asyncio` or `valkey.asyncio` client.

    Agents that share a server need a `namespace` each. The store uses up to 32 of the client's
    connections, and further commands wait. A client of a Redis Cluster serves too, since one
    namespace's keys are all on one node.

    The keys start with `ca2a-response:v1:{NAMESPACE}:`. `records` has the epoch and the records,
    and `expiries` their times. Both are deleted within five minutes once calls stop. `period-a` and
    `period-b` hold the values for prekeys, and expire with them.
    """

    def __init__(self, client: Any, *, namespace: str = CALLEE.default_namespace) -> None:
        if not inspect.iscoroutinefunction(getattr(client, "execute_command", None)):
            raise InvalidConfiguration("RedisStore needs an asyncio client, from redis.asyncio")
        self._script = client.register_script(CALLEE.redis_script)
        self._keys = _native.redis_keys(namespace)
        # The client's pool raises when it is full, so commands wait their turn here.
        pool_size = getattr(getattr(client, "connection_pool", None), "max_connections", None)
        limit = min(pool_size or MAX_REDIS_CONNECTIONS, MAX_REDIS_CONNECTIONS)
        self._connections = asyncio.Semaphore(limit)
        self._logged: str | None = None

    async def check(self) -> None:
        """Raise `InvalidConfiguration` if the Redis user lacks a permission that the store needs.

        Any other failure, such as a server that cannot be reached, is the client's own exception.
        """
        await self._run(["check"])

    async def execute(self, command: list[str], /) -> list[str]:
        try:
            return await self._run(command)
        except InvalidConfiguration as error:
            # The callee logs no error's message, and this one is safe to log.
            if str(error) != self._logged:
                self._logged = str(error)
                logger.error("%s", error)
            raise

    async def _run(self, command: list[str]) -> list[str]:
        try:
            async with self._connections:
                reply = await self._script(self._keys, command)
        except Exception as error:
            if lacking := LACKING_PERMISSION.search(str(error)):
                sentence = f"the store's Redis user has no permission to {lacking[1]}"
                raise InvalidConfiguration(sentence) from error
            raise
        # Which of the two it is depends on the client's `decode_responses`.
        return [word.decode() if isinstance(word, bytes) else word for word in reply]
