"""Cases for what a caller sends, and for replies that belong to another call."""

from independent.chunks import MAX_PLAINTEXT, padded

from . import setup
from .case import ACCEPTED, LONGEST_TIMEOUT_MS, PEER, answered, case, data, pieces, unsent
from .setup import OTHER, OTHER_KEY_SEED, filling


def requests():
    reply = pieces(padded(data(b"result")), padded(ACCEPTED))
    yield case("known-answer", 1, reply, "accepted", [b"result"])
    for name, task in {
        "empty-payload": {"payload": b""},
        "binary-payload": {"payload": b"\0\xff\0"},
        "needing-no-padding": {"payload": filling(2048)},
        "in-two-chunks": {"payload": filling(MAX_PLAINTEXT + 1)},
        "with-parent": {"record_id": '\U0001f600"\n', "parent_record_hash": "ab" * 32},
        "attested": {"attest_caller": True, "capability": "write"},
    }.items():
        yield answered(f"request-{name}", 1, task)
    yield answered("timeout-at-limit", 9, {}, timeout_ms=LONGEST_TIMEOUT_MS)
    yield unsent("timeout-past-limit", 9, "invalid_input", timeout_ms=LONGEST_TIMEOUT_MS + 1)
    yield unsent("timeout-zero", 9, "invalid_input", timeout_ms=0)


def substitutions():
    """A reply's key follows `enc` and the prekey. Only the digest tells the rest apart."""
    stranger = setup.received(by=setup.callee(OTHER, OTHER))
    for name, row, other in [
        ("enc", 5, setup.received(key_seed=OTHER_KEY_SEED)),
        ("lifetime", 8, setup.received(by=setup.callee(prekey_seed=OTHER))),
        ("key-id", 5, setup.received(by=setup.callee(key_id=8))),
        ("peer", 13, stranger),
    ]:
        moved = pieces(data(b"moved"), other.verdict(), peer=other)
        yield case(f"another-{name}", row, moved, "bad_mac")
    yield case("another-responder", 3, pieces(data(b"x"), ACCEPTED, peer=stranger), "bad_mac")
    for name, row, other in [
        ("request", 4, setup.received({"capability": "write"})),
        ("payload", 4, setup.received({"payload": b""}, key_seed=OTHER_KEY_SEED)),
        ("session", 5, setup.received(key_seed=OTHER_KEY_SEED)),
        ("challenge", 5, setup.received(by=setup.callee(challenge="another"))),
    ]:
        yield case(f"another-{name}", row, pieces(other.verdict()), "wrong_request")
    for name, digest in [("uppercase", PEER.digest.hex().upper()), ("empty", "")]:
        reply = pieces(PEER.verdict(request_sha256=digest))
        yield case(f"digest-{name}", 4, reply, "wrong_request")


def cases():
    for group in (requests, substitutions):
        yield from group()
