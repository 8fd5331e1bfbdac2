"""One HTTP/1.1 connection to an agent, which carries one request after another."""

import ssl
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

import h11

from .._native import VERSION
from .._shapes import CallAnswer
from .sockets import target_of
from .transport import HttpRequest, Progress
from .wires import Wire

MAX_HEAD_BYTES = 100 * 1024


@dataclass(frozen=True)
class Proxy:
    address: tuple[str, int]
    headers: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class Route:
    """How an agent is reached."""

    url: SplitResult
    ssl_context: ssl.SSLContext | None
    """Present for HTTPS."""
    proxy: Proxy | None


def address_of(url: SplitResult) -> tuple[str, int]:
    default_port = 443 if url.scheme == "https" else 80
    return url.hostname or "", default_port if url.port is None else url.port


class Link:
    def __init__(self, route: Route, wire: Wire) -> None:
        self.wire = wire
        self._route = route
        self._http = _new_conversation()

    async def open(self, progress: Progress) -> None:
        url, context, proxy = self._route.url, self._route.ssl_context, self._route.proxy
        host, port = address_of(url)
        progress.maybe_sent = False
        progress.fault = "connect" if proxy is None else "proxy_unreachable"
        await self.wire.connect(*((host, port) if proxy is None else proxy.address))
        if context is None:
            return
        if proxy is not None:
            await self._tunnel(
                f"[{host}]:{port}" if ":" in host else f"{host}:{port}", proxy, progress
            )
        progress.fault = "tls"
        # The context may be shared with a client that has asked for HTTP/2.
        context.set_alpn_protocols(["http/1.1"])
        await self.wire.start_tls(context, host)

    async def send(self, request: HttpRequest, progress: Progress) -> CallAnswer.Head:
        url = urlsplit(request.url)
        target = target_of(url)
        ours = {
            "Host": url.netloc,
            "User-Agent": f"ca2a-response/{VERSION}",
            "Accept-Encoding": "identity",
        }
        if self._route.proxy is not None and self._route.ssl_context is None:
            target = request.url
            ours |= self._route.proxy.headers
        if request.body is not None:
            ours["Content-Length"] = str(len(request.body))
        overridden = {name.lower() for name in request.headers}
        headers = {name: value for name, value in ours.items() if name.lower() not in overridden}

        progress.maybe_sent, progress.fault = True, "hung_up"
        reply = await self._ask(request.method, target, headers | request.headers, request.body)
        return CallAnswer.Head(
            status=reply.status_code,
            content_type=_header(reply, b"content-type"),
            content_encoding=_header(reply, b"content-encoding"),
        )

    async def read(self) -> bytes | None:
        """The next piece of the reply's body, or None at its end."""
        event = await self._next_event()
        return bytes(event.data) if isinstance(event, h11.Data) else None

    def rewind(self) -> bool:
        """Get ready for another request, if the reply ended cleanly and nothing followed it."""
        http = self._http
        is_clean = http.our_state is http.their_state is h11.DONE and not any(http.trailing_data)
        if is_clean:
            http.start_next_cycle()
        return is_clean

    async def _tunnel(self, authority: str, proxy: Proxy, progress: Progress) -> None:
        progress.fault = "proxy_refused"
        reply = await self._ask("CONNECT", authority, {"Host": authority, **proxy.headers}, None)
        if reply.status_code == 407:
            progress.fault = "proxy_wants_credentials"
        if not 200 <= reply.status_code < 300:
            raise ConnectionError
        self._http = _new_conversation()

    async def _ask(
        self, method: str, target: str, headers: dict[str, str], body: bytes | None
    ) -> h11.Response:
        head = h11.Request(method=method, target=target, headers=list(headers.items()))
        for event in (head, h11.Data(body or b""), h11.EndOfMessage()):
            if data := self._http.send(event):
                await self.wire.write(data)
        while not isinstance(reply := await self._next_event(), h11.Response):
            pass  # An interim reply, such as 100 Continue.
        return reply

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            data = await self.wire.read()
            if not data and self._http.their_state is h11.SEND_RESPONSE:
                raise EOFError
            self._http.receive_data(data)
        return event


def _new_conversation() -> h11.Connection:
    return h11.Connection(h11.CLIENT, max_incomplete_event_size=MAX_HEAD_BYTES)


def _header(reply: h11.Response, wanted: bytes) -> str | None:
    values = (value for name, value in reply.headers if name == wanted)
    return b", ".join(values).decode("latin-1") or None
