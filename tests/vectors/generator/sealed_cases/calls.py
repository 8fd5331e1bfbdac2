"""Cases for what a caller sends, and for replies that belong to another call."""

from independent.chunks import MAX_PLAINTEXT, padded

from . import setup
from .case import ACCEPTED, LONGEST_TIMEOUT_MS, PEER, case, data, pieces, unsent
from .setup import OTHER, advertising, filling


def answered(name, row, task, **options):
    peer = setup.received(task)
    return case(name, row, pieces(peer.verdict(), peer=peer), "accepted", task=task, **options)


def requests():
    reply = pieces(padded(data(b"result")), padded(ACCEPTED))
    yield case("known-answer", 1, reply, "accepted", [b"result"])
    for name, task in {
        "empty-payload": {"payload": b""},
        "binary-payload": {"payload": b"\0\xff\0"},
        "needing-no-padding": {"payload": filling(1536)},
        "in-two-chunks": {"payload": filling(MAX_PLAINTEXT + 1)},
        "with-parent": {"record_id": '\U0001f600"\n', "parent_record_hash": "ab" * 32},
        "attested": {"attest_caller": True, "capability": "write"},
    }.items():
        yield answered(f"request-{name}", 1, task)
    yield answered("timeout-at-limit", 9, {}, timeout_ms=LONGEST_TIMEOUT_MS)
    yield unsent("timeout-past-limit", 9, "invalid_input", timeout_ms=LONGEST_TIMEOUT_MS + 1)
    yield unsent("timeout-zero", 9, "invalid_input", timeout_ms=0)


def advertisements():
    yield unsent("not-offered", 6, "profile_not_offered", handshake=setup.offer())
    for name, advertisement in {
        "null": None,
        "true": True,
        "empty": {},
        "string": {"max_payload_bytes": "3"},
        "negative": {"max_payload_bytes": -1},
    }.items():
        handshake = advertising(advertisement)
        yield unsent(f"offered-{name}", 6, "profile_not_offered", handshake=handshake)
    extended = advertising({"max_payload_bytes": 2**53 - 1, "more": [1]})
    yield answered("offered-with-more", 1, {}, handshake=extended)
    task = {"payload": b"\0\xff\0"}
    fits, too_small = (advertising({"max_payload_bytes": size}) for size in (3, 2))
    yield answered("payload-at-offered-limit", 12, task, handshake=fits)
    yield unsent("payload-past-offered-limit", 12, "too_large", task=task, handshake=too_small)


def substitutions():
    """A reply's key follows `enc` and the callee's key. Only the digest tells the rest apart."""
    for name, row, other in [
        ("enc", 5, setup.received(ikm=OTHER)),
        ("lifetime", 8, setup.received(ikm=OTHER, session=OTHER)),
        ("peer", 13, setup.received(secret=OTHER)),
    ]:
        moved = pieces(data(b"moved"), other.verdict(), peer=other)
        yield case(f"another-{name}", row, moved, "bad_mac")
    stranger = setup.received(secret=OTHER)
    yield case("another-responder", 3, pieces(data(b"x"), ACCEPTED, peer=stranger), "bad_mac")
    for name, row, other in [
        ("request", 4, setup.received({"capability": "write"})),
        ("payload", 4, setup.received({"payload": b""})),
        ("session", 5, setup.received(session=OTHER)),
    ]:
        yield case(f"another-{name}", row, pieces(other.verdict()), "wrong_request")
    for name, digest in [("uppercase", PEER.digest.hex().upper()), ("empty", "")]:
        reply = pieces(PEER.verdict(request_sha256=digest))
        yield case(f"digest-{name}", 4, reply, "wrong_request")


def cases():
    for group in (requests, advertisements, substitutions):
        yield from group()
