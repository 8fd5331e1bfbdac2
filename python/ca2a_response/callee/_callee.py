"""An agent that is one function of a task."""

import inspect
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, Unpack

from .._constants import CALLEE
from .._errors import require, require_known
from .._shapes import AdmittedTaskFields
from ._connection import Event, Receive, Send
from ._endpoints import Endpoints
from ._handler_run import HandlerRun, Handling
from ._run import Run
from ._settings import Settings, as_configuration, callee_fields
from ._task import Handler
from ._turns import Turn


class Callee(Endpoints):
    """An agent's endpoints: an ASGI app that admits tasks and passes each to `handler` once.

    `handler(task)`, sync or async, returns None or `Readable(data)`, or raises `ReadableDenial`.
    To a sealed call, which is encrypted, it may return `Sealed(result)`. The reply to any other
    call is authenticated, not encrypted: anyone on the path can read it.

    Give either `capabilities`, or a `policy(request)` that returns those which it allows.
    Times are in seconds. `docs/callee.md` has every setting and its default.
    """

    def __init__(
        self,
        handler: Handler,
        *,
        trusted_issuers: Iterable[str],
        sealed: Literal["off", "allow", "require"] | None = None,
        legacy: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        require_known(settings, Settings)
        limit = settings.get("max_concurrent_tasks")
        turn_is_thread = limit is None and not inspect.iscoroutinefunction(handler)
        with as_configuration():
            require(callable(handler), "the handler", "a function", handler)
            fields = callee_fields(trusted_issuers, settings)
            fields.sealed, fields.legacy = sealed, legacy
            fields.has_handler_threads = turn_is_thread
            super().__init__(fields, settings)
        pool = ThreadPoolExecutor(limit or CALLEE.handler_threads)
        self._handling = Handling(handler, pool, turn_is_thread)

    async def _live(self, scope: Event, receive: Receive, send: Send) -> None:
        for _ in "startup", "shutdown":
            await send({"type": f"{(await receive())['type']}.complete"})

    def _start(self, scope: Event, task: AdmittedTaskFields, turn: Turn) -> Run:
        return HandlerRun(self._handling, task, turn, self._host.observers.failed)
