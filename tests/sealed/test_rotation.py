"""Sealed calls while two keys are served."""

import hashlib
import os

import pytest
from delivery import (
    ACCEPTED,
    BAD_PROOF,
    DUPLICATE,
    Upload,
    deliver,
    handshake,
    refusal,
    sealed,
    task,
)
from independent.callee import public_key
from independent.caller import PROOF_LABEL
from independent.records import PROOF, record


@pytest.fixture
def agent(start):
    # A setting that no other test asks for, so that none shares this agent.
    return start(challenge_lifetime=120)


@pytest.fixture(params=[False, True], ids=["another key ID", "the same key ID"])
def rotate(request, agent):
    """`rotate()` replaces the key, and gives an offer of the new one."""

    def rotated():
        old_id = bytes.fromhex(handshake(agent)["channel_public_key"])[0]
        secrets = iter(lambda: os.urandom(32), None)
        secret = next(s for s in secrets if (public_key(s)[0] == old_id) == request.param)
        assert deliver(agent, task(agent, "rotate", payload=secret)).end == ACCEPTED
        offer = handshake(agent)
        assert offer["channel_public_key"] == public_key(secret).hex()
        return offer

    return rotated


def test_both_keys_are_served(agent, rotate):
    for offer in (handshake(agent), rotate()):
        assert deliver(agent, task(agent, offer=offer, payload=b"hello")).items == [b"hello"]


def test_an_upload_outlives_a_rotation(agent, rotate):
    request = task(agent, payload=b"x" * 40_000)
    opening, first, *rest = request.pieces()
    with Upload(agent, request) as upload:
        upload.send(opening, first)
        rotate()
        upload.send(*rest)
        upload.end()
        assert upload.answer().items == [request.payload]


def test_a_rotation_does_not_forget_what_ran(agent, rotate):
    request = task(agent)
    assert deliver(agent, request).end == ACCEPTED
    rotate()
    assert deliver(agent, request).end == DUPLICATE


def test_one_keys_challenge_is_no_good_under_the_other(agent, rotate):
    old, new = handshake(agent), rotate()
    for sealed_to, challenged_by in [(old, new), (new, old)]:
        request = task(agent, offer=sealed_to | {"challenge": challenged_by["challenge"]})
        assert refusal(agent, request) == BAD_PROOF


def test_a_proof_that_names_one_key_is_no_good_under_the_other(agent, rotate):
    old, new = handshake(agent), rotate()
    for sealed_to, named in [(old, new), (new, old)]:
        request = task(agent, offer=sealed_to)
        named_key = bytes.fromhex(named["channel_public_key"])
        digest = hashlib.sha256(named_key + request.header + request.enc + request.head_bytes)
        proof = request.holder.sign(PROOF_LABEL + digest.digest())
        body = sealed(request, request.records()[0], record(PROOF, proof))
        assert refusal(agent, request, body) == BAD_PROOF
