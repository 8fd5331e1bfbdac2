"""Cases for calls that carry an HTTP request."""

from independent.callee import denial
from independent.records import HTTP, LIMITS, prefix, record
from oracle import compact

from . import setup
from .case import LOST, case, data, pieces, unsent

GET = {"method": "GET", "target": "/", "headers": []}
OK = {"status": 200, "headers": []}
PEER = setup.received({"http": GET})
ACCEPTED, HEAD, ONE = PEER.verdict(), record(HTTP, OK), data(b"one")
KEPT = [["x-b", "2"], ["x-a", "caf\xe9\t\xff"], ["x-b", ""], ["x_under", "1"]]
DROPPED = [
    ["connection", "close"],
    ["keep-alive", "timeout=5"],
    ["te", "trailers"],
    ["transfer-encoding", "chunked"],
    ["transfer_encoding", "chunked"],
    ["upgrade", "h2c"],
    ["content_length", "9"],
]
BAD_HEADERS = {
    "empty-name": ["", "a"],
    "space-in-name": ["a b", "a"],
    "pseudo-header": [":path", "/"],
    "cr-in-value": ["a", "a\rb"],
    "lf-in-value": ["a", "a\nb"],
    "nul-in-value": ["a", "a\0b"],
}


def requests():
    headers = [*DROPPED, ["content-length", "9"], *KEPT]
    post = {"method": "POST", "target": "/a/..b/.c//d?q=/../", "headers": headers}
    for name, task in {
        "post": {"http": post, "payload": b"body"},
        "request-target-two-slashes": {"http": GET | {"target": "//a.example/"}},
        "request-target-backslash-in-query": {"http": GET | {"target": "/a?b\\c"}},
    }.items():
        peer = setup.received(task)
        reply = pieces(HEAD, peer.verdict(), peer=peer)
        yield case(f"http-{name}", 1, reply, "accepted", task=task)
    targets = {
        "empty": "",
        "relative": "a",
        "absolute": "http://a.example/",
        "two-slashes-and-dots": "//../a",
        "backslash": "/a\\b",
        "backslash-before-query": "/\\a.example?b",
        "fragment-in-query": "/a?b#c",
        "fragment": "/a#b",
        "space": "/a b",
        "not-ascii": "/\xe9",
        "dot": "/a/./b",
        "dots": "/a/../b",
        "dots-at-end": "/a/..",
        "dots-before-query": "/a/..?b",
        "escaped-dots": "/a/%2e%2E/b",
        "half-escaped-dots": "/a/.%2e/b",
    }
    for name, changes in {
        **{f"target-{name}": {"target": target} for name, target in targets.items()},
        **{name: {"headers": [header]} for name, header in BAD_HEADERS.items()},
        "empty-method": {"method": ""},
        "space-in-method": {"method": "GET /"},
    }.items():
        yield unsent(f"http-request-{name}", 12, "invalid_input", task={"http": GET | changes})


def answer(name, row, plaintexts, ends, items=(), method="GET"):
    """Neither the reply's key nor the digest follows the request's `http` record."""
    reply = pieces(*plaintexts, peer=PEER)
    return case(f"http-{name}", row, reply, ends, items, task={"http": GET | {"method": method}})


def denied(stage):
    return PEER.verdict(status=500, body=denial(stage))


def stating(*lengths, status=200):
    headers = [["content-length", length] for length in lengths]
    return record(HTTP, {"status": status, "headers": headers})


def responses():
    yield answer("response", 1, [HEAD, ONE, ACCEPTED], "accepted", [b"one"])
    full = record(HTTP, {"status": 599, "headers": DROPPED + KEPT})
    yield answer("response-headers", 1, [full, ACCEPTED], "accepted")
    yield answer("denial-without-response", 10, [denied("admission")], "denied")
    yield answer("handler-denial-after-response", 10, [HEAD, denied("handler")], "denied")
    yield answer("admission-after-response", 10, [HEAD, denied("admission")], "malformed_body")
    yield answer("acceptance-without-response", 12, [ACCEPTED], "malformed_body")
    yield answer("response-twice", 12, [HEAD, HEAD, ACCEPTED], "malformed_reply")
    yield answer("response-after-verdict", 12, [ACCEPTED, HEAD], "malformed_reply")
    yield answer("response-after-item", 12, [ONE, HEAD, ACCEPTED], "malformed_reply")
    yield answer("response-unsorted", 12, [record(HTTP, compact(OK)), ACCEPTED], "invalid_json")
    headers = BAD_HEADERS | {
        "uppercase-name": ["X-A", "a"],
        "wide-value": ["a", "\u0100"],
        "number-value": ["a", 1],
        "three-parts": ["a", "b", "c"],
    }
    for name, head in {
        **{name: OK | {"headers": [header]} for name, header in headers.items()},
        **{f"status-{status}": OK | {"status": status} for status in (199, 600, 2**16 + 200)},
        "headers-as-object": OK | {"headers": {}},
        "without-headers": {"status": 200},
        "extra-member": OK | {"reason": "OK"},
    }.items():
        yield answer(f"response-{name}", 12, [record(HTTP, head), ACCEPTED], "malformed_reply")
    for name, excess, ends in [("at", 0, LOST), ("past", 1, "too_large")]:
        reply = pieces(prefix(HTTP, LIMITS[HTTP] + excess), peer=PEER)[:-1]
        yield case(f"http-announced-{name}-limit", 12, reply, ends, task={"http": GET})


def lengths():
    """What would complete the stated length is held back until the verdict has accepted."""
    two = data(b"two")
    for name, plaintexts, ends, items in [
        ("met", [stating("6"), ONE, two, ACCEPTED], "accepted", [b"one", b"two"]),
        ("with-leading-zeros", [stating("003"), ONE, ACCEPTED], "accepted", [b"one"]),
        ("zero", [stating("0"), ACCEPTED], "accepted", []),
        ("of-204", [stating("3", status=204), ACCEPTED], "accepted", []),
        ("of-304", [stating("3", status=304), ACCEPTED], "accepted", []),
        ("not-reached", [stating("4"), ONE, ACCEPTED], "malformed_body", [b"one"]),
        ("without-body", [stating("1"), ACCEPTED], "malformed_body", []),
        ("past-32-bits", [stating(str(2**32 + 3)), ONE, ACCEPTED], "malformed_body", [b"one"]),
        ("passed", [stating("5"), ONE, two, ACCEPTED], "malformed_body", [b"one"]),
        ("met-then-passed", [stating("3"), ONE, two, ACCEPTED], "malformed_body", []),
        ("zero-passed", [stating("0"), ONE, ACCEPTED], "malformed_body", []),
        ("not-reached-then-denied", [stating("4"), ONE, denied("handler")], "denied", [b"one"]),
        ("met-then-denied", [stating("6"), ONE, two, denied("handler")], "denied", [b"one"]),
        ("zero-then-denied", [stating("0"), denied("handler")], "denied", []),
        ("zero-then-admission", [stating("0"), denied("admission")], "malformed_body", []),
    ]:
        yield answer(f"length-{name}", 12, plaintexts, ends, items)
    yield answer("length-of-head", 1, [stating("3"), ACCEPTED], "accepted", method="HEAD")
    for name, plaintexts, items in [
        ("met", [stating("6"), ONE, two], [b"one"]),
        ("zero", [stating("0")], []),
    ]:
        reply = pieces(*plaintexts, ACCEPTED, peer=PEER)[:-1]
        yield case(f"http-length-{name}-then-cut", 11, reply, LOST, items, task={"http": GET})
    for name, values in {
        "empty": [""],
        "signed": ["+3"],
        "in-hex": ["0x3"],
        "listed": ["3,3"],
        "repeated": ["3", "3"],
        "contradicted": ["3", "4"],
    }.items():
        yield answer(f"length-{name}", 12, [stating(*values), ONE, ACCEPTED], "malformed_reply")


def cases():
    for group in (requests, responses, lengths):
        yield from group()
