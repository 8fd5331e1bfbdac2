"""Both ends opt in, and neither profile stands in for the other."""

import json

import pytest
from delivery import ACCEPTED, deliver, get, handshake, record_id, refusal, task
from independent.caller import STAGE
from independent.records import KIB, MIB
from independent.terms import MEMBER, Inquiry
from servers import LEGACY, TASK, Captured, Denial, appraise, post, verdict


def test_the_terms_give_the_payload_limit(start):
    assert handshake(start())["max_payload_bytes"] == 64 * MIB
    assert handshake(start(max_payload_bytes=64 * KIB))["max_payload_bytes"] == 64 * KIB


def test_a_callee_that_has_not_opted_in_neither_offers_nor_serves_it(start):
    agent = start(sealed="off")
    _, offer, _ = get(agent, Inquiry().handshake_path)
    assert MEMBER not in offer
    assert get(agent, Inquiry().renewal_path(offer["channel_public_key"]))[0] == 404
    assert refusal(agent, task(agent, terms=handshake(start()))) == "unsigned 404"


def test_the_path_of_version_1_is_not_served(agent):
    request = task(agent)
    assert post(agent.url, "/ca2a-response/sealed/v1", request.to_bytes())[0] == 404
    assert deliver(agent, request).end == ACCEPTED


def test_a_callee_that_allows_it_still_serves_the_base_profile(agent):
    name = record_id("readable")
    request = Captured(appraise(agent.url), record_id=name)
    assert verdict(request.outcome(request.send(agent.url))) == "accepted"
    assert [run["sealed"] for run in agent.events("ran", record_id=name)] == [False]


@pytest.mark.parametrize("behaviour", ["echo", "fail-midway"])
def test_sealed_output_is_never_released_to_a_base_or_legacy_request(start, behaviour):
    agent, secret = start(legacy=True), "secret-5d1e"
    base, legacy = (
        Captured(appraise(agent.url), record_id=record_id(behaviour), payload=secret.encode())
        for _ in range(2)
    )
    reply = base.send(agent.url)
    assert verdict(base.outcome(reply)) == Denial("HANDLER_FAILED", "handler", "unknown")
    status, body = legacy.send_bare(agent.url)
    assert (status, body["error"]["code"]) == (500, "HANDLER_FAILED")
    assert secret not in reply[1].decode() + json.dumps(body)


def test_a_callee_that_requires_it_refuses_base_and_legacy_requests(start):
    agent = start(sealed="require", legacy=True)
    base, legacy = (Captured(appraise(agent.url), record_id=record_id("echo")) for _ in range(2))
    refused = Denial("SEALED_CALL_REQUIRED", "admission", "not_started")
    assert verdict(base.outcome(base.send(agent.url))) == refused
    status, body = legacy.send_bare(agent.url)
    assert (status, body["error"]["code"], body["error"][STAGE]) == (403, *refused[:2])
    assert agent.events("ran") == []
    assert deliver(agent, task(agent)).end == ACCEPTED


@pytest.mark.parametrize("path", [TASK, LEGACY])
def test_a_sealed_request_is_nothing_to_the_other_paths(start, path):
    agent = start(legacy=True)
    request = task(agent)
    assert post(agent.url, path, request.to_bytes())[0] == 400
    assert deliver(agent, request).end == ACCEPTED
