"""Cases for a pending response: the request that it builds and its verdict on each reply."""

import json

import oracle
from ca2a_runtime.response import encode
from encoding import pack
from oracle import LIMIT, PROFILE, compact, nested, without

PEER = oracle.public_key(oracle.CALLEE_SECRET)
MESSAGE = {"record_id": "vector-1"}
BODY = {"accepted": True, "record": MESSAGE}
STAGES = ("authentication", "admission", "duplicate", "handler")
AUTHENTIC = None


def reply(occurrence=None, responder=None, **changes):
    """A statement about `occurrence` with `changes`, MACed under `responder`'s key."""
    occurrence = occurrence or oracle.pending(MESSAGE, PEER)
    statement = {
        "profile": PROFILE,
        "request_sha256": occurrence.request_sha256,
        "status": 200,
        "kind": "provenance",
        "body": BODY,
    }
    return oracle.with_mac((responder or occurrence)._key, {**statement, **changes})


def denial(error, status=403):
    return reply(status=status, kind="denial", body={"error": error})


GOOD = reply()
BAD_MAC = {**GOOD, "mac": "00" * 32}


def verdict(verified, reason):
    if reason:
        outcome = "lost" if reason == "timeout" else "unauthenticated"
        return {"outcome": outcome, "reason": reason, "execution": "unknown"}
    if verified.status == 200:
        return {"outcome": "accepted", "body_bytes": pack(encode(verified.body))}
    error = verified.body["error"]
    stage = error.get("ca2a_response_stage")
    return {
        "outcome": "denied",
        "execution": "not_started" if stage == "admission" else "unknown",
        "status": verified.status,
        "code": error.get("code") if isinstance(error.get("code"), str) else None,
        "message": error.get("message") if isinstance(error.get("message"), str) else None,
        "detail_json": encode(error.get("detail")).decode(),
        "stage": stage if stage in STAGES else None,
    }


def deliver(content, reason=AUTHENTIC, status=200, wait_ms=0, copies=1):
    raw = content if isinstance(content, bytes) else compact(content)
    return {"wait_ms": wait_ms, "copies": copies, "status": status, "raw": raw, "reason": reason}


def case(name, row, *deliveries, message=MESSAGE, peer=PEER, timeout_ms=300_000, not_sent=None):
    """`row` is the number of the requirement that the case tests: 12 is RESP-012."""
    raw = message if isinstance(message, bytes) else compact(message)
    now = 0

    def build():
        parsed = oracle.parse(raw)
        pending = oracle.pending(parsed, peer, timeout=timeout_ms / 1000, clock=lambda: now)
        if not isinstance(parsed, dict):
            # The reference leaves this check to its callee.
            oracle.producer(pending.request_bytes)
        return pending

    pending = oracle.confirm(name, build, refused=not_sent)
    steps = []
    for step in deliveries:
        now += step["wait_ms"] / 1000
        verified = oracle.confirm(
            name, lambda s=step: pending.verify(s["status"], s["raw"]), refused=step["reason"]
        )
        expect = verdict(verified, step["reason"])
        steps.append({**without(step, "reason"), "raw": pack(step["raw"]), "expect": expect})
    return {
        "id": name,
        "row": f"RESP-{row:03}",
        "peer": peer,
        "caller_secret": oracle.CALLER_SECRET,
        "session": oracle.SESSION,
        "message": pack(raw),
        "timeout_ms": timeout_ms,
        "expect": {"reason": not_sent}
        if not_sent
        else {
            "request_bytes": pack(pending.request_bytes),
            "request_sha256": pending.request_sha256,
        },
        "deliveries": steps,
    }


def one(name, row, content, reason=AUTHENTIC, status=200):
    return case(name, row, deliver(content, reason, status))


def answered(name, row, message, peer=PEER):
    good = reply(oracle.pending(message, peer))
    return case(name, row, deliver(good), message=message, peer=peer)


def requests():
    yield one("known-answer", 1, encode(GOOD))
    yield answered("empty-message", 1, {})
    yield answered("unsorted-message", 1, {"\uff20": [-1, None], "\U0001f600": {"b": "\n", "a": 1}})
    for name, key in oracle.ODD_KEYS.items():
        yield answered(f"peer-{name}", 1, MESSAGE, key)
    for name, key in oracle.LOW_ORDER_KEYS.items():
        yield case(f"peer-low-order-{name}", 13, peer=key, not_sent="invalid_key")
    yield case("peer-short", 13, peer=PEER[:-2], not_sent="invalid_key")
    room = LIMIT - len(oracle.pending({"a": ""}, PEER).request_bytes)
    yield answered("envelope-at-size-limit", 12, {"a": "x" * room})
    yield answered("envelope-at-depth-limit", 12, {"a": nested(62)})
    for name, message, reason in [
        ("envelope-past-size-limit", {"a": "x" * (room + 1)}, "too_large"),
        ("envelope-past-depth-limit", {"a": nested(63)}, "invalid_json"),
        ("message-past-size-limit", b"{}".ljust(LIMIT + 1), "too_large"),
        ("message-with-float", {"a": 1.5}, "invalid_json"),
        ("message-with-duplicate", b'{"a":1,"a":1}', "invalid_json"),
        ("message-with-lone-surrogate", {"a": "\ud800"}, "invalid_json"),
        ("message-not-an-object", [], "invalid_input"),
    ]:
        yield case(name, 12, message=message, not_sent=reason)
    yield case("timeout-zero", 9, timeout_ms=0, not_sent="invalid_input")
    yield case("timeout-past-limit", 9, timeout_ms=300_001, not_sent="invalid_input")


def acceptances():
    yield one("spaced-and-unsorted", 1, json.dumps(GOOD, indent=1).encode())
    yield one("escaped-field-names", 1, compact(GOOD).replace(b'"mac"', rb'"\u006dac"'))
    yield one("escaped-field-values", 1, compact(GOOD).replace(b"-v1", rb"\u002dv1"))
    yield one("smallest-body", 1, reply(body={"accepted": True}))
    rich = {"\uff20": "\0\u2028", "\U0001f600": [2**53 - 1, None], "\u00e9": 1, "e\u0301": 2}
    yield one("rich-body", 1, reply(body={**BODY, **rich}))
    claims = {"assurance": "hardware", "mac": "00", "error": {"code": "NO"}, "status": 403}
    yield one("body-claims-assurance", 1, reply(body={**BODY, **claims}))


def substitutions():
    yield one("body-edited", 2, {**GOOD, "body": {**BODY, "record": {"record_id": "x"}}}, "bad_mac")
    yield one("body-extended", 2, {**GOOD, "body": {**BODY, "more": 1}}, "bad_mac")
    yield one("denial-edited", 2, {**denial({}), "body": {"error": {"code": "X"}}}, "bad_mac", 403)
    for name, at in [("first", 0), ("last", 63)]:
        digits = list(GOOD["mac"])
        digits[at] = f"{int(digits[at], 16) ^ 1:x}"
        yield one(f"mac-{name}-digit", 2, {**GOOD, "mac": "".join(digits)}, "bad_mac")
    stranger = oracle.pending(MESSAGE, oracle.public_key(oracle.OTHER_SECRET))
    yield one("another-responder", 3, reply(responder=stranger), "bad_mac")
    others = [
        ("peer", 13, stranger),
        ("request", 4, oracle.pending({**MESSAGE, "more": 1}, PEER)),
        ("session", 5, oracle.pending(MESSAGE, PEER, session="05" * 32)),
        ("recipient", 5, oracle.pending(MESSAGE, PEER, secret=oracle.OTHER_SECRET)),
        ("lifetime", 9, oracle.pending(MESSAGE, PEER, oracle.OTHER_SECRET, "05" * 32)),
    ]
    for name, row, other in others:
        yield one(f"another-{name}", row, reply(other), "wrong_request")
        relabelled = {**reply(other), "request_sha256": GOOD["request_sha256"]}
        yield one(f"another-{name}-relabelled", row, relabelled, "bad_mac")
    for name, digest in [("other", "00" * 32), ("uppercase", GOOD["request_sha256"].upper())]:
        yield one(f"maced-{name}-digest", 4, reply(request_sha256=digest), "wrong_request")
    yield one("digest-edited", 4, {**GOOD, "request_sha256": "00" * 32}, "wrong_request")
    yield one("empty-digest", 4, reply(request_sha256=""), "wrong_request")


def downgrades():
    yield one("no-mac", 6, without(GOOD, "mac"), "malformed_reply")
    yield one("legacy-reply", 6, BODY, "malformed_reply")
    yield one("profile-edited", 6, {**GOOD, "profile": "legacy"}, "unknown_profile")
    yield one("maced-other-profile", 6, reply(profile=PROFILE + "1"), "unknown_profile")
    yield one("kind-swapped", 7, {**GOOD, "kind": "denial"}, "bad_mac")
    yield one("inner-status-swapped", 7, {**GOOD, "status": 403}, "bad_status")
    yield one("outer-status-swapped", 7, GOOD, "bad_status", 403)
    yield one("denial-under-200", 7, denial({}), "bad_status")
    yield one("denial-under-other-status", 7, denial({}), "bad_status", 404)
    yield one("both-statuses-swapped", 7, {**GOOD, "status": 403}, "bad_mac", 403)
    for status in (199, 201, 302, 399, 600):
        yield one(f"maced-status-{status}", 7, denial({}, status), "bad_status", status)
    for name, status in [("negative", -200), ("wraps-16-bits", 65736), ("wraps", 2**32 + 200)]:
        yield one(f"inner-status-{name}", 7, reply(status=status), "bad_status")
    yield one("maced-denial-kind-at-200", 7, reply(kind="denial"), "wrong_kind")
    yield one("maced-provenance-at-403", 7, reply(status=403), "wrong_kind", 403)
    yield one("confidential-output", 14, reply(kind="confidential-output"), "wrong_kind")
    secret_denial = reply(kind="confidential-output", status=403, body={"error": {}})
    yield one("confidential-output-denial", 14, secret_denial, "wrong_kind", 403)


def lifetimes():
    again = deliver(GOOD, "already_used")
    yield case("delivered-twice", 8, deliver(GOOD), again, again)
    yield case("delivered-concurrently", 8, deliver(GOOD, copies=8), again)
    yield case("good-after-forged", 8, deliver(BAD_MAC, "bad_mac"), again)
    yield case("good-after-garbage", 8, deliver(b"", "invalid_json"), again)
    yield case("good-after-denial", 8, deliver(denial({}), status=403), again)
    yield case("use-before-size", 8, deliver(GOOD), deliver(b" " * (LIMIT + 1), "already_used"))
    yield case("within-deadline", 9, deliver(GOOD, wait_ms=20))
    yield case("past-deadline", 9, deliver(GOOD, "timeout", wait_ms=80), again, timeout_ms=20)
    oversized = deliver(b" " * (LIMIT + 1), "timeout", wait_ms=80)
    yield case("deadline-before-size", 9, oversized, timeout_ms=20)


def denials():
    full = {"code": "SCOPE_NOT_PERMITTED", "message": "no", "detail": "why", "http_status": 403}
    errors = {
        "full": full,
        "empty": {},
        "null-detail": {**full, "detail": None},
        "structured-detail": {**full, "detail": {"b": [1, True], "a": "x"}},
        "untyped-fields": {"code": 7, "message": ["no"], "detail": 7},
        "other-http-status": {**full, "http_status": 200},
        "imitating-a-reason": {"code": "timeout", "reason": "timeout", "execution": "not_started"},
        "unknown-stage": {"ca2a_response_stage": "Admission"},
        "untyped-stage": {"ca2a_response_stage": ["admission"]},
        "stage-under-other-name": {"stage": "admission"},
        **{f"at-{stage}": {**full, "ca2a_response_stage": stage} for stage in STAGES},
    }
    for name, error in errors.items():
        yield one(f"denial-{name}", 10, denial(error), status=403)
    for status in (400, 599):
        yield one(f"denial-status-{status}", 10, denial(full, status), status=status)
    yield one("unsigned-error", 10, {"error": full}, "malformed_reply", 403)
    yield one("html-error", 10, b"<html>Bad Gateway</html>", "invalid_json", 502)
    for name, body in [("missing", BODY), ("string", {"error": "no"}), ("array", {"error": []})]:
        content = reply(status=403, kind="denial", body=body)
        yield one(f"denial-error-{name}", 10, content, "malformed_body", 403)


def malformed():
    text = compact(GOOD)
    for name, raw in {
        "empty": b"",
        "truncated": text[:-1],
        "trailing-data": text + b"{}",
        "byte-order-mark": b"\xef\xbb\xbf" + text,
        "utf16": text.decode().encode("utf-16"),
        "duplicate-field": text.replace(b'"status"', b'"status":200,"status"'),
        "duplicate-in-body": text.replace(b'"accepted"', rb'"\u0061ccepted":true,"accepted"'),
        "float-status": text.replace(b":200", b":200.0"),
        "lone-surrogate": text.replace(b"vector", rb"\ud800"),
        "invalid-utf8": text.replace(b"vector", b"\xff"),
        "past-depth-limit": compact({**GOOD, "body": {**BODY, "a": nested(63)}}),
    }.items():
        yield one(f"reply-{name}", 12, raw, "invalid_json")
    yield one("reply-at-depth-limit", 12, reply(body={**BODY, "a": nested(62)}))
    room = LIMIT - len(compact(reply(body={**BODY, "a": ""})))
    yield one("reply-at-size-limit", 12, reply(body={**BODY, "a": "x" * room}))
    yield one("reply-past-size-limit", 12, reply(body={**BODY, "a": "x" * (room + 1)}), "too_large")
    yield one("reply-padded-to-limit", 12, text.ljust(LIMIT))
    yield one("reply-padded-past-limit", 12, text.ljust(LIMIT + 1), "too_large")
    shapes = {
        "array": [GOOD],
        "null": None,
        "extra-field": reply(extra=1),
        "renamed-field": {**without(GOOD, "body"), "Body": BODY},
        **{f"without-{name}": without(GOOD, name) for name in without(GOOD, "mac")},
        **{f"null-{name}": {**GOOD, name: None} for name in without(GOOD, "body")},
        "string-status": reply(status="200"),
        "boolean-status": reply(status=True),
        "mac-uppercase": {**GOOD, "mac": GOOD["mac"].upper()},
        "mac-short": {**GOOD, "mac": GOOD["mac"][:-2]},
        "mac-long": {**GOOD, "mac": GOOD["mac"] + "00"},
        "mac-empty": {**GOOD, "mac": ""},
        "mac-not-hex": {**GOOD, "mac": "g" * 64},
    }
    for name, content in shapes.items():
        yield one(f"reply-{name}", 12, content, "malformed_reply")
    bodies = {
        "null": None,
        "array": [BODY],
        "empty": {},
        "not-accepted": {"accepted": False},
        "accepted-as-1": {"accepted": 1},
        "accepted-as-string": {"accepted": "true"},
        "accepted-nested": {"record": {"accepted": True}},
    }
    for name, body in bodies.items():
        yield one(f"body-{name}", 12, reply(body=body), "malformed_body")


def order_of_checks():
    """Two faults in each reply: the earlier check names the reason."""
    pairs = [
        ("size-before-json", b"\xff" * (LIMIT + 1), "too_large"),
        ("json-before-fields", {"a": 1.5}, "invalid_json"),
        ("fields-before-profile", reply(profile="x", extra=1), "malformed_reply"),
        ("types-before-profile", reply(profile="x", kind=1), "malformed_reply"),
        ("mac-form-before-profile", {**GOOD, "profile": "x", "mac": "x"}, "malformed_reply"),
        ("profile-before-digest", reply(profile="x", request_sha256="x"), "unknown_profile"),
        ("digest-before-status", reply(request_sha256="x", status=403), "wrong_request"),
        ("status-before-mac", {**BAD_MAC, "status": 403}, "bad_status"),
        ("mac-before-kind", {**BAD_MAC, "kind": "x"}, "bad_mac"),
        ("mac-before-body", {**BAD_MAC, "body": None}, "bad_mac"),
        ("kind-before-body", reply(kind="x", body=None), "wrong_kind"),
    ]
    for name, content, reason in pairs:
        yield one(name, 12, content, reason)


def cases():
    groups = requests, acceptances, substitutions, downgrades, lifetimes, denials, malformed
    for group in (*groups, order_of_checks):
        yield from group()
