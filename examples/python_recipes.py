"""Base calls: outcomes, asyncio, chains, your own signer and transport, and a call's steps.

It reads chain.json, caller.pem and agent.pub. Put your agent's URL in place of the one here.
"""

import asyncio
from pathlib import Path

import httpcore

from ca2a_response import (
    Accepted,
    AsyncClient,
    CallError,
    Chain,
    ChannelKey,
    Client,
    ConnectFailed,
    Denied,
    Evidence,
    Handshake,
    HttpReply,
    HttpRequest,
    Identity,
    InvalidJson,
    Peer,
    PendingResponse,
    SigningKey,
    Trust,
    canonicalize,
)

# A first call.
chain = Chain.from_json(Path("chain.json").read_bytes())
identity = Identity(chain, SigningKey.parse(Path("caller.pem").read_bytes()))
trust = Trust.pinned_key(Path("agent.pub").read_text())
client = Client("https://agent.example", identity, trust=trust)

reply = client.send_task("read", payload=b"only the agent can read this")
print(reply.assurance, reply.body["record"]["record_hash"])

# Outcomes.
try:
    client.send_task("write")
except Denied as denial:
    print("the agent said no:", denial.status, denial.code)
except CallError as error:
    print("safe to try again" if error.execution == "not_started" else "it may have run", error)


# Two calls at once, on one appraisal.
async def read_twice() -> tuple[Accepted, Accepted]:
    client = AsyncClient("https://agent.example", identity, trust=trust)
    await client.connect()
    return await asyncio.gather(client.send_task("read"), client.send_task("read"))


first, second = asyncio.run(read_twice())

# Issuing a chain.
root, planner, worker = (SigningKey.generate() for _ in range(3))
granted = Chain.issue(root, planner.public_key, ["read", "write"])
narrowed = granted.extend(planner, worker.public_key, ["read"], not_after=2_000_000_000)

assert narrowed.leaf.subject == worker.public_key
assert Chain.from_json(narrowed.to_json()) == narrowed


# Your own signer and attester.
class RemoteKey:
    key = SigningKey.parse(Path("caller.pem").read_bytes())  # Stands in for the HSM.
    public_key = key.public_key

    def sign(self, message: bytes) -> bytes:
        return self.key.sign(message)


client = Client("https://agent.example", Identity(chain, RemoteKey()), trust=trust)
reply = client.send_task("read", attester=lambda binding: Evidence.software_only())
assert reply.body["caller_attestation"] == "software-only"

# Your own transport. This one reads without a bound, and httpcore logs the agent's headers at
# DEBUG. Both are yours to limit.
pool = httpcore.ConnectionPool(keepalive_expiry=0.5)


def pooled(request: HttpRequest) -> HttpReply:
    headers = list(request.headers.items())
    try:
        reply = pool.request(request.method, request.url, headers=headers, content=request.body)
    except httpcore.ConnectError:
        raise ConnectFailed from None
    return HttpReply(reply.status, reply.content)


Client("https://agent.example", identity, trust=trust, transport=pooled).send_task("read")

# The steps of a call, one by one.
handshake = Handshake(trust)
offer = pool.request("GET", "https://agent.example" + handshake.path)
peer = handshake.finish(offer.status, offer.content)

pending = PendingResponse(peer, identity.build_message(peer, "read"), timeout=30)
url = "https://agent.example/ca2a/task/authenticated"
answer = pool.request("POST", url, content=pending.request_bytes)
reply = pending.verify(answer.status, answer.content)
pool.close()

# The agent's half. It checks no chain, holder proof or replay; a `Callee` does.
key = ChannelKey.generate()
pending = PendingResponse(Peer.unattested(key.public_key), {"ask": 1})

responder = key.receive(pending.request_bytes)
said = responder.accept({"accepted": True, "got": responder.unverified_message["ask"]})

assert pending.verify(said.status, said.bytes).body == {"accepted": True, "got": 1}

# The protocol's JSON.
assert canonicalize(b'{"b": 1, "a": [true]}') == b'{"a":[true],"b":1}'
try:
    canonicalize({"parts": [{"score": 0.5}]})
except InvalidJson as error:
    fault = error.reason, error.path
assert fault == ("not_an_integer", "$.parts[0].score")
