"""The servers that sidecars.py measures: our pair, a pair of nginx, and their upstreams."""

import itertools
import json
import multiprocessing
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

BINARY = Path(__file__).resolve().parents[1] / "target/release/ca2a-response"

SMALL = "0123456789abcdef" * 16
TOKENS = [b'data: {"token": "%06d"}\n\n' % number for number in range(100_000)]
BLOCK, BLOCKS = os.urandom(1 << 20), 256

NGINX = """
daemon off; pid nginx.pid; worker_processes {workers};
events {{}}
http {{
    access_log off; keepalive_requests 1000000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    scgi_temp_path .; uwsgi_temp_path .;
    {upstream}
    server {{ listen 127.0.0.1:{port} reuseport {listen}; {server} }}
}}
"""
NGINX_UPSTREAM = (
    "upstream next {{ server 127.0.0.1:{}; keepalive 32; keepalive_requests 1000000000; }}"
)
# With its default buffer of 4 KiB, nginx's download would be several times slower.
NGINX_RELAY = """
proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
proxy_buffer_size 256k; proxy_buffers 4 256k;
"""
NGINX_CALLER = """
proxy_ssl_protocols TLSv1.3; proxy_ssl_verify on; proxy_ssl_trusted_certificate ../tls.pem;
location / { proxy_pass https://next; }
"""
# `serve` logs each call, and `proxy` only those that fail.
NGINX_CALLEE = """
ssl_protocols TLSv1.3; ssl_certificate ../tls.pem; ssl_certificate_key ../tls.key;
access_log access.log; location / { proxy_pass http://next; }
"""


class Server(NamedTuple):
    port: int
    pid: int
    seconds_to_start: float

    def cpu_seconds(self) -> float:
        """With that of its workers."""
        workers = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        threads = (
            path for pid in [self.pid, *workers] for path in Path(f"/proc/{pid}").glob("task/*")
        )
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def bytes_of(self, field: str) -> int:
        [kibibytes] = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kibibytes) * 1024


class _Bulk(BaseHTTPRequestHandler):
    """Nearly all of its time is the kernel's, so Python is no limit here."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    chunks = tuple(b"%x\r\n%s\r\n" % (len(token), token) for token in [*TOKENS, b""])

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/tokens":
            head = "content-type: text/event-stream\r\ntransfer-encoding: chunked"
            pieces = self.chunks
        else:
            pieces = (BLOCK,) * BLOCKS if self.path == "/download" else (b"%d" % body.count(b"u"),)
            head = f"content-length: {sum(map(len, pieces))}"
        send = self.connection.sendall
        send(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n".encode())
        for piece in pieces:
            send(piece)


@contextmanager
def bulk_upstream() -> Iterator[int]:
    """It has a process of its own, so that it shares no interpreter lock with the client."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Bulk) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
    try:
        yield server.server_port
    finally:
        process.terminate()


class Relays(ExitStack):
    """Starts servers with their files in `folder`, and stops them when it is left."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        for name in "root", "1", "2", "3":
            run([BINARY, "keygen", name, f"--public-out={name}.pub"])
        for issuer, subject in itertools.pairwise(["root", "1", "2", "3"]):
            parent = [] if issuer == "root" else [f"--chain={issuer}.chain"]
            grant = f"--key={issuer}", f"--subject={subject}.pub", "--scope=agent"
            run([BINARY, "delegate", *grant, *parent, f"--out={subject}.chain"])
        certificate = "req -x509 -newkey ed25519 -nodes -subj /CN=next -keyout tls.key -out tls.pem"
        run(["openssl", *certificate.split()])

    def sidecars(self, upstream: int) -> list[Server]:
        """`proxy` and `serve`, at default settings."""
        who = "--many-users", "--trusted-issuer=root.pub", "--capability=agent"
        serve, key = self._sidecar("serve", f"--upstream=http://127.0.0.1:{upstream}", *who)
        caller = "--key=3", "--chain=3.chain", f"--pin={key}"
        proxy, _ = self._sidecar("proxy", f"http://127.0.0.1:{serve.port}", "agent", *caller)
        return [proxy, serve]

    def nginx_pair(self, upstream: int) -> list[Server]:
        callee = self._nginx(NGINX_RELAY + NGINX_CALLEE, upstream, listen="ssl")
        return [self._nginx(NGINX_RELAY + NGINX_CALLER, callee.port), callee]

    def small_upstream(self) -> int:
        return self._nginx(f"return 200 {SMALL};").port

    def _sidecar(self, *arguments: str) -> tuple[Server, str | None]:
        began = time.perf_counter()
        process = self._start(str(BINARY), *arguments, "--port=0", "--json")
        assert process.stdout is not None
        announced = json.loads(process.stdout.readline())
        port = int(announced["url"].rpartition(":")[2])
        return Server(port, process.pid, time.perf_counter() - began), announced.get("channel_key")

    def _nginx(self, server: str, upstream: int | None = None, listen: str = "") -> Server:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (prefix := self._folder / str(port)).mkdir()
        settings = NGINX.format(
            workers=len(os.sched_getaffinity(0)),
            upstream=NGINX_UPSTREAM.format(upstream) if upstream else "",
            port=port,
            listen=listen,
            server=server,
        )
        (prefix / "nginx.conf").write_text(settings)
        began = time.perf_counter()
        process = self._start("nginx", "-e", "stderr", "-p", str(prefix), "-c", "nginx.conf")
        while process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                return Server(port, process.pid, time.perf_counter() - began)
            time.sleep(0.01)
        raise RuntimeError(f"nginx stopped: {(self._folder / 'log').read_text()}")

    def _start(self, *command: str) -> subprocess.Popen[bytes]:
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(
                command, cwd=self._folder, stdout=subprocess.PIPE, stderr=log
            )
        self.enter_context(process)
        self.callback(process.terminate)
        return process
