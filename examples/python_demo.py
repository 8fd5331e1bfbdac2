"""Four calls to a real `ca2a-runtime` agent on loopback, through a relay that turns hostile."""

import threading
from collections.abc import Callable
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

from ca2a_runtime.node import PeerNode
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.transport.server import serve

from ca2a_response import CallError, Chain, Client, Identity, SigningKey, Trust

# What the relay does to the agent's reply. None hangs up instead.
Meddling = Callable[[bytes], bytes | None]


class Relay(BaseHTTPRequestHandler):
    """Stands where a gateway that ends TLS would."""

    agent_port: int
    meddle: Meddling

    def do_GET(self) -> None:
        self.answer(*self.forward(None))

    def do_POST(self) -> None:
        status, reply = self.forward(self.rfile.read(int(self.headers["Content-Length"])))
        if (meddled := Relay.meddle(reply)) is not None:
            self.answer(status, meddled)

    def forward(self, body: bytes | None) -> tuple[int, bytes]:
        agent = HTTPConnection("127.0.0.1", self.agent_port)
        agent.request(self.command, self.path, body)
        with agent.getresponse() as reply:
            return reply.status, reply.read()

    def answer(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def start(server: HTTPServer) -> int:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def main() -> None:
    root, caller = SigningKey.generate(), SigningKey.generate()
    identity = Identity(Chain.issue(root, caller.public_key, ["read", "write"]), caller)

    agent = PeerNode(LocalPolicy.of({"read"}), trusted_root_issuers={root.public_key})
    Relay.agent_port = start(serve(agent, port=0))
    url = f"http://127.0.0.1:{start(HTTPServer(('127.0.0.1', 0), Relay))}"
    client = Client(url, identity, trust=Trust.pinned_key(agent.channel_public_key))
    print(f"A ca2a-runtime agent that allows 'read' is behind a relay at {url}.")

    calls: list[tuple[str, str, Meddling]] = [
        ("Ask to read.", "read", lambda reply: reply),
        ("Ask to write.", "write", lambda reply: reply),
        ("The relay edits the reply.", "read", lambda reply: reply.replace(b'"read"', b'"admin"')),
        ("The relay hangs up after the agent ran the task.", "read", lambda reply: None),
    ]
    for number, (story, capability, meddle) in enumerate(calls, 1):
        Relay.meddle = meddle
        print(f"\n{number}. {story}")
        try:
            reply = client.send_task(capability, payload=b"only the agent can read this")
        except CallError as error:
            print(f"   {error.outcome}: {error}\n   execution: {error.execution}")
        else:
            print(f"   {reply.outcome}: the agent granted {reply.body['granted_capability']!r}")
            print(f"   assurance: {reply.assurance}")


if __name__ == "__main__":
    main()
