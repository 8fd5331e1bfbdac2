"""Cases for the content of a verdict."""

from independent.callee import denial
from independent.records import VERDICT, canonical, record
from oracle import compact, nested, without

from .case import LOST, PEER, STAGES, case, data, pieces

GOOD = PEER.statement()
TEXT = canonical(GOOD)


def one(name, row, content, ends):
    return case(name, row, pieces(record(VERDICT, content)), ends)


def denied(stage, status=403):
    return PEER.statement(status=status, body=denial(stage))


def acceptances():
    rich = {"accepted": True, "\uff20": "\0\u2028", "\U0001f600": [2**53 - 1, None]}
    yield one("rich-body", 1, GOOD | {"body": rich}, "accepted")
    claims = {"accepted": True, "assurance": "hardware", "error": {}, "status": 403}
    yield one("body-claims-assurance", 1, GOOD | {"body": claims}, "accepted")
    deepest = {"accepted": True, "a": nested(62)}
    yield one("verdict-at-depth-limit", 12, GOOD | {"body": deepest}, "accepted")


def denials():
    for stage in (*STAGES, None, "Handler"):
        name, verdict = (
            {None: "no-stage", "Handler": "unknown-stage"}.get(stage, stage),
            denied(stage),
        )
        yield one(f"denial-at-{name}", 10, verdict, "denied")
        reply = pieces(data(b"one"), record(VERDICT, verdict))
        ends = "denied" if stage == "handler" else "malformed_body"
        yield case(f"denial-at-{name}-after-item", 10, reply, ends, [b"one"])
    reply = pieces(data(b""), record(VERDICT, denied("admission")))
    yield case("denial-at-admission-after-empty-item", 10, reply, "malformed_body", [b""])
    reply = pieces(bytes(4), record(VERDICT, denied("admission")))
    yield case("denial-at-admission-after-padding", 10, reply, "denied")
    for name, error in [("empty", {}), ("with-detail", {"detail": {"a": [1]}})]:
        yield one(f"denial-{name}", 10, GOOD | {"status": 403, "body": {"error": error}}, "denied")
    for status in (400, 599):
        yield one(f"denial-status-{status}", 10, denied("handler", status), "denied")


def statuses():
    for status in (199, 201, 399, 600, -200, 2**16 + 200, 2**32 + 200):
        both = {"accepted": True, "error": {}}
        yield one(
            f"verdict-status-{status}", 7, GOOD | {"status": status, "body": both}, "bad_status"
        )
    yield one("acceptance-at-403", 7, GOOD | {"status": 403}, "malformed_body")
    yield one("denial-at-200", 7, denied("handler", 200), "malformed_body")
    for name, status, body in [
        ("null", 200, None),
        ("not-accepted", 200, {"accepted": False}),
        ("accepted-as-1", 200, {"accepted": 1}),
        ("error-as-string", 403, {"error": "no"}),
    ]:
        yield one(f"body-{name}", 12, GOOD | {"status": status, "body": body}, "malformed_body")


def malformed():
    for name, content in {
        "empty": b"",
        "unsorted": compact(GOOD),
        "spaced": TEXT.replace(b":200", b": 200"),
        "trailing-newline": TEXT + b"\n",
        "padding-inside": TEXT + b"\0",
        "needless-escape": TEXT.replace(b"body", rb"b\u006fdy"),
        "negative-zero": TEXT.replace(b"true", b'true,"b":-0'),
        "duplicate-member": TEXT.replace(b'"status"', b'"status":200,"status"'),
        "float": TEXT.replace(b":200", b":200.0"),
        "invalid-utf8": TEXT.replace(b"true", b'true,"b":"\xff"'),
        "past-depth-limit": TEXT.replace(b"true", b'true,"b":' + compact(nested(63))),
    }.items():
        yield one(f"verdict-{name}", 12, content, "invalid_json")
    for name, content in {
        "array": [GOOD],
        **{f"without-{member}": without(GOOD, member) for member in GOOD},
        "string-status": GOOD | {"status": "200"},
        "null-digest": GOOD | {"request_sha256": None},
    }.items():
        yield one(f"verdict-{name}", 12, content, "malformed_reply")
    for name, receipt in [
        ("unasked-receipt", "e30.e30.AA"),
        ("receipt-as-object", {}),
        ("false-receipt", False),
    ]:
        yield one(f"verdict-{name}", 12, GOOD | {"receipt": receipt}, "bad_receipt")
    yield one("verdict-with-kind", 14, GOOD | {"kind": "confidential-output"}, "malformed_reply")


def order_of_checks():
    """Two faults in each reply: the earlier check names the reason."""
    for name, content, reason in [
        ("json-before-members", b'{"a": 1}', "invalid_json"),
        ("members-before-digest", GOOD | {"request_sha256": "", "a": 1}, "malformed_reply"),
        ("digest-before-status", GOOD | {"request_sha256": "", "status": 201}, "wrong_request"),
        ("status-before-body", GOOD | {"status": 201, "body": None}, "bad_status"),
    ]:
        yield one(name, 12, content, reason)
    # A verdict says nothing, good or bad, until the final chunk has opened.
    for name, content in {
        "invalid-json": b"{",
        "another-digest": GOOD | {"request_sha256": ""},
        "admission-denial": denied("admission"),
    }.items():
        *unfinished, final = pieces(record(VERDICT, content))
        yield case(f"{name}-then-cut", 11, unfinished, LOST)
        yield case(f"{name}-then-forged-final", 2, [*unfinished, bytes(len(final))], "bad_mac")
    yield case("order-before-json", 12, pieces(record(VERDICT, b"{"), data(b"")), "malformed_reply")


def cases():
    for group in (acceptances, denials, statuses, malformed, order_of_checks):
        yield from group()
