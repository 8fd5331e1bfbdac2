"""Cases for a responder: the envelopes that it takes and the exact replies that it makes."""

import json

import oracle
from ca2a_runtime.response import encode
from caller import BODY, GOOD, MESSAGE, PEER
from encoding import pack
from oracle import LIMIT, compact, nested, without

ENVELOPE = json.loads(oracle.pending(MESSAGE, PEER).request_bytes)
STAGE = "ca2a_response_stage"


def as_bytes(content):
    return content if isinstance(content, bytes) else compact(content)


def accept(body=BODY, reason=None):
    return {"deny": None, "content": as_bytes(body), "reason": reason}


def deny(status, error, reason=None):
    return {"deny": status, "content": as_bytes(error), "reason": reason}


def reply_bytes(producer, step):
    """The reference's reply, once the reference's caller has agreed to take it."""
    status, body = step["deny"], oracle.parse(step["content"])
    if status is None:
        status = 200
    else:
        body = {"error": without(body, STAGE) if isinstance(body, dict) else body}
    raw = encode(producer.finish(status, body))
    caller = oracle.pending(MESSAGE, PEER)
    caller._key, caller.request_sha256 = producer._key, producer.request_sha256
    caller.verify(status, raw)
    return {"status": status, "bytes": pack(raw)}


def case(name, row, envelope, *replies, reason=None):
    raw = as_bytes(envelope)
    producer = oracle.confirm(name, lambda: oracle.producer(raw), refused=reason)
    steps = []
    for step in replies:
        expect = {"reason": step["reason"]}
        # The reference lets a producer reply twice, so it cannot confirm this refusal.
        if step["reason"] != "already_used":
            made = oracle.confirm(name, lambda s=step: reply_bytes(producer, s), step["reason"])
            expect = made or expect
        steps.append({"deny": step["deny"], "content": pack(step["content"]), "expect": expect})
    return {
        "id": name,
        "row": f"RESP-{row:03}",
        "channel_secret": oracle.CALLEE_SECRET,
        "envelope": pack(raw),
        "expect": {"reason": reason}
        if reason
        else {"message": pack(encode(producer.envelope["request"]))},
        "replies": steps,
    }


def envelope(**changes):
    return {**ENVELOPE, **changes}


def envelopes():
    room = LIMIT - len(compact(envelope(request={"a": ""})))
    taken = {
        "known-answer": ENVELOPE,
        "spaced-and-unsorted": json.dumps(dict(reversed(ENVELOPE.items())), indent=1).encode(),
        "empty-message": envelope(request={}),
        "unsorted-message": envelope(request={"\uff20": 1, "\U0001f600": {"b": "\n", "a": None}}),
        "at-size-limit": envelope(request={"a": "x" * room}),
        "at-depth-limit": envelope(request={"a": nested(62)}),
        **{f"recipient-{name}": envelope(recipient=key) for name, key in oracle.ODD_KEYS.items()},
    }
    for name, content in taken.items():
        yield case(name, 1, content, accept())
    stranger, zero = oracle.public_key(oracle.OTHER_SECRET), oracle.LOW_ORDER_KEYS["zero"]
    same_point = PEER[:-2] + f"{int(PEER[-2:], 16) | 0x80:02x}"
    refused = {
        ("too_large", 12): {
            "past-size-limit": envelope(request={"a": "x" * (room + 1)}),
            "size-before-json": b"\xff" * (LIMIT + 1),
        },
        ("invalid_json", 12): {
            "empty": b"",
            "past-depth-limit": envelope(request={"a": nested(63)}),
            "float": envelope(request={"a": 1.0}),
            "duplicate-field": compact(ENVELOPE).replace(b'"request"', b'"request":{},"request"'),
            "byte-order-mark": b"\xef\xbb\xbf" + compact(ENVELOPE),
            "json-before-fields": {"a": 1.5},
        },
        ("malformed_request", 12): {
            "array": [ENVELOPE],
            "bare-message": MESSAGE,
            "extra-field": envelope(extra=1),
            **{f"without-{name}": without(ENVELOPE, name) for name in ENVELOPE},
            **{f"null-{name}": envelope(**{name: None}) for name in ENVELOPE},
            "message-array": envelope(request=[]),
            "session-short": envelope(session="03" * 31),
            "session-long": envelope(session="03" * 33),
            "session-uppercase": envelope(session="AB" * 32),
            "recipient-uppercase": envelope(recipient=ENVELOPE["recipient"].upper()),
            "recipient-not-hex": envelope(recipient="g" * 64),
            "fields-before-profile": envelope(profile="x", session=""),
        },
        ("unknown_profile", 6): {
            "other-profile": envelope(profile="ca2a-response-mac-v2"),
            "profile-before-peer": envelope(profile="x", peer=stranger),
        },
        ("wrong_peer", 13): {
            "other-peer": envelope(peer=stranger),
            "peer-as-other-text": envelope(peer=same_point),
            "peer-before-key": envelope(peer=stranger, recipient=zero),
        },
        ("weak_key", 5): {
            f"recipient-low-order-{name}": envelope(recipient=key)
            for name, key in oracle.LOW_ORDER_KEYS.items()
        },
    }
    for (reason, row), contents in refused.items():
        for name, content in contents.items():
            yield case(name, row, content, reason=reason)


def replies():
    error = {"message": "no", "code": "SCOPE_NOT_PERMITTED", "detail": None}
    room = LIMIT - len(compact({**GOOD, "body": {**BODY, "a": ""}}))
    made = [
        ("accept-unsorted", 1, accept({"\uff20": "\0", "\U0001f600": [-1], "accepted": True})),
        ("accept-at-size-limit", 12, accept({**BODY, "a": "x" * room})),
        ("accept-at-depth-limit", 12, accept({**BODY, "a": nested(62)})),
        ("deny", 10, deny(403, error)),
        ("deny-400-empty", 10, deny(400, {})),
        ("deny-599", 10, deny(599, error)),
        ("deny-at-depth-limit", 12, deny(403, {"a": nested(61)})),
        ("deny-strips-stage", 10, deny(403, {**error, STAGE: "admission"})),
        ("deny-strips-escaped-stage", 10, deny(403, rb'{"\u0063a2a_response_stage":"admission"}')),
        ("deny-keeps-nested-stage", 10, deny(403, {"detail": {STAGE: "admission"}})),
    ]
    for name, row, step in made:
        yield case(name, row, ENVELOPE, step)
    # Each ends with a good reply: a refused one does not use the responder up.
    refused = [
        ("accept-past-size-limit", 12, accept({**BODY, "a": "x" * (room + 1)}, "too_large")),
        ("accept-past-depth-limit", 12, accept({**BODY, "a": nested(63)}, "invalid_json")),
        ("accept-float", 12, accept({**BODY, "a": 0.5}, "invalid_json")),
        ("accept-array", 12, accept([], "malformed_body")),
        ("accept-empty", 12, accept({}, "malformed_body")),
        ("accept-not-accepted", 12, accept({"accepted": False}, "malformed_body")),
        ("deny-past-size-limit", 12, deny(403, {"a": "x" * (LIMIT - 100)}, "too_large")),
        ("deny-past-depth-limit", 12, deny(403, {"a": nested(62)}, "invalid_json")),
        ("deny-duplicate-key", 12, deny(403, b'{"a":1,"a":1}', "invalid_json")),
        ("deny-string", 12, deny(403, "no", "malformed_body")),
        *((f"deny-{status}", 7, deny(status, error, "bad_status")) for status in (200, 399, 600)),
    ]
    for name, row, step in refused:
        yield case(name, row, ENVELOPE, step, accept())
    used = accept(reason="already_used"), deny(403, error, "already_used")
    yield case("reply-after-accept", 8, ENVELOPE, accept(), *used)
    yield case("reply-after-deny", 8, ENVELOPE, deny(403, error), *used)


def cases():
    yield from envelopes()
    yield from replies()
