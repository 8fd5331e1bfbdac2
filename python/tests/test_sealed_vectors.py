"""The sealed vectors, as a stream and as a plain call, on a transport of our own."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support import REPOSITORY, outcome_of
from test_vectors import joined

from ca2a_response import (
    Client,
    Evidence,
    HttpReply,
    HttpStream,
    Identity,
    SigningKey,
    Trust,
    danger,
)

RESULTS = "python.sealed-vectors.json"
VECTORS = json.loads((REPOSITORY / "tests/vectors/sealed.json").read_text())
PIECE_BYTES = 5000


class Recorded:
    def __init__(self, case):
        self.case, self.posted, self.closed = case, [], 0

    def __call__(self, request):
        [nonce] = parse_qs(urlsplit(request.url).query)["nonce"]
        handshake = VECTORS["handshakes"][self.case["handshake"]]
        return HttpReply(200, handshake.replace("$NONCE", nonce).encode())

    def open_stream(self, request):
        self.posted.append(request.body)
        reply = self.case["reply"]
        raw = joined(reply["raw"])
        return HttpStream(
            status=reply["status"],
            content_type=reply["content_type"],
            body=(raw[at : at + PIECE_BYTES] for at in range(0, len(raw), PIECE_BYTES)),
            close=self.close,
        )

    def close(self):
        self.closed += 1


def stream(client, items, **arguments):
    with client.stream_sealed_task(**arguments) as stream:
        for item in stream:
            items.append(item)
    return stream.accepted, stream.receipt


def plain(client, items, **arguments):
    reply = client.send_sealed_task(**arguments)
    items += reply.items
    return reply, reply.receipt


def check(case, make_call):
    request, expect = VECTORS["requests"][case["request"]], case[make_call.__name__]
    identity = Identity(
        VECTORS["chain"], SigningKey.from_bytes(bytes.fromhex(VECTORS["holder_seed"]))
    )
    transport, items = Recorded(case), []
    trust = Trust.from_policy(case["policy"]) if case["policy"] else Trust.unattested()
    client = danger.with_sealed_secrets(
        Client("http://127.0.0.1", identity, trust=trust, transport=transport),
        handshake_secret=bytes.fromhex(VECTORS["handshake_secret"]),
        key_seed=bytes.fromhex(VECTORS["key_seed"]),
    )
    result = outcome_of(
        make_call,
        client,
        items,
        capability=request["capability"],
        payload=None if request["payload"] is None else joined(request["payload"]),
        record_id=request["record_id"],
        parent_record_hash=request["parent_record_hash"],
        attester=(lambda _: Evidence.software_only()) if request["attest_caller"] else None,
        timeout=case["timeout_ms"] / 1000,
        max_output_bytes=case["max_output_bytes"],
        receipt=request["receipt"],
    )
    is_accepted = isinstance(result, tuple)
    outcome, receipt = result if is_accepted else (result, getattr(result, "receipt", None))

    for name, value in expect.items():
        if name == "body_bytes":
            assert outcome.body_bytes == joined(value)
        elif name == "detail_json":
            assert outcome.detail == json.loads(value)
        else:
            assert getattr(outcome, name) == value
    if outcome.outcome in ("accepted", "denied"):
        assert (outcome.assurance, outcome.peer_key) == ("none", VECTORS["peer"])
        assert outcome.request_sha256 == request["request_sha256"]
    assert (receipt and json.loads(receipt.to_json())) == case["receipt"]
    is_released = make_call is stream or outcome.outcome == "accepted"
    assert items == ([joined(item) for item in case["items"]] if is_released else [])
    assert transport.posted == ([joined(request["request_bytes"])] if case["reply"] else [])
    assert transport.closed == len(transport.posted)


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["id"])
def test_vector(case, results):
    results[case["id"]] = False
    check(case, stream)
    check(case, plain)
    results[case["id"]] = True
