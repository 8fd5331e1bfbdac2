"""The shared vectors and the public test files, through the public API."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import outcome_of, public_data, refused, vectors

from ca2a_response import (
    ChannelKey,
    InvalidEvidence,
    InvalidInput,
    InvalidJson,
    InvalidReply,
    InvalidRequest,
    NotSent,
    SigningKey,
    canonicalize,
    danger,
    evidence,
)

RESULTS = "python.vectors.json"


def joined(parts):
    return b"".join(
        (part["text"].encode() if "text" in part else bytes.fromhex(part["hex"]))
        * part.get("times", 1)
        for part in parts
    )


def each(name):
    return pytest.mark.parametrize("case", vectors(name), ids=lambda case: case["id"])


@pytest.fixture
def passed(case, results):
    results[case["id"]] = False
    return lambda: results.update({case["id"]: True})


@each("canonical")
def test_canonical(case, passed):
    raw, expect = joined(case["input"]), case["expect"]
    if "reason" in expect:
        with refused(InvalidJson, expect["reason"]):
            canonicalize(raw)
    else:
        assert canonicalize(raw) == joined(expect["bytes"])
    passed()


@each("keys")
def test_key_files(case):
    kind, expect = {"signing": SigningKey, "channel": ChannelKey}[case["key"]], case["expect"]

    def read():
        file = joined(case["file"])
        return (
            kind.parse(file).public_key if case["half"] == "secret" else kind.parse_public_key(file)
        )

    if "reason" in expect:
        with refused(InvalidInput, expect["reason"], expect["cause"]):
            read()
    else:
        assert read() == expect["public_key"]


@each("caller")
def test_caller(case, passed):
    def build():
        return danger.pending_from_secrets(
            case["peer"],
            joined(case["message"]),
            caller_secret=bytes.fromhex(case["caller_secret"]),
            session=bytes.fromhex(case["session"]),
            timeout=case["timeout_ms"] / 1000,
        )

    expect = case["expect"]
    if "reason" in expect:
        with refused(NotSent, expect["reason"]):
            build()
    else:
        pending = build()
        assert pending.request_bytes == joined(expect["request_bytes"])
        assert pending.request_sha256 == expect["request_sha256"]
        for delivery in case["deliveries"]:
            check_outcome(deliver(pending, delivery), delivery["expect"], case)
    passed()


def deliver(pending, delivery):
    raw, copies = joined(delivery["raw"]), delivery["copies"]
    start = threading.Barrier(copies)

    def verify(_):
        start.wait()
        return outcome_of(pending.verify, delivery["status"], raw)

    time.sleep(delivery["wait_ms"] / 1000)
    with ThreadPoolExecutor(copies) as pool:
        outcomes = list(pool.map(verify, range(copies)))
    outcomes.sort(key=lambda outcome: getattr(outcome, "reason", None) == "already_used")
    assert [outcome.reason for outcome in outcomes[1:]] == ["already_used"] * (copies - 1)
    return outcomes[0]


def check_outcome(outcome, expect, case):
    for name, value in expect.items():
        if name == "body_bytes":
            assert outcome.body_bytes == joined(value)
            assert outcome.body == json.loads(joined(value))
        elif name == "detail_json":
            assert outcome.detail == json.loads(value)
        else:
            assert getattr(outcome, name) == value
    if outcome.outcome in ("accepted", "denied"):
        assert (outcome.assurance, outcome.peer_key) == ("none", case["peer"])
        assert outcome.request_sha256 == case["expect"]["request_sha256"]


@each("responder")
def test_responder(case, passed):
    key, expect = ChannelKey.from_bytes(bytes.fromhex(case["channel_secret"])), case["expect"]
    if "reason" in expect:
        with refused(InvalidRequest, expect["reason"]):
            key.receive(joined(case["envelope"]))
    else:
        responder = key.receive(joined(case["envelope"]))
        assert responder.unverified_message_bytes == joined(expect["message"])
        assert responder.unverified_message == json.loads(joined(expect["message"]))
        for reply in case["replies"]:
            check_reply(responder, reply["deny"], joined(reply["content"]), reply["expect"])
    passed()


def check_reply(responder, deny, content, expect):
    def answer():
        return responder.accept(content) if deny is None else responder.deny(deny, content)

    if "reason" in expect:
        with refused(InvalidReply, expect["reason"]):
            answer()
    else:
        reply = answer()
        assert (reply.status, reply.bytes) == (expect["status"], joined(expect["bytes"]))


@pytest.mark.parametrize("case", vectors("evidence"), ids=lambda case: case["name"])
def test_captured_evidence(case):
    data = public_data()
    raw = bytearray((data / case["evidence"]).read_bytes())
    if "flip" in case:
        raw[case["flip"]] ^= 1
    endorsements = b"".join((data / name).read_bytes() for name in case["endorsements"])
    verify = {
        "sev-snp": evidence.verify_sev_snp,
        "tdx": evidence.verify_tdx,
        "azure": evidence.verify_azure,
        "tpm": lambda quote, key, at: evidence.verify_tpm(
            quote, (data / case["signature"]).read_bytes(), key
        ),
    }[case["platform"]]
    if "check" in case:
        with pytest.raises(InvalidEvidence) as caught:
            verify(raw, endorsements, at=case["at"])
        assert caught.value.check == case["check"]
    else:
        claims = verify(raw, endorsements, at=case["at"])
        assert (claims.platform, claims.measurement) == (case["platform"], case["measurement"])


@pytest.mark.parametrize("name", ["arrays", "french", "unicode"])
def test_rfc_8785_files(name):
    source, result = (
        (public_data() / f"jcs/{side}/{name}.json").read_bytes() for side in ("input", "output")
    )
    assert canonicalize(source) == canonicalize(json.loads(source)) == result


@pytest.mark.parametrize("name", ["structures", "values"])
def test_rfc_8785_files_with_floats(name):
    with refused(InvalidJson, "not_an_integer"):
        canonicalize((public_data() / f"jcs/input/{name}.json").read_bytes())


def test_the_references_own_fixture():
    fixture = json.loads((public_data() / "ca2a/response-mac-v1.json").read_text())
    request = fixture["request"]

    def verify(response):
        pending = danger.pending_from_secrets(
            request["peer"],
            request["request"],
            caller_secret=bytes.fromhex(fixture["caller_private_key"]),
            session=bytes.fromhex(request["session"]),
        )
        assert pending.request_bytes.hex() == fixture["request_canonical_hex"]
        return outcome_of(pending.verify, 200, json.dumps(response).encode())

    assert verify(fixture["response"]).body == fixture["response"]["body"]
    assert fixture["negative_cases"]
    for case in fixture["negative_cases"]:
        response = parent = json.loads(json.dumps(fixture["response"]))
        for name in case["path"][:-1]:
            parent = parent[name]
        parent[case["path"][-1]] = case["value"]
        assert verify(response).outcome == "unauthenticated", case["id"]
