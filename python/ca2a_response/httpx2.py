"""Clients of `httpx2` that carry every request inside a sealed call."""

from typing import final

from ._client import httpx_parts
from ._client.asynchronous import AsyncClient
from ._client.blocking import Client
from ._errors import missing_extra

try:
    import httpx2
except ModuleNotFoundError as error:
    raise missing_extra("httpx2") from error

__all__ = ["AsyncSealedClient", "AsyncSealedTransport", "SealedClient", "SealedTransport"]


class _Body(httpx_parts.Body, httpx2.SyncByteStream):
    pass


class _AsyncBody(httpx_parts.AsyncBody, httpx2.AsyncByteStream):
    pass


@final
class SealedTransport(httpx_parts.Transport[httpx2.Request, httpx2.Response], httpx2.BaseTransport):
    """`SealedClient`'s transport. A client with a `proxy` or `mounts` would go around it."""

    _library = httpx2
    _body_type = _Body


@final
class AsyncSealedTransport(
    httpx_parts.AsyncTransport[httpx2.Request, httpx2.Response], httpx2.AsyncBaseTransport
):
    """`AsyncSealedClient`'s transport. A client with a `proxy` or `mounts` would go around it."""

    _library = httpx2
    _body_type = _AsyncBody


class SealedClient(httpx_parts.HttpClient[Client], httpx2.Client):
    """It cannot send in the clear. Any outcome but `accepted` is raised as a `CallError`."""

    _transport_type = SealedTransport


class AsyncSealedClient(httpx_parts.HttpClient[AsyncClient], httpx2.AsyncClient):
    """It cannot send in the clear. Any outcome but `accepted` is raised as a `CallError`."""

    _transport_type = AsyncSealedTransport
