"""The real callees behind the fault server."""

import functools
import http.client
import socket
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ca2a_runtime.node import PeerNode
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.transport.server import serve
from chains import ROOT_KEY
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

sys.path.append(str(Path(__file__).resolve().parents[1]))
from hardware import PROVIDERS


@dataclass
class Upstream:
    url: str
    # Lets a fault play a peer that misbehaves under its real key.
    channel_secret: X25519PrivateKey
    # Trust policies that only this callee's scenarios use, by name.
    policies: dict[str, dict] = field(default_factory=dict)

    @property
    def channel_key(self):
        return self.channel_secret.public_key().public_bytes_raw().hex()

    def request(self, method, path, body=None):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()


def reference(policies=(), **node_options):
    """Start the reference server. `node_options` go to its `PeerNode`, as `provider=` does."""
    node = PeerNode(LocalPolicy.of({"read"}), trusted_root_issuers={ROOT_KEY}, **node_options)
    server = serve(node, port=0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return Upstream(f"http://127.0.0.1:{server.server_port}", node._private_key, dict(policies))


def ours(secret=None):
    """Start this project's callee, which needs `ca2a_response` installed."""
    import uvicorn

    from ca2a_response import ChannelKey
    from ca2a_response.callee import Callee, MemoryStore

    secret = secret or X25519PrivateKey.generate()
    app = Callee(
        lambda task: None,
        trusted_issuers=[ROOT_KEY],
        capabilities=["read"],
        channel_key=ChannelKey.from_bytes(secret.private_bytes_raw()),
        store=MemoryStore(),
    )
    listener = socket.create_server(("127.0.0.1", 0))
    # uvloop can crash the process if its thread is still running when Python exits.
    server = uvicorn.Server(uvicorn.Config(app, loop="asyncio", log_level="warning"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return Upstream(f"http://127.0.0.1:{listener.getsockname()[1]}", secret)


def synthetic_hardware(platform, **options):
    provider = PROVIDERS[platform](**options)
    return reference({"hardware": provider.policy()}, provider=provider)


# A scenario's "upstream" names one of these. Each call starts a callee with a new key.
STARTERS = {
    "reference": reference,
    "ours": ours,
    "reference_requiring_attestation": lambda: reference(require_caller_attestation="any"),
    "synthetic_sev_snp": lambda: synthetic_hardware("sev-snp"),
    "synthetic_tdx": lambda: synthetic_hardware("tdx"),
    "synthetic_vlek": lambda: synthetic_hardware("sev-snp", carried=True, csp_id="cloud"),
    "synthetic_tdx_fleet": lambda: synthetic_hardware("tdx", carried=True),
    "synthetic_azure": lambda: synthetic_hardware("azure", carried=True),
    "synthetic_tpm": lambda: synthetic_hardware("tpm"),
}


@functools.cache
def running(name, restarted=False):
    return STARTERS[name]()
