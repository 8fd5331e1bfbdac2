"""Cases for the terms in a handshake."""

import base64

from independent.terms import MEMBER, Inquiry, mac, to_base64url
from oracle import without

from . import setup
from .case import answered, unsent
from .setup import CALLEE, INQUIRY, OTHER, USUAL_OFFER, offer, offering

TERMS, VOUCHED = CALLEE.terms, USUAL_OFFER[MEMBER]
PREKEY = CALLEE.prekey.public_key
STRANGER = setup.callee(OTHER, OTHER)
LARGEST = 2**53 - 1
ORDER_8 = bytes.fromhex("e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800")


def carrying(member):
    return offer() | {MEMBER: member}


def refused(name, row, handshake):
    return unsent(f"terms-{name}", row, "invalid_offer", handshake=handshake)


def good():
    for name, changes in {
        "with-unknown-members": {
            "\uff20": "\u2028",
            "\U0001f600": [None],
            "more": {"b": 1, "a": 2},
        },
        "at-upper-limits": {"key_id": 255, "valid_for": LARGEST, "max_payload_bytes": LARGEST},
        "at-lower-limits": {"key_id": 0, "max_payload_bytes": 0},
        "with-own-challenge": {"challenge": 'not the "offer\'s"'},
        "with-receipts": {"receipts": True, "signer_offer": {}},
    }.items():
        by = setup.callee(**changes)
        yield answered(f"terms-{name}", 1, {}, by, handshake=offering(by=by))
    extended = carrying(VOUCHED | {"more": 1}) | {"ca2a_response_sealed_v1": {}}
    yield answered("terms-beside-unknown-members", 1, {}, handshake=extended)


def absent():
    yield unsent("not-offered", 6, "profile_not_offered", handshake=offer())
    older = offer() | {"ca2a_response_sealed_v1": {"max_payload_bytes": LARGEST}}
    yield unsent("only-version-1-offered", 6, "profile_not_offered", handshake=older)
    for name, member in {
        "null": None,
        "true": True,
        "empty": {},
        "without-terms": without(VOUCHED, "terms"),
        "terms-in-an-array": CALLEE.vouch(INQUIRY.key, []),
    }.items():
        yield unsent(f"offered-{name}", 6, "invalid_offer", handshake=carrying(member))
    yield refused("without-mac", 6, carrying(without(VOUCHED, "mac")))
    untrusted = offer(platform="unknown") | {MEMBER: None}
    yield unsent("appraisal-before-terms", 13, "untrusted_peer", handshake=untrusted)


def forged():
    right = VOUCHED["mac"]
    for name, wrong in {
        "flipped": right[:-1] + f"{int(right[-1], 16) ^ 1:x}",
        "shortened": right[:-2],
        "uppercase": right.upper(),
    }.items():
        yield refused(f"mac-{name}", 2, carrying(VOUCHED | {"mac": wrong}))
    yield refused("for-another-handshake", 5, carrying(CALLEE.vouch(Inquiry(OTHER).key)))
    yield refused("under-another-key", 3, carrying(STRANGER.vouch(INQUIRY.key, TERMS)))
    yield refused("of-another-agent", 3, carrying(STRANGER.vouch(INQUIRY.key)))
    # With such a key the shared secret is zero, so anyone can make this MAC.
    anyones = {"terms": TERMS, "mac": mac(bytes(32), INQUIRY.key, ORDER_8, TERMS)}
    yield refused("under-a-low-order-key", 3, offer(ORDER_8) | {MEMBER: anyones})
    for name, value in {
        "challenge": "another",
        "valid_for": TERMS["valid_for"] + 1,
        "prekey": STRANGER.terms["prekey"],
        "key_id": TERMS["key_id"] + 1,
        "max_payload_bytes": 1,
        "signer": STRANGER.terms["signer"],
        "receipts": True,
        "signer_offer": {},
        "unknown": 1,
    }.items():
        yield refused(f"{name}-changed", 2, carrying(VOUCHED | {"terms": TERMS | {name: value}}))
    stripped = CALLEE.vouch(INQUIRY.key, TERMS | {"unknown": 1}) | {"terms": TERMS}
    yield refused("unknown-removed", 2, carrying(stripped))


def malformed():
    """Each has the right MAC."""
    for name in TERMS:
        yield refused(f"without-{name}", 12, offering(without(TERMS, name)))
    # ML-KEM's first coefficient becomes 3,329, which is its modulus.
    unreduced = bytes([0x01, PREKEY[1] & 0xF0 | 0x0D]) + PREKEY[2:]
    for name, wrong in {
        "challenge": {"number": 1, "empty": ""},
        "valid_for": {"string": "300", "negative": -1},
        "key_id": {"boolean": True, "256": 256},
        "max_payload_bytes": {"string": "3", "negative": -1},
        "signer": {"null": None, "short": "ab" * 31, "uppercase": TERMS["signer"].upper()},
        "receipts": {"number": 0},
        "signer_offer": {"array": []},
        "prekey": {
            "null": None,
            "classical": to_base64url(PREKEY[-32:]),
            "long": to_base64url(PREKEY + b"\0"),
            "padded": TERMS["prekey"] + "==",
            "in-base64": base64.b64encode(PREKEY).decode().rstrip("="),
            "unreduced": to_base64url(unreduced),
            "of-order-2": to_base64url(PREKEY[:-32] + bytes(32)),
            "of-order-8": to_base64url(PREKEY[:-32] + ORDER_8),
        },
    }.items():
        for fault, value in wrong.items():
            yield refused(f"{name}-{fault}", 12, offering(TERMS | {name: value}))


def limits():
    yield unsent("terms-expired", 9, "peer_expired", handshake=offering(TERMS | {"valid_for": 0}))
    task = {"payload": b"\0\xff\0"}
    fits, too_small = (offering(TERMS | {"max_payload_bytes": size}) for size in (3, 2))
    yield answered("payload-at-offered-limit", 12, task, handshake=fits)
    yield unsent("payload-past-offered-limit", 12, "too_large", task=task, handshake=too_small)


def cases():
    for group in (good, absent, forged, malformed, limits):
        yield from group()
