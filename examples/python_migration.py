"""The same call through `ca2a-runtime` on this core, and through `Client`.

It reads chain.json and caller.pem. Put your agent's URL in place of the one here.
"""

import json
from pathlib import Path

from ca2a_runtime.delegation.credential import DelegationCredential
from ca2a_runtime.transport.client import send_task
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

import ca2a_response.reference
from ca2a_response import Client, Identity, SigningKey, Trust

# The reference's own client.
ca2a_response.reference.install()

hops = json.loads(Path("chain.json").read_text())["chain"]
holder_key = load_pem_private_key(Path("caller.pem").read_bytes(), password=None)
assert isinstance(holder_key, Ed25519PrivateKey)
body = send_task(
    "https://agent.example",
    [DelegationCredential.from_dict(hop) for hop in hops],
    "read",
    "record-1",
    holder_key=holder_key,
    require_authenticated_response=True,
)

ca2a_response.reference.uninstall()

# Ours.
identity = Identity(hops, SigningKey.from_bytes(holder_key.private_bytes_raw()))
client = Client("https://agent.example", identity, trust=Trust.unattested())
reply = client.send_task("read", record_id="record-1")

assert reply.body["record"] == body["record"]
