"""The built-in transport.

Each request gets a connection of its own. So nothing is lost to a connection that died while it
was idle, nothing is shared with a forked child, and a client has nothing to close.
"""

import asyncio
import functools
import logging
import ssl
import string
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import httpcore

from ._constants import MAX_MESSAGE_BYTES
from ._errors import NotSent, require
from ._native import VERSION, content_coding
from ._sockets import DeadlineNetwork
from ._transport import HttpReply, HttpRequest, Progress

_in_request = ContextVar("ca2a_response.in_request", default=False)

# At DEBUG, httpcore logs the peer's headers and errors that quote its bytes. Other users of
# httpcore keep their records.
for _name in ("connection", "http11", "proxy"):
    logging.getLogger(f"httpcore.{_name}").addFilter(lambda _: not _in_request.get())


@contextmanager
def _unlogged() -> Iterator[None]:
    token = _in_request.set(True)
    try:
        yield
    finally:
        _in_request.reset(token)


class Http:
    def __init__(self, url: str, ssl_context: ssl.SSLContext | None, proxy: str | None) -> None:
        is_context = isinstance(ssl_context, ssl.SSLContext | None)
        require(is_context, "ssl_context", "an ssl.SSLContext", ssl_context)
        if _locate(url)[0].scheme == b"https":
            ssl_context = ssl_context or _default_ssl_context()
        else:
            ssl_context = None
        self._ssl_context = ssl_context
        self._proxy = None if proxy is None else _read_proxy(proxy)

    async def exchange_blocking(self, request: HttpRequest, progress: Progress) -> HttpReply:
        """Never suspends."""
        arguments = _arguments(request, functools.partial(_follow, progress))
        with (
            _unlogged(),
            closing(DeadlineNetwork(request.timeout)) as network,
            httpcore.ConnectionPool(
                self._ssl_context, self._proxy, network_backend=network
            ) as pool,
            pool.stream(**arguments) as response,
        ):
            body = _Body(response)
            for chunk in response.iter_stream():
                if not body.add(chunk):
                    break
            return body.reply()

    async def exchange(self, request: HttpRequest, progress: Progress) -> HttpReply:
        streams: list[httpcore.AsyncNetworkStream] = []

        async def trace(event: str, info: dict[str, Any]) -> None:
            _follow(progress, event, info)
            if event.endswith(".connect_tcp.complete"):
                streams.append(info["return_value"])

        with _unlogged():
            try:
                async with (
                    asyncio.timeout(request.timeout),
                    httpcore.AsyncConnectionPool(self._ssl_context, self._proxy) as pool,
                    pool.stream(**_arguments(request, trace)) as response,
                ):
                    body = _Body(response)
                    async for chunk in response.aiter_stream():
                        if not body.add(chunk):
                            break
                    return body.reply()
            finally:
                # httpcore leaves a socket open if it is cancelled during the TLS handshake.
                for stream in streams:
                    await stream.aclose()


def _follow(progress: Progress, event: str, info: dict[str, Any]) -> None:
    if event.endswith(".connect_tcp.started"):
        progress.fault = "Connect"
    elif event.endswith(".start_tls.started"):
        progress.fault = "Tls"
    elif event.endswith(".send_request_headers.started") and info["request"].method != b"CONNECT":
        progress.maybe_sent, progress.fault = True, "Other"


def _arguments(request: HttpRequest, trace: object) -> dict[str, Any]:
    url, host = _locate(request.url)
    ours = {
        "Host": host,
        "User-Agent": f"ca2a-response/{VERSION}",
        "Accept-Encoding": "identity",
        "Connection": "close",
    }
    overridden = {name.lower() for name in request.headers}
    headers = {name: value for name, value in ours.items() if name.lower() not in overridden}
    return {
        "method": request.method,
        "url": url,
        "headers": headers | request.headers,
        "content": request.body,
        "extensions": {"trace": trace},
    }


def _locate(url: str) -> tuple[httpcore.URL, str]:
    """The URL in ASCII, as httpcore needs it, and its `Host` header."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        target = f"{parts.path}?{parts.query}" if parts.query else parts.path
        located = httpcore.URL(
            scheme=parts.scheme,
            host=host,
            port=parts.port,
            target=quote(target, safe=string.punctuation),
        )
        return located, parts.netloc.encode("idna").decode()
    except ValueError:
        raise NotSent("the URL has no valid host and port", "invalid_url") from None


def _read_proxy(proxy: str) -> httpcore.Proxy:
    require(isinstance(proxy, str), "the proxy", "a URL", proxy)
    try:
        parts = urlsplit(proxy)
        if parts.scheme != "http" or not parts.hostname:
            raise ValueError
        url = httpcore.URL(scheme="http", host=parts.hostname.encode("idna"), port=parts.port)
    except ValueError:
        # The URL is not quoted: it may hold a password.
        sentence = "the proxy's URL must be http://[user:password@]host[:port]"
        raise NotSent(sentence, "invalid_url") from None
    user, password = (unquote(part or "").encode() for part in (parts.username, parts.password))
    return httpcore.Proxy(url, auth=(user, password) if user else None)


_default_ssl_context = functools.cache(httpcore.default_ssl_context)


# zlib's `wbits` for each coding that the core may name.
_WINDOW_BITS = {"Gzip": zlib.MAX_WBITS | 16, "Deflate": zlib.MAX_WBITS}


class _Body:
    """A reply's body, decompressed as it arrives, up to one byte past the limit."""

    def __init__(self, response: httpcore.Response) -> None:
        codings = [value for name, value in response.headers if name.lower() == b"content-encoding"]
        bits = _WINDOW_BITS.get(content_coding(b",".join(codings).decode("latin-1")))
        self._status = response.status
        self._zlib = None if bits is None else zlib.decompressobj(bits)
        self._chunks: list[bytes] = []
        self._room = MAX_MESSAGE_BYTES + 1

    def add(self, chunk: bytes) -> bool:
        """Return whether to read on."""
        chunk = self._zlib.decompress(chunk, self._room) if self._zlib else chunk[: self._room]
        self._chunks.append(chunk)
        self._room -= len(chunk)
        return self._room > 0 and not (self._zlib and self._zlib.eof)

    def reply(self) -> HttpReply:
        if self._zlib and self._room and not self._zlib.eof:
            raise EOFError
        return HttpReply(self._status, b"".join(self._chunks))
