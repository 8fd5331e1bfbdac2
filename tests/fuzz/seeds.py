"""Write a first corpus for the fuzz targets: `python -m fuzz.seeds CORPUS`, run in tests/."""

import base64
import hashlib
import json
import sys
from pathlib import Path

from ca2a_runtime.channel import SealedChannel
from ca2a_runtime.delegation import DelegationCredential, revoke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hardware.seeds import evidence_seeds
from peer.chains import CHAINS

VECTORS = Path(__file__).resolve().parents[1] / "vectors"
LARGEST_SEED = 4096
PREFIX = "https://agentrust-io.com/extensions/ca2a/v0.1/"


def cases(group):
    return json.loads((VECTORS / f"{group}.json").read_text())["cases"]


def unpack(parts):
    return b"".join(
        (p["text"].encode() if "text" in p else bytes.fromhex(p["hex"])) * p.get("times", 1)
        for p in parts
    )


def from_vectors():
    for case in cases("canonical"):
        yield "json", unpack(case["input"])
    for case in cases("keys"):
        yield "files", unpack(case["file"])
    for case in cases("caller"):
        for delivery in case["deliveries"]:
            yield "reply", bytes([delivery["status"] != 200]) + unpack(delivery["raw"])
    for case in cases("responder"):
        yield "envelope", unpack(case["envelope"])
        for step in case["replies"]:
            yield "reply", bytes([3 if step["deny"] else 2]) + unpack(step["content"])


def offers(key):
    claims = {"platform": "software-only", "measurement": "m", "public_key": key, "nonce": "NONCE"}
    blobs = "raw_evidence", "quote_signature", "attestation_key_pem", "attestation_key_chain_pem"
    hardware = {**claims, "platform": "tpm", "role": "callee", **dict.fromkeys(blobs, "AAEC-_8")}
    for attestation in (claims, hardware):
        offer = {"channel_public_key": key, "attestation": attestation, "challenge": "c"}
        for selector in range(3):
            yield "offer", bytes([selector]) + json.dumps(offer).encode()


def files(key):
    names = {"credential_id": "a", "issuer": key, "subject": key, "signature": key * 2}
    root = {**names, "scope": ["b", "a"], "depth": 0, "parent_id": None}
    child = {**root, "depth": 1, "parent_id": "a", "not_before": 1, "not_after": 2}
    policy = {"version": 1, "trust": "pinned_key", "keys": [key]}
    for document in ([root], {"chain": [root, child]}, policy, {"version": 1, "trust": "verifier"}):
        yield "files", json.dumps(document).encode()
    yield "files", f"\ufeff{key}\r\n".encode()
    for kind in (Ed25519PrivateKey, X25519PrivateKey):
        secret = kind.from_private_bytes(bytes(range(32)))
        yield "files", secret.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def revocations():
    revoker = Ed25519PrivateKey.from_private_bytes(bytes(32))
    statements = [
        revoke(DelegationCredential.from_dict(hop), revoker, issued_at=1).to_dict()
        for hop in CHAINS["good"]
    ]
    for document in (statements[0], {"as_of": 2, "revocations": statements}):
        yield "revocation", json.dumps(document, indent=1).encode()


def messages(key):
    required = {
        "delegation_chain": CHAINS["good"],
        "requested_capability": "read",
        "record_id": "r",
        "parent_record_hash": None,
        "holder_proof": {"challenge": "CHALLENGE", "signature": "SIGNATURE"},
    }
    sealed = base64.urlsafe_b64encode(SealedChannel(key).seal(b"task")).decode().rstrip("=")
    claims = {"platform": "software-only", "measurement": "m", "public_key": key}
    attestation = {**claims, "nonce": "CHALLENGE", "role": "caller"}
    attested = {
        "caller_offer": {"channel_public_key": key, "attestation": attestation},
        "caller_possession": {"version": "ca2a-caller-offer-v2", "mac": key},
    }
    for extra in ({}, {"sealed_payload": sealed, "parent_record_hash": key}, attested):
        message = {"metadata": {PREFIX + k: v for k, v in {**required, **extra}.items()}}
        yield "message", json.dumps({**message, "parts": [{"text": "a"}]}).encode()
        yield "message", json.dumps({"params": {"message": message, "metadata": {}}}).encode()
    yield "message", b"nonce=a%20b"


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def record(kind, content):
    return bytes([kind]) + len(content).to_bytes(4) + content


def sealed_replies():
    response = record(4, canonical({"status": 200, "headers": [["content-length", "4"]]}))
    denial = {"error": {"code": "NO", "ca2a_response_stage": "handler"}}
    for status, body in ((200, {"accepted": True}), (500, denial)):
        verdict = canonical(
            {"request_sha256": "D" * 64, "status": status, "body": body, "receipt": None}
        )
        output = record(3, b"item") + bytes(3) + record(3, b"") + record(5, verdict)
        yield "sealed_reply", b"\0\7" + output
        yield "sealed_reply", b"\2\7" + response + output
    yield "sealed_reply", b"\1\7" + bytes(32) + b"\x11" + bytes(17) + bytes(17)


def sealed_requests():
    claims = {"platform": "software-only", "measurement": "m", "public_key": "SESSION"}
    attestation = {**claims, "nonce": "CHALLENGE", "role": "caller"}
    head = {
        "challenge": "CHALLENGE",
        "callee": "CALLEE",
        "signer": "SIGNER",
        "session": "SESSION",
        "delegation_chain": CHAINS["good"],
        "requested_capability": "read",
        "record_id": "r",
        "parent_record_hash": None,
        **dict.fromkeys(["grant", "parent_request_sha256", "receipt"]),
        "caller_offer": {"channel_public_key": "SESSION", "attestation": attestation},
    }
    headers = [["connection", "a"], ["a", "b"], ["ca2a_x", "c"]]
    http = {"method": "POST", "target": "/a/%2eb;c?d", "headers": headers}
    for selector, inner in ((0, b""), (2, record(4, canonical(http)))):
        records = canonical(head) + b"\n" + inner + record(3, b"task")
        yield "sealed_request", bytes([selector, 200]) + records
    yield "sealed_request", bytes.fromhex("01c8a4647a00010003") + bytes(range(80)) * 16


def sealed_terms():
    terms = {
        "challenge": "c",
        "valid_for": 60,
        "prekey": "PREKEY",
        "key_id": 7,
        "max_payload_bytes": 100,
        "signer": "11" * 32,
        "receipts": False,
        "signer_offer": None,
    }
    for selector in range(1, 5):
        yield "sealed_terms", bytes([selector]) + canonical(terms)
    lines = [f"callee=CALLEE&key={'ab' * 32}", "terms", "epoch", "1000", "1300", "cd" * 32]
    yield "sealed_terms", b"\0" + "\n".join(lines).encode()


def receipts():
    for case in cases("receipts"):
        if case["kind"] == "verify":
            yield "receipt", unpack(case["file"])
    digest = "ab" * 32
    head = {
        **dict.fromkeys(["challenge", "record_id"], "r"),
        **dict.fromkeys(["session", "parent_record_hash", "parent_request_sha256"], digest),
        "callee": "CALLEE",
        "signer": "SIGNER",
        "delegation_chain": "CHAIN",
        "requested_capability": "read",
        "caller_offer": None,
        "receipt": {"payload": digest, "request": None},
    }
    claims = {
        **dict.fromkeys(["output", "response", "body"], digest),
        "iss": "SIGNER",
        "iat": 999,
        "request_sha256": "DIGEST",
        "http_status": 200,
    }
    for grant, status, code in ((None, 200, None), (CHAINS["good"][-1], 403, "NO")):
        lines = {**head, "grant": grant}, {**claims, "status": status, "code": code}
        yield "receipt", b"\n".join(map(canonical, lines))


if __name__ == "__main__":
    peer = cases("caller")[0]["peer"]
    texts = [*from_vectors(), *offers(peer), *files(peer), *revocations(), *messages(peer)]
    texts += [*sealed_replies(), *sealed_requests(), *sealed_terms(), *receipts()]
    small = [(target, seed) for target, seed in texts if len(seed) <= LARGEST_SEED]
    for target, seed in small + evidence_seeds():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha256(seed).hexdigest()).write_bytes(seed)
