"""What `Client` and `AsyncClient` share: their settings, and how a call starts."""

import ssl
from collections.abc import Mapping
from typing import ClassVar, Generic, Literal, TypeVar

from . import _native
from ._constants import DEFAULT_TIMEOUT
from ._driver import Host, OnCancel, Started, task_fields
from ._errors import InvalidInput, NotSent, require, require_optional_function, starting_call
from ._http import Http
from ._identity import Identity
from ._offer import Attester
from ._own_transport import OwnTransport
from ._shapes import Shape
from ._transport import AsyncTransport, Transport
from ._trust import Trust, require_trust
from ._waiting import wait_async, wait_blocking

AnyTransport = TypeVar("AnyTransport", Transport, AsyncTransport)


def _header_fields(headers: Mapping[str, str] | None) -> list[Shape]:
    require(isinstance(headers, Mapping | None), "the headers", "a mapping", headers)
    return [Shape(name=name, value=value) for name, value in (headers or {}).items()]


@starting_call()
def sealed_options(
    timeout: float | None,
    idle_timeout: float | None,
    max_output_bytes: int | None,
    headers: Mapping[str, str] | None,
) -> Shape:
    return Shape(
        timeout=timeout,
        idle_timeout=idle_timeout,
        max_output_bytes=max_output_bytes,
        headers=_header_fields(headers),
    )


class BaseClient(Generic[AnyTransport]):
    _is_async: ClassVar[bool]
    # Only `danger` sets these.
    _fixed_secrets: Shape | None = None

    def __init__(
        self,
        url: str,
        identity: Identity,
        *,
        trust: Trust,
        headers: Mapping[str, str] | None = None,
        peer_max_age: float = DEFAULT_TIMEOUT,
        ssl_context: ssl.SSLContext | None = None,
        proxy: str | None = None,
        transport: AnyTransport | None = None,
    ) -> None:
        """Nothing is sent yet.

        Args:
            url: The agent's base URL, HTTP or HTTPS.
            identity: The caller's chain and key.
            trust: Which peers to accept.
            headers: Headers for every request, such as `Authorization`.
            peer_max_age: How many seconds an appraisal lasts.
            ssl_context: Your own CA roots, or a client certificate.
            proxy: The URL of an HTTP proxy. The environment's is never used.
            transport: A function that makes each HTTP request, instead of the built-in one.
                To carry a sealed stream it needs a method `open_stream` as well.
        """
        require(isinstance(identity, Identity), "the identity", "an Identity", identity)
        require_trust(trust)
        require_optional_function("the transport", transport)
        client = Shape(
            url=url,
            headers=_header_fields(headers),
            peer_max_age=peer_max_age,
        )
        self._caller = _native.Caller(client, identity._native, trust._native)
        self._url = url
        self._base_url = _native.base_url("the URL", url)

        wait = wait_async if self._is_async else wait_blocking
        self._transport: Http | OwnTransport
        if transport is None:
            self._transport = Http(self._base_url, ssl_context, proxy, is_async=self._is_async)
        elif ssl_context is None and proxy is None:
            self._transport = OwnTransport(transport, wait)
        else:
            sentence = "ssl_context and proxy have no effect on a transport of your own"
            raise InvalidInput(sentence, "invalid_input")
        exchange = self._transport.exchange
        self._host = Host(
            exchange,
            trust._verifier,
            sign=identity._signer.sign,
            wait=wait,
            is_built_in=transport is None,
        )

    def _close(self) -> None:
        if isinstance(self._transport, Http):
            self._transport.close()

    @starting_call()
    def _start_connect(self, timeout: float) -> Started:
        return self._caller.start(Shape(kind="Connect", options=Shape(timeout=timeout, headers=[])))

    @starting_call()
    def _start_task(
        self,
        goal: Literal["Send", "SendLegacy"],
        *,
        attester: Attester | None,
        timeout: float,
        headers: Mapping[str, str] | None,
        on_cancel: OnCancel | None,
        **options: object,
    ) -> tuple[Started, Host, OnCancel | None]:
        """Return the arguments of `run` or `drive`."""
        task = task_fields(attester=attester, **options)
        require_optional_function("on_cancel", on_cancel)
        limits = Shape(timeout=timeout, headers=_header_fields(headers))
        started = self._caller.start(Shape(kind=goal, task=task, options=limits))
        return started, self._host._replace(attest=attester), on_cancel

    @starting_call()
    def _start_sealed(
        self,
        goal: Literal["SendSealed", "StreamSealed", "Request"],
        task: Shape,
        limits: Shape,
        attester: Attester | None,
        on_cancel: OnCancel | None,
        **more: Shape,
    ) -> tuple[Started, Host, OnCancel | None]:
        require_optional_function("the attester", attester)
        require_optional_function("on_cancel", on_cancel)
        if goal != "SendSealed" and not self._transport.can_stream:
            raise NotSent("a stream needs a transport with `open_stream`", "invalid_input")
        task.attest_caller, task.fixed_secrets = attester is not None, self._fixed_secrets
        started = self._caller.start(Shape(kind=goal, task=task, options=limits, **more))
        host = self._host._replace(attest=attester, connection=self._transport.connection())
        return started, host, on_cancel

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._url!r})"
