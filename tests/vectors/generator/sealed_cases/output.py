"""Cases for a reply's records: their order, padding and sizes."""

from independent.caller import ITEM_CHARGE
from independent.chunks import split
from independent.records import DATA, HEAD, HTTP, LIMITS, PROOF, VERDICT, prefix, record

from .case import ACCEPTED, LOST, case, data, pieces

ONE = data(b"one")


def layouts():
    items = [b"one", b"", b"\0\0\xff\0", ACCEPTED[:5]]
    found = [*map(data, items), ACCEPTED]
    for name, plaintexts in {
        "records-in-one-chunk": [b"".join(found)],
        "records-across-chunks": split(b"".join(found), 7),
        "padding-around-records": [b"\0" + b"\0\0".join(found) + b"\0"],
        "padding-in-own-chunks": [b"\0", found[0], bytes(3), b"".join(found[1:]), b"\0"],
    }.items():
        yield case(name, 1, pieces(*plaintexts), "accepted", items)
    yield case("no-items", 1, pieces(ACCEPTED), "accepted")
    yield case("one-empty-item", 1, pieces(data(b""), ACCEPTED), "accepted", [b""])
    # The zeros in the length and in the item each arrive alone, and are not padding.
    bytewise = pieces(*split(data(b"\0a"), 1), ACCEPTED)
    yield case("item-byte-by-byte", 1, bytewise, "accepted", [b"\0a"])
    many = pieces(*[b"\0"] * 256, ONE, ACCEPTED)
    yield case("chunk-number-past-one-byte", 1, many, "accepted", [b"one"])


def order():
    for name, row, after_first_item in [
        ("head-in-reply", 14, [record(HEAD, {}), ACCEPTED]),
        ("proof-in-reply", 14, [record(PROOF, bytes(64)), ACCEPTED]),
        ("record-type-6", 14, [record(6, b""), ACCEPTED]),
        ("record-type-255", 14, [record(255, b""), ACCEPTED]),
        ("item-after-verdict", 12, [ACCEPTED, data(b"late")]),
        ("two-verdicts", 8, [ACCEPTED, ACCEPTED]),
        ("no-verdict", 12, []),
        ("final-in-prefix", 12, [ONE[:3]]),
        ("final-in-item", 12, [ONE[:-1]]),
        ("final-in-verdict", 12, [ACCEPTED[:-1]]),
        ("final-in-prefix-after-verdict", 12, [ACCEPTED, ONE[:1]]),
        ("type-before-size", 12, [prefix(HEAD, 2**32 - 1)]),
        ("order-before-size", 12, [ACCEPTED, prefix(DATA, 2**32 - 1)]),
    ]:
        yield case(name, row, pieces(ONE, *after_first_item), "malformed_reply", [b"one"])
    yield case("final-alone", 12, pieces(), "malformed_reply")
    yield case("padding-alone", 12, pieces(bytes(4)), "malformed_reply")
    unasked = record(HTTP, {"status": 200, "headers": []})
    yield case("http-for-a-plain-task", 14, pieces(unasked, ACCEPTED), "malformed_reply")


def announced_sizes():
    """Each reply stops after a length. One that is allowed leaves the reply merely cut short."""
    largest = LIMITS[DATA]
    for name, kind, length, stream, plain in [
        ("verdict-at-limit", VERDICT, LIMITS[VERDICT], LOST, LOST),
        ("verdict-past-limit", VERDICT, LIMITS[VERDICT] + 1, "too_large", "too_large"),
        ("output-at-default-limit", DATA, largest - ITEM_CHARGE, LOST, LOST),
        ("output-past-default-limit", DATA, largest - ITEM_CHARGE + 1, LOST, "too_large"),
        ("item-at-default-limit", DATA, largest, LOST, "too_large"),
        ("item-past-default-limit", DATA, largest + 1, "too_large", "too_large"),
        ("largest-length", DATA, 2**32 - 1, "too_large", "too_large"),
    ]:
        yield case(f"announced-{name}", 12, pieces(prefix(kind, length))[:-1], stream, plain=plain)


def caps():
    cap = 2 * ITEM_CHARGE + 2
    for name, sizes, plain in [
        ("output-at-cap", [1, 1], "accepted"),
        ("output-past-cap", [1, 2], "too_large"),
        ("empty-items-past-cap", [0, 0, 0], "too_large"),
        ("items-at-cap", [cap, cap], "too_large"),
    ]:
        items = [b"x" * size for size in sizes]
        reply = pieces(*map(data, items), ACCEPTED)
        yield case(name, 12, reply, "accepted", items, plain, cap=cap)
    reply = pieces(ONE, data(b"x" * (cap + 1)), ACCEPTED)
    yield case("item-past-cap", 12, reply, "too_large", [b"one"], cap=cap)
    yield case("cap-spares-verdict-and-padding", 12, pieces(bytes(9), ACCEPTED), "accepted", cap=1)


def cases():
    for group in (layouts, order, announced_sizes, caps):
        yield from group()
