"""Cases for calls that ask for a receipt."""

from chains import FAR_FUTURE, HOLDER_SEED
from independent import keys, receipts
from independent.callee import denial
from independent.caller import software_offer
from independent.records import HTTP, record
from oracle import compact

from . import setup
from .case import LOST, answered, case, data, pieces, unsent
from .setup import OTHER, offering

IAT = 1_700_000_000
GIVER = setup.callee(receipts=True)
STRANGER = keys.signer(OTHER).hex()
TASK = {"receipt": True, "payload": b"pay 5"}
PEER = setup.received(TASK, GIVER)
ITEMS = [b"one", b"", b"two"]
UNPAID = {"status": 402, "body": denial("handler", "UNPAID")}


def pinning(*signers):
    return {"version": 1, "trust": "pinned_key", "keys": [GIVER.key.hex()], "signers": signers}


def reply(name, row, jws, ends, items=(), verdict=(), task=TASK, by=GIVER, **options):
    """A reply with these items, and with `jws` in its verdict."""
    peer = setup.received(task, by)
    sent = pieces(*map(data, items), peer.verdict(receipt=jws, **dict(verdict)), peer=peer)
    handshake = offering(by=by)
    return case(
        f"receipt-{name}", row, sent, ends, items, task=task, handshake=handshake, **options
    )


def honest(name, row, ends, items=(), verdict=(), task=TASK, iat=IAT, **options):
    peer = setup.received(task, GIVER)
    jws = peer.sign(peer.claims(iat, items, **dict(verdict)))
    return reply(name, row, jws, ends, items, verdict, task, **options)


def given():
    yield honest("known-answer", 1, "accepted", ITEMS)
    yield honest("of-no-payload", 1, "accepted", task={"receipt": True})
    yield honest("of-an-empty-payload", 1, "accepted", task=TASK | {"payload": b""})
    offer = software_offer(bytes.fromhex(GIVER.terms["signer"]), GIVER.key.hex(), role="signer")
    attesting = setup.callee(receipts=True, signer_offer=offer)
    yield honest("keeps-the-signers-offer", 1, "accepted", by=attesting)
    yield honest("of-a-denial", 10, "denied", verdict=UNPAID)
    yield honest("of-a-denial-after-items", 10, "denied", ITEMS, UNPAID)
    for name, iat, ends in [
        ("before-the-chain", 0, "bad_receipt"),
        ("in-the-chains-first-second", 1, "accepted"),
        ("in-the-chains-last-second", FAR_FUTURE, "accepted"),
        ("after-the-chain", FAR_FUTURE + 1, "bad_receipt"),
    ]:
        yield honest(name, 9, ends, iat=iat)


def missing_or_unasked():
    yield reply("missing", 6, None, "bad_receipt", ITEMS)
    yield reply("missing-from-a-denial", 6, None, "bad_receipt", verdict=UNPAID)
    yield honest("unasked", 14, "bad_receipt", task={})
    for stage in ("admission", "duplicate", None):
        verdict, name = {"status": 403, "body": denial(stage)}, stage or "no-stage"
        yield reply(f"none-at-{name}", 10, None, "denied", verdict=verdict)
        yield honest(f"at-{name}", 10, "bad_receipt", verdict=verdict)
    *cut, _ = pieces(PEER.verdict(receipt=PEER.sign(PEER.claims(IAT))), peer=PEER)
    yield case("receipt-then-cut", 11, cut, LOST, task=TASK, handshake=offering(by=GIVER))


def wrong():
    claims = PEER.claims(IAT)
    for name, (row, value) in {
        "iss": (3, STRANGER),
        "request_sha256": (4, "00" * 32),
        "status": (7, 402),
        "code": (7, "UNPAID"),
        "http_status": (7, 200),
        "output": (2, PEER.claims(IAT, ITEMS)["output"]),
        "response": (2, claims["output"]),
        "body": (2, PEER.claims(IAT, body={"accepted": True, "paid": 5})["body"]),
    }.items():
        yield reply(f"wrong-{name}", row, PEER.sign(claims | {name: value}), "bad_receipt")
    yield reply(
        "without-the-last-item", 2, PEER.sign(PEER.claims(IAT, ITEMS[:-1])), "bad_receipt", ITEMS
    )
    other_code = PEER.sign(PEER.claims(IAT, **UNPAID) | {"code": "OTHER"})
    yield reply("of-a-denial-with-another-code", 7, other_code, "bad_receipt", verdict=UNPAID)
    seed = keys.signer_seed(GIVER.secret)
    for name, (row, jws) in {
        "by-another-signer": (3, receipts.sign(keys.signer_seed(OTHER), claims)),
        "by-and-naming-another-signer": (
            3,
            receipts.sign(keys.signer_seed(OTHER), claims | {"iss": STRANGER}),
        ),
        "by-the-caller": (3, receipts.sign(HOLDER_SEED, claims)),
        "empty": (12, ""),
        "as-claims": (12, claims),
        "with-another-header": (12, receipts.sign(seed, claims, b'{"alg":"EdDSA"}')),
        "with-unsorted-claims": (12, PEER.sign(compact(claims))),
        "with-an-unknown-claim": (12, PEER.sign(claims | {"exp": FAR_FUTURE})),
    }.items():
        yield reply(name, row, jws, "bad_receipt")


def signers():
    yield unsent("receipt-not-offered", 6, "profile_not_offered", task=TASK)
    listed, other = pinning(STRANGER, GIVER.terms["signer"]), pinning(STRANGER)
    yield honest("by-a-pinned-signer", 13, "accepted", policy=listed)
    only_the_key = {name: term for name, term in other.items() if name != "signers"}
    yield honest("under-a-pin-without-signers", 13, "accepted", policy=only_the_key)
    options = {"task": TASK, "handshake": offering(by=GIVER), "policy": other}
    yield unsent("receipt-by-a-signer-that-is-not-pinned", 13, "untrusted_peer", **options)
    yield answered("signer-pinned", 13, {}, policy=listed)
    yield unsent("signer-not-pinned", 13, "untrusted_peer", policy=other)


def cases():
    for group in (given, missing_or_unasked, wrong, signers):
        yield from group()


def http_cases():
    """The commitments are of the records as they travel, whatever headers an end drops."""
    headers = [["connection", "close"], ["x-a", "caf\xe9"]]
    task = TASK | {"http": {"method": "POST", "target": "/pay?to=b", "headers": headers}}
    response = {"status": 404, "headers": [*headers, ["content-length", "6"]]}
    peer, items = setup.received(task, GIVER), [b"one", b"two"]

    def answer(name, row, ends, released, verdict=(), **changes):
        claims = peer.claims(IAT, items, response, **dict(verdict)) | changes
        end = peer.verdict(receipt=peer.sign(claims), **dict(verdict))
        sent = pieces(record(HTTP, response), *map(data, items), end, peer=peer)
        options = {"task": task, "handshake": offering(by=GIVER)}
        return case(f"http-receipt-{name}", row, sent, ends, released, **options)

    # Unless the call is accepted, the item that completes the stated length is held back.
    yield answer("known-answer", 1, "accepted", items)
    yield answer("of-a-denial", 10, "denied", items[:1], UNPAID)
    yield answer("wrong-http_status", 7, "bad_receipt", items[:1], http_status=200)
    yield answer("without-the-response", 2, "bad_receipt", items[:1], response=None)
