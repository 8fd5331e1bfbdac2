"""Compare what a client observed of a sealed call, and what it sent, with the scenario file."""

import json

import judge
from independent.caller import software_offer
from independent.chunks import PADDING_UNIT
from sealed_reply import OUTPUT
from wire import CANARY

HANG_UP_SECONDS = 10


def request_failures(run, call):
    received, spec = call.received, call.spec
    own_offer = software_offer(received.session, received.head["challenge"], role="caller")
    wanted = {
        "delegation_chain": run.client()["chain"],
        "requested_capability": spec.get("capability", "read"),
        "record_id": spec.get("record_id", received.head["record_id"]),
        "parent_record_hash": None,
        "caller_offer": own_offer if spec.get("attest_caller") else None,
        "grant": None,
        "parent_request_sha256": None,
        "receipt": None,
    }
    for name, value in wanted.items():
        if received.head[name] != value:
            yield f"the head's {name} is {json.dumps(received.head[name])}"
    if received.http is not None:
        yield "the request has an http record"
    if received.payload != (None if call.payload is None else call.payload.encode()):
        yield "the peer did not get the payload"
    if any(len(plaintext) % PADDING_UNIT for plaintext in received.plaintexts):
        yield "a chunk of the request is not padded"
    halves = {received.enc[:-32], received.enc[-32:]}
    if halves & run.used_keys:
        yield "the request repeats a part of an earlier one's enc"
    run.used_keys |= halves


def implied_items(call, expect):
    """An acceptance has every item. Short of that, a plain call has none."""
    if expect["outcome"] == "accepted":
        return len(call.items)
    return expect.get("items", 0) if call.spec["stream"] else 0


def content_failures(call, observed, items):
    if items != [item.hex() for item in call.items[: len(items)]]:
        yield "the items are not the ones that the peer sent"
    if observed["outcome"] == "accepted" and json.loads(observed.get("body") or "{}") != call.body:
        yield "the body is not the one that the peer sent"


def failures(run, call, observed):
    items = observed.get("items") or []
    observed = {**observed, "items": len(items)}
    allowed = [e | {"items": implied_items(call, e)} for e in judge.expectations(run, call)]
    found = judge.outcome_failures(run, call, observed, allowed)
    if not found:
        found += content_failures(call, observed, items)
    if call.received:
        found += request_failures(run, call)
    if call.spec.get("must_hang_up") and not call.hung_up.wait(HANG_UP_SECONDS):
        found.append("the client kept its connection open")
    found += judge.leaks(CANARY, "unverified bytes reached the application", observed)
    if observed.get("outcome") != "accepted":
        found += judge.leaks(OUTPUT, "output reached an error or a log", observed)
    return found + call.complaints
