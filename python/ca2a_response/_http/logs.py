"""Keeping our requests out of httpcore's debug log, which quotes the peer. Others' stay in it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_is_ours = ContextVar("is_ours", default=False)

for _name in ("httpcore.connection", "httpcore.http11", "httpcore.proxy"):
    logging.getLogger(_name).addFilter(lambda _: not _is_ours.get())


@contextmanager
def unlogged() -> Iterator[None]:
    token = _is_ours.set(True)
    try:
        yield
    finally:
        # The garbage collector ends an abandoned coroutine in some other context.
        with suppress(ValueError):
            _is_ours.reset(token)
