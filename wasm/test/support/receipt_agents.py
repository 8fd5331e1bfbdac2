"""Python agents that give receipts, as in receipts.test.js: receipt_agents.py TRUSTED_ISSUER.

It prints one line of JSON that maps each agent's name to its `url` and a `policy` that trusts it.
"""

import json
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn

from ca2a_response import Binding, Evidence
from ca2a_response.callee import Callee, Gateway, ReadableDenial, Sealed, Task

sys.path.append(str(Path(__file__).resolve().parents[3] / "tests"))
from hardware import PROVIDERS

SETTINGS = {"trusted_issuers": sys.argv[1:], "receipts": True, "cors_origins": ["*"]}


def handle(task: Task) -> Sealed:
    if task.payload == b"too much":
        raise ReadableDenial(402, "NO_FUNDS", "there is not enough")
    return Sealed(iter([b"did ", task.payload]))


async def app(scope: dict, receive: Callable, send: Callable) -> None:
    await send({"type": "http.response.start", "status": 201, "headers": []})
    await send({"type": "http.response.body", "body": b"made"})


def pinned(agent: Callee | Gateway) -> tuple:
    pin = {"keys": [agent.public_key], "signers": [agent.signer]}
    return agent, {"version": 1, "trust": "pinned_key", **pin}


def attested(host: Any) -> tuple:
    def attest(binding: Binding) -> Evidence:
        report = host.attest(binding.public_key, binding.nonce, role=binding.role)
        parts = report.raw_evidence, report.quote_signature, report.attestation_key_pem
        return Evidence(host.platform, "claimed", *parts, report.attestation_key_chain_pem)

    return Callee(handle, capabilities=["read"], attester=attest, **SETTINGS), host.policy()


agents = {
    "callee": pinned(Callee(handle, capabilities=["read"], **SETTINGS)),
    "gateway": pinned(Gateway(app, capability="read", **SETTINGS)),
    **{platform: attested(host()) for platform, host in PROVIDERS.items()},
}
listeners, by_port, plans = [], {}, {}
for name, (agent, policy) in agents.items():
    listeners.append(socket.create_server(("127.0.0.1", 0)))
    port = listeners[-1].getsockname()[1]
    by_port[port] = agent
    plans[name] = {"url": f"http://127.0.0.1:{port}", "policy": policy}


async def by_its_port(scope: dict, receive: Callable, send: Callable) -> None:
    await by_port[scope["server"][1]](scope, receive, send)


print(json.dumps(plans), flush=True)
uvicorn.Server(uvicorn.Config(by_its_port, lifespan="off", log_level="warning")).run(listeners)
