"""Cases for a reply's outer status, content type and chunks."""

from independent import chunks
from independent.chunks import CONTENT_TYPE, FINAL, MAX_PLAINTEXT, TAG_BYTES, varint

from . import setup
from .case import ACCEPTED, LOST, PEER, case, data, pieces

ITEMS = [b"one", b"two"]
PLAINTEXTS = [*map(data, ITEMS), ACCEPTED]
NONCE, ONE, TWO, VERDICT, END = GOOD = pieces(*PLAINTEXTS)


def flipped(piece, at):
    damaged = bytearray(piece)
    damaged[at] ^= 1
    return bytes(damaged)


def outer():
    for status in (201, 206, 302, 400, 502):
        yield case(f"outer-status-{status}", 7, GOOD, "bad_status", status=status)
    for name, content_type in {
        "with-parameter": f"{CONTENT_TYPE}; charset=utf-8",
        "uppercase": CONTENT_TYPE.upper(),
    }.items():
        yield case(f"type-{name}", 1, GOOD, "accepted", ITEMS, content_type=content_type)
    for name, content_type in {
        "absent": None,
        "json": "application/json",
        "longer": f"{CONTENT_TYPE}2",
        "as-parameter": f"text/plain; type={CONTENT_TYPE}",
        "of-oblivious-http": "message/ohttp-chunked-res",
    }.items():
        yield case(f"type-{name}", 6, GOOD, "unknown_profile", content_type=content_type)
    as_json = {"content_type": "application/json"}
    yield case("legacy-reply", 6, [b'{"accepted":true}'], "unknown_profile", **as_json)
    unsigned = b'{"error":{"code":"NO","ca2a_response_stage":"admission"}}'
    yield case("unsigned-error", 10, [unsigned], "bad_status", status=400, **as_json)
    yield case("type-before-length", 12, [NONCE, varint(1)], "unknown_profile", **as_json)
    in_the_clear = [NONCE, varint(len(ACCEPTED) + TAG_BYTES), ACCEPTED, bytes(TAG_BYTES), END]
    yield case("records-in-the-clear", 14, in_the_clear, "bad_mac")


def lengths():
    for width in (2, 4, 8):
        yield case(
            f"lengths-in-{width}-bytes", 1, pieces(*PLAINTEXTS, width=width), "accepted", ITEMS
        )
    yield case("smallest-chunk", 12, pieces(b"\0", ACCEPTED), "accepted")
    yield case("largest-chunk", 12, pieces(ACCEPTED.ljust(MAX_PLAINTEXT, b"\0")), "accepted")
    yield case("empty-chunk", 12, pieces(b"", ACCEPTED), "malformed_reply")
    # No chunk follows these lengths, so a caller that waits for one reports a lost reply.
    for length in (1, 16, 16_401, 2**16 + 17, 2**32 + 17, 2**62 - 1):
        reply = [NONCE, ONE, varint(length)]
        yield case(f"chunk-length-{length}", 12, reply, "malformed_reply", ITEMS[:1])


def tampering():
    other_call = pieces(*PLAINTEXTS, peer=setup.received(key_seed=setup.OTHER_KEY_SEED))
    other_reply = PEER.reply(PLAINTEXTS, setup.OTHER)
    for name, row, reply, survivors in [
        ("nonce-flipped", 2, [flipped(NONCE, 31), ONE, TWO, VERDICT, END], 0),
        ("length-flipped", 2, [NONCE, flipped(ONE, 0), TWO, VERDICT, END], 0),
        ("item-flipped", 2, [NONCE, ONE, flipped(TWO, 6), VERDICT, END], 1),
        ("tag-flipped", 2, [NONCE, ONE, flipped(TWO, -1), VERDICT, END], 1),
        ("verdict-flipped", 2, [NONCE, ONE, TWO, flipped(VERDICT, 20), END], 2),
        ("final-flipped", 2, [NONCE, ONE, TWO, VERDICT, flipped(END, -1)], 2),
        ("first-dropped", 2, [NONCE, TWO, VERDICT, END], 0),
        ("second-dropped", 2, [NONCE, ONE, VERDICT, END], 1),
        ("verdict-dropped", 2, [NONCE, ONE, TWO, END], 2),
        ("chunks-swapped", 2, [NONCE, TWO, ONE, VERDICT, END], 0),
        ("chunk-repeated", 8, [NONCE, ONE, ONE, TWO, VERDICT, END], 1),
        ("chunk-of-another-call", 4, [NONCE, ONE, other_call[2], VERDICT, END], 1),
        ("chunk-of-another-reply", 8, [NONCE, ONE, other_reply[2], VERDICT, END], 1),
        ("final-of-another-reply", 8, [NONCE, ONE, TWO, VERDICT, other_reply[4]], 2),
    ]:
        yield case(name, row, reply, "bad_mac", ITEMS[:survivors])


def endings():
    for name, last in {
        "final-sealed-as-ordinary": lambda cipher: chunks.seal_final(cipher, aad=b""),
        "final-with-content": lambda cipher: chunks.seal_final(cipher, plaintext=b"\0"),
        "ordinary-sealed-as-final": lambda cipher: chunks.seal(cipher, b"\0", aad=FINAL),
    }.items():
        nonce, cipher = PEER.begin_reply(setup.NONCE)
        yield case(name, 7, [nonce, chunks.seal(cipher, ACCEPTED), last(cipher)], "bad_mac")
    for name, row, extra in [("zero", 12, b"\0"), ("final", 8, END), ("reply", 8, b"".join(GOOD))]:
        yield case(f"{name}-after-final", row, [*GOOD, extra], "malformed_reply", ITEMS)


def cuts():
    for name, reply, survivors in [
        ("before-nonce", [], 0),
        ("in-nonce", [NONCE[:-1]], 0),
        ("after-nonce", [NONCE], 0),
        ("after-length", [NONCE, ONE[:1]], 0),
        ("in-tag", [NONCE, ONE, TWO[:-1]], 1),
        ("between-items", [NONCE, ONE], 1),
        ("before-verdict", [NONCE, ONE, TWO], 2),
        ("in-length", [NONCE, ONE, TWO, VERDICT[:1]], 2),
        ("after-verdict", GOOD[:-1], 2),
        ("after-final-length", [*GOOD[:-1], END[:1]], 2),
        ("in-final-tag", [*GOOD[:-1], END[:-1]], 2),
        ("in-item", pieces(data(b"one")[:-1])[:-1], 0),
    ]:
        yield case(f"cut-{name}", 11, reply, LOST, ITEMS[:survivors])


def cases():
    for group in (outer, lengths, tampering, endings, cuts):
        yield from group()
