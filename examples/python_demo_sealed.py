"""Two sealed streams from our own callee on loopback, through a relay that cuts the second off."""

import asyncio
import socket
import threading
from collections.abc import AsyncIterator
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import uvicorn

from ca2a_response import CallError, Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Callee, Sealed, Task


def handle(task: Task) -> Sealed:
    async def words() -> AsyncIterator[bytes]:
        for word in (task.payload or b"").upper().split():
            yield word + b" "
            await asyncio.sleep(0.15)

    return Sealed(words())


class Relay(BaseHTTPRequestHandler):
    """Passes on the first `allowance` bytes of each reply, as they come."""

    agent_port: int
    allowance: int

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        agent = HTTPConnection("127.0.0.1", self.agent_port)
        agent.request(self.command, self.path, body, {"Connection": "close"})
        with agent.getresponse() as reply:
            self.send_response_only(reply.status)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.end_headers()
            room = self.allowance
            while room and (piece := reply.read1(room)):
                room -= self.wfile.write(piece)

    do_GET = do_POST = forward


def start(app: Callee) -> int:
    listener = socket.create_server(("127.0.0.1", 0))
    # uvloop can crash the process if its thread is still running when Python exits.
    server = uvicorn.Server(uvicorn.Config(app, loop="asyncio", log_level="warning"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    port: int = listener.getsockname()[1]
    return port


def main() -> None:
    root, caller = SigningKey.generate(), SigningKey.generate()
    identity = Identity(Chain.issue(root, caller.public_key, ["shout"]), caller)

    app = Callee(
        handle, trusted_issuers=[root.public_key], capabilities=["shout"], sealed="require"
    )
    Relay.agent_port = start(app)
    relay = HTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{relay.server_port}"
    client = Client(url, identity, trust=Trust.pinned_key(app.public_key))
    print(f"\nAn agent of ours that streams sealed output is behind a relay at {url}.")

    calls = [
        ("The relay passes on what it cannot read.", 100_000),
        ("It cuts the stream off.", 1000),
    ]
    for number, (story, allowance) in enumerate(calls, 1):
        Relay.allowance = allowance
        print(f"\n{number}. {story}\n   output: ", end="")
        try:
            with client.stream_sealed_task("shout", "only the caller can read this") as stream:
                for item in stream:
                    print(item.decode(), end="", flush=True)
        except CallError as error:
            print(f"\n   {error.outcome}: {error}\n   execution: {error.execution}")
        else:
            print(f"\n   {stream.accepted.outcome}: the output is whole")
            print(f"   assurance: {stream.accepted.assurance}")


if __name__ == "__main__":
    main()
