"""Requests to a vendor's service, a mirror or a cloud's metadata service."""

import ssl
import string
from dataclasses import dataclass
from urllib.parse import quote

import httpcore

from .._constants import MAX_MESSAGE_BYTES
from .._errors import InvalidConfiguration, InvalidInput
from .._http.sockets import DeadlineNetwork, default_ssl_context, locate
from .._native import VERSION, base_url
from ._error import AttesterError

TIMEOUT = 10
_FAILURES = (OSError, httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException)


@dataclass(frozen=True)
class Reply:
    body: bytes
    headers: dict[str, str]
    """By name, in lower case."""


def checked_url(name: str, url: str) -> str:
    """The URL as `request` needs it. That of a single file may have a query."""
    start, mark, query = url.partition("?")
    try:
        return base_url(name, start) + mark + quote(query, string.punctuation)
    except InvalidInput as error:
        raise InvalidConfiguration(str(error)) from None


def request(
    url: str, ssl_context: ssl.SSLContext | None = None, json: bytes | None = None
) -> Reply:
    """GET `url`, or POST `json` to it. No redirect is followed and no proxy is used."""
    located, host = locate(url)
    if located.scheme == b"https":
        ssl_context = ssl_context or default_ssl_context()
    headers: dict[bytes | str, bytes | str] = {
        "Host": host,
        "User-Agent": f"ca2a-response/{VERSION}",
    }
    if json is not None:
        headers["Content-Type"] = "application/json"
    network = DeadlineNetwork()
    network.restart(TIMEOUT)
    method = "GET" if json is None else "POST"
    try:
        with (
            httpcore.ConnectionPool(ssl_context, network_backend=network) as pool,
            pool.stream(method, located, headers=headers, content=json) as response,
        ):
            return _read(url, response)
    except _FAILURES as error:
        raise AttesterError(f"{url} gave no whole reply: {type(error).__name__}") from error
    finally:
        network.close()


def _read(url: str, response: httpcore.Response) -> Reply:
    if response.status != 200:
        raise AttesterError(f"{url} answered with status {response.status}")
    body = bytearray()
    for piece in response.iter_stream():
        body += piece
        if len(body) > MAX_MESSAGE_BYTES:
            raise AttesterError(f"{url} sent more than {MAX_MESSAGE_BYTES:,} bytes")
    headers = {name.decode().lower(): value.decode("latin-1") for name, value in response.headers}
    return Reply(bytes(body), headers)
