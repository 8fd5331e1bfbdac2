"""Write the messages and reply bodies that every contender uses: fixtures.py DIRECTORY."""

import json
import sys
from pathlib import Path
from typing import Any

from ca2a_runtime.attestation import seal_to_peer, verify_offer
from ca2a_runtime.delegation.credential import DelegationCredential, new_keypair
from ca2a_runtime.delegation.holder import build_holder_proof
from ca2a_runtime.node import PeerNode
from ca2a_runtime.peer import PeerRequest
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.transport.a2a_adapter import attach_ca2a_metadata
from ca2a_runtime.transport.wire import serialize_peer_result

# Payload bytes in the request, and small records in the reply.
SIZES = {"typical": (256, 0), "medium": (48_000, 300), "large": (700_000, 4_500)}
HOPS = 3


def exchange(payload_bytes: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """A task and its provenance body, both made by the reference."""
    keys = [new_keypair() for _ in range(HOPS + 1)]
    chain = [
        DelegationCredential(
            credential_id=f"credential-{depth}",
            issuer=keys[depth][1],
            subject=keys[depth + 1][1],
            scope=frozenset({"read", "write"}),
            depth=depth,
            parent_id=f"credential-{depth - 1}" if depth else None,
        ).sign(keys[depth][0])
        for depth in range(HOPS)
    ]
    node = PeerNode(LocalPolicy.of({"read"}), trusted_root_issuers={keys[0][1]})
    peer = verify_offer(node.offer("nonce"), expected_nonce="nonce")
    sealed = seal_to_peer(peer, bytes(payload_bytes))
    proof = build_holder_proof(
        keys[-1][0],
        chain[-1],
        audience=peer.public_key,
        challenge=node.issue_challenge(),
        requested_capability="read",
        record_id="record-1",
        sealed_payload=sealed,
    )
    request = PeerRequest(chain, "read", "record-1", sealed_payload=sealed, holder_proof=proof)
    message = attach_ca2a_metadata({}, request)
    return message, serialize_peer_result(node.handle(message))


def small_record(index: int) -> dict[str, Any]:
    return {
        "id": index,
        "name": f"item-{index:05}",
        "tags": ["alpha", "beta"],
        "active": index % 2 == 0,
        "owner": None,
    }


def main(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for size, (payload_bytes, records) in SIZES.items():
        message, body = exchange(payload_bytes)
        if records:
            body["items"] = [small_record(index) for index in range(records)]
        for name, value in ("message", message), ("body", body):
            (directory / f"{size}.{name}.json").write_text(json.dumps(value, separators=(",", ":")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
