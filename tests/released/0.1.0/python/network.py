"""What can stand between a caller and its agent: a proxy, TLS, and faults."""

import select
import socket
import socketserver
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from support import agent, serving


@contextmanager
def https_agent(folder: Path) -> Iterator[tuple[str, Path]]:
    """An agent's URL, and the certificate that it signed for itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=agent")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1)
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, SHA256())
    )
    public, secret = folder / "tls.crt", folder / "tls.key"
    public.write_bytes(certificate.public_bytes(Encoding.PEM))
    secret.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    with serving(agent(), ssl_certfile=public, ssl_keyfile=secret) as url:
        yield url, public


@contextmanager
def proxy_to(url: str) -> Iterator[tuple[str, list[bytes]]]:
    """A proxy that tunnels to one agent, and the methods that it was asked for."""
    methods: list[bytes] = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            methods.append(self.rfile.readline().split()[0])
            while self.rfile.readline().strip():
                pass
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.connection: upstream, upstream: self.connection}
                while True:
                    ready = select.select(list(other), [], [])[0][0]
                    if not (data := ready.recv(1 << 16)):
                        return
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", methods
        finally:
            server.shutdown()


@contextmanager
def intercepting(post: Callable[[Any, Any, Any], Awaitable[None]]) -> Iterator[str]:
    """An agent that makes honest handshakes, and whose tasks go to the ASGI function `post`."""
    honest = agent()

    async def app(scope: Any, receive: Any, send: Any) -> None:
        if scope.get("method") != "POST":
            return await honest(scope, receive, send)
        while (await receive()).get("more_body"):
            pass
        await post(scope, receive, send)

    with serving(app) as url:
        yield url


async def forge(scope: Any, receive: Any, send: Any) -> None:
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b'{"accepted": true}'})


async def truncate(scope: Any, receive: Any, send: Any) -> None:
    headers = [(b"content-length", b"99")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
