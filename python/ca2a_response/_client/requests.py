"""HTTP requests inside sealed calls: what the httpx transports and the `proxy` command share."""

import inspect
import io
import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .._errors import InvalidInput, NotSent, require, require_optional_function
from .._http.headers import Headers, header_pairs
from .._shapes import AppRequestFields, CallStep
from .base import BaseClient
from .driver import Driver
from .identity import chosen_identity
from .options import OnReceipt, SealedOptions, granted, new_task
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
        on_receipt: OnReceipt | None = None,
    ) -> None:
        require(isinstance(capability, str), "the capability", "a str", capability)
        require_optional_function("the attester", options.get("attester"))
        if "identity" in options:
            chosen_identity(options["identity"])
        if on_receipt is not None:
            _check_on_receipt(on_receipt, options, may_be_async=client._is_async)
        if not isinstance(max_request_bytes, int) or max_request_bytes < 0:
            sentence = "the limit on a request's body must be 0 or more bytes"
            raise InvalidInput(sentence, "invalid_input")
        self._client = client
        self._stream_type: type[Stream] = stream_type
        self._capability = capability
        self._max_request_bytes = max_request_bytes
        # An iterator would serve only the first request.
        self._options = options | SealedOptions(grant=granted(options.get("grant")))
        self._on_receipt = on_receipt

    def new_body(self) -> RequestBody:
        return RequestBody(self._max_request_bytes)

    async def send(
        self,
        head: AppRequestFields,
        body: RequestBody,
        redirected_from: str | None = None,
        patience: float = math.inf,
        own_options: SealedOptions | None = None,
    ) -> Response[Stream]:
        """Return once the app has answered. `own_options` are for this request alone."""
        options = self._options if own_options is None else self._options | own_options
        driver = self._start(head, body, redirected_from, options)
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
        self,
        head: AppRequestFields,
        body: RequestBody,
        redirected_from: str | None,
        options: SealedOptions,
    ) -> Driver:
        task = new_task(self._capability, body.to_bytes() or None)
        task.http, task.redirected_from = head, redirected_from
        return self._client._send("stream", task, options, self._on_receipt)


def _check_on_receipt(on_receipt: OnReceipt, options: SealedOptions, *, may_be_async: bool) -> None:
    require_optional_function("on_receipt", on_receipt)
    if not options.get("receipt"):
        raise InvalidInput("on_receipt needs receipt=True", "invalid_input")
    if inspect.iscoroutinefunction(on_receipt) and not may_be_async:
        raise InvalidInput("an async on_receipt needs an async client", "invalid_input")
