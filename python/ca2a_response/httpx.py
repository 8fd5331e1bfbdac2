"""Clients of `httpx` that carry every request inside a sealed call."""

from typing import final

from ._client import httpx_parts
from ._client.asynchronous import AsyncClient
from ._client.blocking import Client
from ._errors import missing_extra

try:
    import httpx
except ModuleNotFoundError as error:
    raise missing_extra("httpx") from error

__all__ = ["AsyncSealedClient", "AsyncSealedTransport", "SealedClient", "SealedTransport"]


class _Body(httpx_parts.Body, httpx.SyncByteStream):
    pass


class _AsyncBody(httpx_parts.AsyncBody, httpx.AsyncByteStream):
    pass


@final
class SealedTransport(httpx_parts.Transport[httpx.Request, httpx.Response], httpx.BaseTransport):
    """`SealedClient`'s transport. A client with a `proxy` or `mounts` would go around it."""

    _library = httpx
    _body_type = _Body


@final
class AsyncSealedTransport(
    httpx_parts.AsyncTransport[httpx.Request, httpx.Response], httpx.AsyncBaseTransport
):
    """`AsyncSealedClient`'s transport. A client with a `proxy` or `mounts` would go around it."""

    _library = httpx
    _body_type = _AsyncBody


class SealedClient(httpx_parts.HttpClient[Client], httpx.Client):
    """It cannot send in the clear. Any outcome but `accepted` is raised as a `CallError`."""

    _transport_type = SealedTransport


class AsyncSealedClient(httpx_parts.HttpClient[AsyncClient], httpx.AsyncClient):
    """It cannot send in the clear. Any outcome but `accepted` is raised as a `CallError`."""

    _transport_type = AsyncSealedTransport
