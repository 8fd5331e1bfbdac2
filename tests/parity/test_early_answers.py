"""An upstream that answers before it has read a large body."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cases import MEGABYTES
from parties import PATIENCE, running

from ca2a_response.httpx import SealedClient

# More than the system's buffers hold, in both directions together.
BODY = MEGABYTES * 3
is_over = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = len(BODY) if self.path == "/echo" else 0
        self.send_response(200 if length else 401)
        self.send_header("content-length", length)
        self.end_headers()
        while length and (piece := self.rfile.read1(1 << 16)):
            self.wfile.write(piece)
            length -= len(piece)
        if self.path == "/stay":
            is_over.wait(PATIENCE)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def http(parties):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as upstream:
        threading.Thread(target=upstream.serve_forever, args=(0.01,)).start()
        try:
            with running(
                parties.serve_command(f"http://127.0.0.1:{upstream.server_port}")
            ) as serve:
                client = parties.client(serve.url, serve.channel_key)
                with SealedClient(client, "agent") as sealed:
                    yield sealed
        finally:
            is_over.set()
            upstream.shutdown()


@pytest.mark.parametrize("path", ["/hang-up", "/stay"])
def test_its_refusal_arrives(http, path):
    assert http.post(path, content=BODY).status_code == 401


def test_it_still_gets_the_rest_of_the_body(http):
    assert http.post("/echo", content=BODY).content == BODY
