"""HTTP written by hand, so that a fault can break it at any byte."""

import contextlib
import select
import socket
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A marker for unverified text. If it shows in a client's error or log, the client has leaked.
CANARY = "CANARY-7f3a9c51"
# How long a server's closing of an idle connection takes to reach the client.
CLOSE_IN_FLIGHT_SECONDS = 0.05


class Exchange(BaseHTTPRequestHandler):
    """One request. The server's `respond` answers it; browsers' preflights are answered here."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120
    is_kept = False
    command = None

    def handle_one_request(self):
        # Only the wait after a task is limited, or a slow machine would lose the task after a GET.
        idle_timeout = self.server.idle_timeout if self.command == "POST" else self.timeout
        if self.is_kept and not select.select([self.connection], [], [], idle_timeout)[0]:
            time.sleep(CLOSE_IN_FLIGHT_SECONDS)
            self.close_connection = True
            return
        super().handle_one_request()
        self.is_kept = True

    def do_OPTIONS(self):
        allowed = self.headers.get("Access-Control-Request-Headers", "content-type")
        self.send(200, b"", {"Access-Control-Allow-Headers": allowed})

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.respond(self)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass

    def head(self, status, headers):
        """The status line and the headers. No MAC covers them, so they carry the canary."""
        headers = {
            "Content-Type": "application/json",
            "Connection": "keep-alive" if self.server.keep_alive else "close",
            "Cache-Control": "no-store",
            "Access-Control-Allow-Origin": "*",
            "X-Note": CANARY,
            **headers,
        }
        lines = [f"HTTP/1.1 {status} {CANARY}", *(f"{k}: {v}" for k, v in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode()

    def message(self, status, body, headers=None):
        return self.head(status, {"Content-Length": len(body), **(headers or {})}) + body

    def send(self, status, body, headers=None):
        self.wfile.write(self.message(status, body, headers))
        self.close_connection |= not self.server.keep_alive

    def send_and_close(self, data):
        self.close_connection = True
        self.wfile.write(data)

    def reset(self):
        self.close_connection = True
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()


class Listener(ThreadingHTTPServer):
    """Serves on loopback from its own thread. `tls()` picks each connection's context, if any."""

    request_queue_size = 64

    def __init__(self, respond, port=0, tls=None):
        self.respond, self.tls, self.keep_alive = respond, tls, False
        self.idle_timeout, self.connections = Exchange.timeout, []
        self.allow_reuse_port = port != 0
        super().__init__(("127.0.0.1", port), Exchange)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, address):
        self.connections.append(request)
        # Clients hang up and refuse certificates: the scenarios ask them to.
        with contextlib.suppress(OSError):
            context = self.tls and self.tls()
            if context is None:
                Exchange(request, address, self)
                return
            with context.wrap_socket(request, server_side=True) as secured:
                Exchange(secured, address, self)

    def close_connections(self):
        """For plain HTTP only."""
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.shutdown()
        self.server_close()


def reserve_port():
    """A bound socket that never listens: its port refuses connections and stays ours."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return holder
