"""Compare what a client observed, and what the server saw of it, with the scenario file."""

import base64
import json

from ca2a_runtime.channel import open_sealed
from wire import CANARY

ASSURANCE = {"unattested": "none", "pinned_key": "pinned"}
SEALED_PAYLOAD = "https://agentrust-io.com/extensions/ca2a/v0.1/sealed_payload"


def implied(run, call, outcome):
    """The expectations that follow from the outcome, unless the scenario overrides them."""
    if outcome == "not_sent":
        return {"posts": 0, "execution": "not_started"}
    if outcome in ("lost", "unauthenticated"):
        return {"posts": 1, "execution": "unknown"}
    if outcome in ("legacy", "left"):
        return {"posts": 1, "assurance": None}
    authenticated = {
        "posts": 1,
        "assurance": ASSURANCE.get(run.policy["trust"], "hardware"),
        "request_sha256": call.request_sha256,
    }
    return {**authenticated, "execution": "unknown"} if outcome == "denied" else authenticated


def mismatches(run, call, expect, seen):
    wanted = {**implied(run, call, expect["outcome"]), **expect}
    return [
        f"{name} is {json.dumps(seen.get(name))}, not {json.dumps(value)}"
        for name, value in wanted.items()
        if seen.get(name) != value
    ]


def content_failures(run, call, observed):
    """For a task that was carried out: it arrived whole, and so did the answer."""
    request, reply = json.loads(call.request), json.loads(call.reply)
    if not call.spec.get("legacy"):
        request, reply = request["request"], reply["body"]
    body = json.loads(observed.get("body") or "{}")
    body.pop("note", None)
    if body != reply:
        yield "the body is not the one that the peer sent"
    attestation = "software-only" if call.spec.get("attest_caller") else "not_offered"
    if reply.get("caller_attestation") != attestation:
        yield f"the peer did not record the caller's attestation as {attestation}"
    if call.spec.get("record_id") not in (None, reply["record"]["record_id"]):
        yield "the peer recorded another record_id"
    payload = request["metadata"].get(SEALED_PAYLOAD)
    if payload is not None:
        sealed = base64.urlsafe_b64decode(payload + "==")
        payload = open_sealed(sealed, run.upstream.channel_secret).decode()
    if payload != call.payload:
        yield "the peer did not get the payload"


def spec_here(run, call):
    """The call's specification, with what this runtime does differently."""
    spec = call.spec
    for difference in call.spec.get("differences", []):
        if run.runtime in difference["runtimes"]:
            spec = spec | difference
    return spec


def expectations(run, call):
    """The call's expectations on this runtime, of which one must hold."""
    allowed = spec_here(run, call)["expect"]
    return allowed if isinstance(allowed, list) else [allowed]


def connection_failures(call):
    """A late call has one request more than the scenario lists."""
    wanted, seen = call.spec.get("connections"), call.connections
    is_right = wanted in (None, seen) or call.was_late
    return [] if is_right else [f"the connections were {seen}, not {wanted}"]


def outcome_failures(run, call, observed, allowed):
    counts = {"posts": call.posts, "handshakes": call.handshakes, "renewals": call.renewals}
    seen = observed | counts
    found = min((mismatches(run, call, expect, seen) for expect in allowed), key=len)
    text = observed.get("text") or ""
    if found:
        return [*found, f"the client said {json.dumps(text[:600])}"]
    if not text and observed["outcome"] not in ("accepted", "legacy", "left"):
        return ["the report has no text to search for the canary"]
    if (words := spec_here(run, call).get("says", "")) not in text:
        return [f"the client did not say {json.dumps(words)}, but {json.dumps(text[:600])}"]
    return connection_failures(call)


def leaks(marker, what, observed):
    everything = json.dumps(observed).lower()
    if marker.lower() in everything or marker.encode().hex() in everything:
        at = max(0, everything.find(marker.lower()) - 200)
        yield f"{what}: {everything[at : at + 300]}"


def failures(run, call, observed):
    found = outcome_failures(run, call, observed, expectations(run, call))
    if not found and observed["outcome"] in ("accepted", "legacy"):
        found += content_failures(run, call, observed)
    # Only a body that a MAC covers may hold the canary.
    vouched = observed.get("outcome") == "accepted" and CANARY in (observed.get("body") or "")
    if not vouched:
        found += leaks(CANARY, "unverified bytes reached the application", observed)
    return found + call.complaints
