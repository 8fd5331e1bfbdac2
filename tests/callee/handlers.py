"""A client of one handler, and streams of both kinds."""

from contextlib import contextmanager

import pytest
from servers import IDENTITY, Denial, callee, outcome_of, serving, verdict

from ca2a_response import Client, Trust

CANARY = "canary-7f3a"
HANDLER_FAILED = Denial("HANDLER_FAILED", "handler", "unknown")


@contextmanager
def client_of(handler, around=lambda app: app, **settings):
    with serving(around(callee(handler, **settings))) as url:
        yield Client(url, IDENTITY, trust=Trust.unattested())


def read_all(client, payload=None):
    items = []
    with client.stream_sealed_task("read", payload) as stream:
        outcome_of(items.extend, stream)
    return items, verdict(outcome_of(lambda: stream.accepted))


async def as_async(items):
    try:
        for item in items:
            yield item
    finally:
        items.close()


EITHER_STREAM = pytest.mark.parametrize("kind", [iter, as_async], ids=["sync", "async"])
