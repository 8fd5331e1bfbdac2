"""HTTP requests inside sealed calls: what the httpx transports and the `proxy` command share."""

import io
import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .._errors import InvalidInput, NotSent, require, require_optional_function
from .._http.headers import Headers, header_pairs
from .._shapes import AppRequestFields, CallStep
from .base import BaseClient
from .driver import Driver
from .options import SealedOptions, new_task
from .stream import AsyncSealedStream, SealedStream

Stream = TypeVar("Stream", SealedStream, AsyncSealedStream)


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
        max_request_bytes: int,
        options: SealedOptions,
    ) -> None:
        require(isinstance(capability, str), "the capability", "a str", capability)
        require_optional_function("the attester", options.get("attester"))
        if not isinstance(max_request_bytes, int) or max_request_bytes < 0:
            sentence = "the limit on a request's body must be 0 or more bytes"
            raise InvalidInput(sentence, "invalid_input")
        self._client = client
        self._stream_type: type[Stream] = stream_type
        self._capability = capability
        self._max_request_bytes = max_request_bytes
        self._options = options

    def check_settings(self) -> None:
        """Have the core judge them now, by starting a request that is never carried out."""
        self._start(AppRequestFields(method="GET", target="/", headers=[]), self.new_body(), None)

    def new_body(self) -> RequestBody:
        return RequestBody(self._max_request_bytes)

    async def send(
        self,
        head: AppRequestFields,
        body: RequestBody,
        redirected_from: str | None = None,
        patience: float = math.inf,
    ) -> Response[Stream]:
        """Return once the app has answered."""
        driver = self._start(head, body, redirected_from)
        driver.patience = patience
        step = await driver.proceed()
        assert isinstance(step, CallStep.Response)
        return Response(
            status=step.response.status,
            headers=header_pairs(step.response.headers),
            authentication=vars(step.authentication),
            body=self._stream_type(driver),
        )

    def _start(
        self, head: AppRequestFields, body: RequestBody, redirected_from: str | None
    ) -> Driver:
        task = new_task(self._capability, body.to_bytes() or None)
        task.http, task.redirected_from = head, redirected_from
        return self._client._send("stream", task, self._options)
