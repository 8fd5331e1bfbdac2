"""Builds a case, and stops unless the second implementation ends it as the case says."""

import io

from encoding import pack
from independent.caller import STAGE, Reply
from independent.chunks import CONTENT_TYPE
from independent.errors import Cut, Refused, require
from independent.records import DATA, canonical, record
from independent.terms import check_signer, check_usable

from . import setup

STAGES = ("authentication", "admission", "duplicate", "handler")
LONGEST_TIMEOUT_MS = 24 * 60 * 60 * 1000
LOST = "connection_lost"

PEER = setup.received()
ACCEPTED = PEER.verdict()


def data(content):
    return record(DATA, content)


def pieces(*plaintexts, peer=PEER, width=None):
    """A reply's nonce, a chunk for each plaintext, and the final chunk."""
    return peer.reply(plaintexts, setup.NONCE, width)


def authenticated(verdict):
    if verdict["status"] == 200:
        return {"outcome": "accepted", "body_bytes": pack(canonical(verdict["body"]))}
    error = verdict["body"]["error"]
    stage = error.get(STAGE)
    return {
        "outcome": "denied",
        "execution": "not_started" if stage == "admission" else "unknown",
        "status": verdict["status"],
        "code": error.get("code"),
        "message": error.get("message"),
        "detail_json": canonical(error.get("detail")).decode(),
        "stage": stage if stage in STAGES else None,
    }


def read(reply):
    """The items that came, and the outcome."""
    items = []
    try:
        for item in reply:
            items += [item]
    except Refused as refusal:
        return items, {
            "outcome": "unauthenticated",
            "reason": refusal.reason,
            "execution": "unknown",
        }
    except Cut:
        return items, {"outcome": "lost", "reason": LOST, "execution": "unknown"}
    return items, authenticated(reply.verdict)


def confirm(name, stated, found):
    if stated != found:
        raise AssertionError(f"{name}: the case says {stated}, but the caller found {found}")


def ending(outcome):
    return outcome.get("reason", outcome["outcome"])


def call(
    name, row, task=None, handshake=setup.USUAL_OFFER, timeout_ms=300_000, cap=None, policy=None
):
    """`row` is the number of the requirement that the case tests: 12 is RESP-012."""
    return {
        "id": name,
        "row": f"RESP-{row:03}",
        "handshake": handshake,
        "request": task or {},
        "policy": policy,
        "timeout_ms": timeout_ms,
        "max_output_bytes": cap,
    }


def prepared(made):
    """The request that the call sends. Raises `Refused` if it may send none."""
    require(0 < made["timeout_ms"] <= LONGEST_TIMEOUT_MS, "invalid_input")
    require(made["handshake"]["attestation"]["platform"] == "software-only", "untrusted_peer")
    request = setup.request(made["request"], made["handshake"])
    check_signer(request.terms, made["policy"] or {}, request.asks_for_receipt)
    check_usable(request.terms, request.payload)
    return request


def case(
    name, row, reply, ends, items=(), plain=None, status=200, content_type=CONTENT_TYPE, **options
):
    """`ends` is `accepted`, `denied` or a reason. `plain` is the plain call's, if that differs."""
    made, raw = call(name, row, **options), b"".join(reply)
    request = prepared(made)
    stream, whole = (
        Reply(request, status, content_type, io.BytesIO(raw), made["max_output_bytes"], is_plain)
        for is_plain in (False, True)
    )
    (streamed, stream_outcome), (_, plain_outcome) = read(stream), read(whole)
    confirm(name, (list(items), ends), (streamed, ending(stream_outcome)))
    confirm(name, plain or ends, ending(plain_outcome))
    return made | {
        "reply": {"status": status, "content_type": content_type, "raw": pack(raw)},
        "http": stream.http,
        "receipt": stream.receipt,
        "items": list(map(pack, items)),
        "stream": stream_outcome,
        "plain": plain_outcome,
    }


def answered(name, row, task, by=setup.CALLEE, **options):
    peer = setup.received(task, by)
    return case(name, row, pieces(peer.verdict(), peer=peer), "accepted", task=task, **options)


def unsent(name, row, reason, **options):
    made, found = call(name, row, **options), None
    try:
        prepared(made)
    except Refused as refusal:
        found = refusal.reason
    confirm(name, reason, found)
    outcome = {"outcome": "not_sent", "reason": reason, "execution": "not_started"}
    nothing = {"reply": None, "http": None, "receipt": None, "items": []}
    return made | nothing | {"stream": outcome, "plain": outcome}
