"""HTTP requests inside sealed calls: what the httpx transports and the `proxy` command share."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from ._base_client import BaseClient, sealed_options
from ._driver import Host, Started, proceed
from ._errors import InvalidInput, NotSent, require, require_optional_function
from ._offer import Attester
from ._shapes import Shape
from ._stream import AsyncSealedStream, SealedStream

Headers: TypeAlias = list[tuple[bytes, bytes]]
Stream = TypeVar("Stream", SealedStream, AsyncSealedStream)

MAX_REQUEST_BYTES = 64 << 20


def header_shapes(headers: Iterable[tuple[bytes, bytes]]) -> list[Shape]:
    return [
        Shape(name=name.lower().decode("latin-1"), value=value.decode("latin-1"))
        for name, value in headers
    ]


def header_pairs(headers: Iterable[Shape]) -> Headers:
    return [(header.name.encode("latin-1"), header.value.encode("latin-1")) for header in headers]


class RequestBody:
    """A body is held whole, because one signature covers it before any of it leaves."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = io.BytesIO()

    def add(self, piece: bytes) -> None:
        self._buffer.write(piece)
        if self._buffer.tell() > self._limit:
            raise NotSent(f"the request's body has more than {self._limit:,} bytes", "too_large")

    def to_bytes(self) -> bytes:
        return self._buffer.getvalue()


@dataclass(frozen=True, repr=False)
class Response(Generic[Stream]):
    """An app's authenticated status and headers. Whoever gets one must enter and leave `body`."""

    status: int
    headers: Headers
    authentication: dict[str, str | None]
    """`assurance`, `measurement`, `peer_key` and `request_sha256`."""
    body: Stream


class Requests(Generic[Stream]):
    """Sends requests to one agent's app, under one capability."""

    def __init__(
        self,
        client: BaseClient[Any],
        capability: str,
        stream_type: type[Stream],
        *,
        timeout: float | None,
        idle_timeout: float | None,
        max_request_bytes: int,
        attester: Attester | None,
        parent_record_hash: str | None,
    ) -> None:
        require(isinstance(capability, str), "the capability", "a str", capability)
        require_optional_function("the attester", attester)
        if not isinstance(max_request_bytes, int) or max_request_bytes < 0:
            sentence = "the limit on a request's body must be 0 or more bytes"
            raise InvalidInput(sentence, "invalid_input")
        self._client = client
        self._stream_type: type[Stream] = stream_type
        self._task = Shape(capability=capability, parent_record_hash=parent_record_hash)
        self._limits = sealed_options(timeout, idle_timeout, max_output_bytes=None, headers=None)
        self._max_request_bytes = max_request_bytes
        self._attester = attester

    def check_settings(self) -> None:
        """Have the core judge them now, by starting a request that is never carried out."""
        self._start(Shape(method="GET", url="/", headers=[], redirected_from=None), self.new_body())

    def new_body(self) -> RequestBody:
        return RequestBody(self._max_request_bytes)

    async def send(
        self, head: Shape, body: RequestBody, patience: float = math.inf
    ) -> Response[Stream]:
        """Return once the app has answered. `head` is an `AppRequestFields` without `base_url`."""
        (call, step), host = self._start(head, body)
        host = host._replace(patience=patience)
        step = await proceed((call, step), host, None)
        return Response(
            status=step.response.status,
            headers=header_pairs(step.response.headers),
            authentication=vars(step.response.authentication),
            body=self._stream_type((call, step), host, None),
        )

    def _start(self, head: Shape, body: RequestBody) -> tuple[Started, Host]:
        head.base_url = self._client._base_url
        task = Shape(**vars(self._task), record_id=None, payload=body.to_bytes() or None)
        started, host, _ = self._client._start_sealed(
            "Request", task, self._limits, self._attester, None, request=head
        )
        return started, host
