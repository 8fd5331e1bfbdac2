"""What `Client` and `AsyncClient` share: their settings, and how a call starts."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Mapping
from typing import ClassVar, Generic, TypeVar

from .. import _native
from .._errors import (
    InvalidInput,
    NotSent,
    require,
    require_known,
    require_optional_function,
    starting_call,
)
from .._http.built_in import Http
from .._http.own import OwnTransport
from .._http.transport import AsyncTransport, Network, Transport
from .._http.waiting import sleep_blocking, wait_async, wait_blocking
from .._shapes import CallKind, ClientFields, SealedSecretsFields, SettingNames, TaskFields
from .._trust import Trust, require_trust
from .driver import Driver, Host
from .identity import Identity, chosen_identity
from .options import OnReceipt, SealedOptions, TaskOptions, header_fields, set_options

AnyTransport = TypeVar("AnyTransport", Transport, AsyncTransport)


class BaseClient(Generic[AnyTransport]):
    _is_async: ClassVar[bool]
    # What a sentence calls the settings that may be at fault.
    # Only `danger` sets these.
    _fixed_secrets: SealedSecretsFields | None = None

    def __init__(
        self,
        url: str,
        identity: Identity | Callable[[], Identity | Awaitable[Identity]] | None,
        *,
        trust: Trust,
        headers: Mapping[str, str] | None = None,
        peer_max_age: float | None = None,
        ssl_context: ssl.SSLContext | None = None,
        proxy: str | None = None,
        transport: AnyTransport | None = None,
    ) -> None:
        """Nothing is sent yet.

        Args:
            url: The agent's base URL, HTTP or HTTPS.
            identity: The caller's chain and key. For a chain that is renewed, a function that
                returns the current ones: it is asked at each call. With None, each call must give
                an identity.
            trust: Which peers to accept.
            headers: Headers for every request, such as `Authorization`.
            peer_max_age: How many seconds an appraisal is reused, at most 300. By default that is
                300 for sealed calls, and 30 for base calls after `connect`.
            ssl_context: Your own CA roots, or a client certificate. By default the roots are the
                system's and certifi's.
            proxy: An HTTP proxy, as `http://[user:password@]host[:port]`. The environment's is
                never used.
            transport: A function that makes each HTTP request, instead of the built-in one.
                It takes an `HttpRequest` and returns an `HttpReply`. To carry a sealed stream it
                needs a method `open_stream` as well, which returns an `HttpStream` and then makes
                the POST of every sealed call. Without that method, `idle_timeout` has no effect,
                and a sealed reply is buffered up to a little over `max_output_bytes`. Each item
                takes at least 274 bytes there, so a reply with very many short items is lost.
        """
        is_identity = isinstance(identity, Identity | None) or callable(identity)
        require(is_identity, "the identity", "an Identity or a function", identity)
        require_trust(trust)
        require_optional_function("the transport", transport)
        client = ClientFields(
            url=url,
            headers=header_fields(headers),
            peer_max_age=peer_max_age,
            setting_names=SettingNames(ca_roots="ssl_context", proxy="the proxy argument"),
        )
        if isinstance(identity, Identity):
            fixed, host = identity._native, Host(sign=identity._sign)
        else:
            fixed, host = None, Host(identify=identity)
        self._caller = _native.Caller(client, fixed, trust._native)
        self._url = url
        self._ssl_context, self._proxy = ssl_context, proxy
        self._base_url = _native.base_url("the URL", url)

        wait = wait_async if self._is_async else wait_blocking
        self._network: Network
        if transport is None:
            self._network = Http(self._base_url, ssl_context, proxy, is_async=self._is_async)
        elif ssl_context is None and proxy is None:
            self._network = OwnTransport(transport, wait)
        else:
            sentence = "ssl_context and proxy have no effect on a transport of your own"
            raise InvalidInput(sentence, "invalid_input")
        self._host = host._replace(
            network=self._network,
            appraise=trust._verifier,
            wait=wait,
            sleep=asyncio.sleep if self._is_async else sleep_blocking,
        )

    @starting_call()
    def _connect(self, timeout: float) -> Driver:
        return Driver(self._caller.connect(timeout), self._host)

    @starting_call()
    def _send(
        self,
        kind: CallKind,
        task: TaskFields,
        options: TaskOptions | SealedOptions,
        on_receipt: OnReceipt | None = None,
    ) -> Driver:
        is_sealed = kind in ("sealed", "stream")
        require_known(options, SealedOptions if is_sealed else TaskOptions)
        # Elsewhere in Python, None means that there is no limit.
        require(is_sealed or options.get("timeout", 0) is not None, "the timeout", "a number", None)
        set_options(task, options)
        if kind == "stream" and not self._network.can_stream:
            raise NotSent("a stream needs a transport with `open_stream`", "invalid_input")
        task.fixed_secrets = self._fixed_secrets
        host = self._host._replace(
            attest=options.get("attester"),
            on_cancel=options.get("on_cancel"),
            on_receipt=on_receipt,
        )
        if "identity" in options:
            identity = chosen_identity(options["identity"])
            task.identity, host = identity._native, host._replace(sign=identity._sign)
        return Driver(self._caller.send(kind, task), host)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._url!r})"
