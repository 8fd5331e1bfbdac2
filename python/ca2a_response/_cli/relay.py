"""What `serve --upstream` and `proxy` share: passing HTTP messages on, over ASGI."""

import asyncio
import json
import re
from collections.abc import Coroutine, Iterable, Mapping
from urllib.parse import quote

from .. import _native
from .._http.headers import Headers, header_pairs, header_shapes
from ..callee._connection import Send
from .logs import logger
from .output import escaped


def relayed(headers: Iterable[tuple[bytes, bytes]], *unwanted: bytes) -> Headers:
    """The headers that may go on. No `ca2a-*` header is among them."""
    shapes = _native.relayed_headers(header_shapes(headers))
    if shapes is None:
        raise ValueError("a header is malformed")
    return [
        (name, _printable(value)) for name, value in header_pairs(shapes) if name not in unwanted
    ]


def _printable(value: bytes) -> bytes:
    # An HTTP library would refuse anything else midway, with an error that quotes it.
    return re.sub(rb"[\x00-\x08\x0a-\x1f\x7f]", b" ", value).strip()


def own_headers(fields: Mapping[str, str | list[str] | None]) -> Headers:
    """A `ca2a-*` header for each field that has a value. Each text is percent-encoded UTF-8."""

    def encoded(value: str | list[str]) -> bytes:
        texts = [value] if isinstance(value, str) else value
        return ",".join(quote(text, safe=":") for text in texts).encode()

    return [
        (f"ca2a-{name.replace('_', '-')}".encode(), encoded(value))
        for name, value in fields.items()
        if value is not None
    ]


async def until_either_ends(
    first: Coroutine[None, None, None], second: Coroutine[None, None, None]
) -> None:
    """Run both, cancel the one that is left, and raise what either raised."""
    tasks = [asyncio.create_task(first), asyncio.create_task(second)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    for task in tasks:
        if not task.cancelled():
            task.result()


async def send_head(send: Send, status: int, headers: Headers) -> None:
    await send({"type": "http.response.start", "status": status, "headers": headers})


async def send_piece(send: Send, piece: bytes) -> None:
    await send({"type": "http.response.body", "body": piece, "more_body": True})


async def send_end(send: Send, last_piece: bytes = b"") -> None:
    await send({"type": "http.response.body", "body": last_piece})


async def send_json(send: Send, status: int, value: object, headers: Headers) -> None:
    await send_head(send, status, [(b"content-type", b"application/json"), *headers])
    await send_end(send, json.dumps(value).encode())


def log(sentence: str) -> None:
    """For sentences of our own: never a path, a header, a body or an HTTP library's message."""
    logger.warning(escaped(sentence))
