"""State is used once and in one process, and results cannot be forged or changed."""

import copy
import json
import os
import pickle
from http import HTTPStatus

import pytest
from support import CANARY, everything_visible, outcome_of, refused

import ca2a_response
from ca2a_response import (
    Accepted,
    ChannelKey,
    Denied,
    Handshake,
    InvalidReply,
    InvalidRequest,
    NotSent,
    Peer,
    PendingResponse,
    Responder,
    SigningKey,
    Trust,
    UnauthenticatedReply,
    canonicalize,
    danger,
    evidence,
)

KEY = ChannelKey.generate()
PEER = Peer.unattested(KEY.public_key)
BODY = {"accepted": True}


def exchange(peer=PEER):
    pending = PendingResponse(peer, {})
    return pending, KEY.receive(pending.request_bytes).accept(BODY).bytes


def denial():
    pending = PendingResponse(PEER, {})
    error = {"code": "NO", "message": "no", "detail": {"why": [1]}}
    reply = KEY.receive(pending.request_bytes).deny(HTTPStatus.FORBIDDEN, error)
    return pending.verify(reply.status, reply.bytes)


def in_a_child(function):
    """What `function` returns in a forked process."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, json.dumps(function()).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        result = pipe.read()
    os.waitpid(child, 0)
    return json.loads(result)


forks = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


@forks
def test_a_forked_child_cannot_verify_and_its_parent_still_can():
    pending, reply = exchange()
    assert in_a_child(lambda: outcome_of(pending.verify, 200, reply).reason) == "wrong_process"
    assert in_a_child(lambda: pending.abandon(nothing_sent=True).execution) == "unknown"
    assert pending.verify(200, reply).body == BODY


@forks
def test_a_forked_child_cannot_answer():
    def answer():
        with refused(InvalidReply, "wrong_process"):
            responder.accept(BODY)
        return "refused"

    responder = KEY.receive(PendingResponse(PEER, {}).request_bytes)
    assert in_a_child(answer) == "refused"


@forks
def test_a_client_works_on_both_sides_of_a_fork(client):
    client = client()
    client.connect()
    theirs = in_a_child(lambda: client.send_task("read").request_sha256)
    assert client.send_task("read").request_sha256 != theirs


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickle.dumps])
def test_state_and_proofs_cannot_be_cloned(clone):
    pending, reply = exchange()
    responder, handshake = KEY.receive(pending.request_bytes), Handshake(Trust.unattested())
    for value in pending, responder, handshake, PEER, KEY, pending.verify(200, reply):
        with pytest.raises(TypeError):
            clone(value)


@pytest.mark.parametrize("kind", [Accepted, Peer, Responder])
def test_proofs_cannot_be_constructed_or_subclassed(kind):
    with pytest.raises(TypeError):
        kind()
    with pytest.raises(TypeError):
        type("Forged", (kind,), {})


def test_results_are_frozen():
    pending, reply = exchange()
    accepted = pending.verify(200, reply)
    for value, name in (accepted, "assurance"), (PEER, "assurance"), (pending, "request_bytes"):
        with pytest.raises(AttributeError):
            setattr(value, name, "hardware")
    assert accepted.body is accepted.body


@pytest.mark.parametrize("status", [True, 200.0, "200", None, 200 + 2**16, 200 + 2**64])
def test_only_an_integer_is_a_status(status):
    pending, reply = exchange()
    with refused(UnauthenticatedReply, "bad_status"):
        pending.verify(status, reply)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_any_buffer_is_a_reply(kind):
    pending, reply = exchange()
    assert pending.verify(HTTPStatus.OK, kind(reply)).body == BODY


def test_a_reply_of_the_wrong_type_uses_the_state_up():
    pending, reply = exchange()
    with refused(UnauthenticatedReply, "invalid_json", "must be bytes, not str"):
        pending.verify(200, reply.decode())
    with refused(UnauthenticatedReply, "already_used"):
        pending.verify(200, reply)
    with refused(InvalidRequest, "invalid_json", "must be bytes, not dict"):
        KEY.receive({})


@pytest.mark.parametrize(("nothing_sent", "outcome"), [(False, "lost"), (True, "not_sent")])
def test_abandoning(nothing_sent, outcome):
    pending, reply = exchange()
    assert pending.abandon(nothing_sent=nothing_sent).outcome == outcome
    with refused(UnauthenticatedReply, "already_used"):
        pending.verify(200, reply)


@pytest.mark.parametrize("timeout", [0, -1, 300.01, float("nan"), 10**400, True, None, "30"])
def test_a_timeout_is_a_number_of_at_most_300(timeout):
    assert PendingResponse(PEER, {}, timeout=300).request_bytes
    with refused(NotSent, "invalid_input", "the timeout"):
        PendingResponse(PEER, {}, timeout=timeout)


def test_a_vouched_peer_has_hardware_assurance():
    pending, reply = exchange(danger.vouch_for_peer(KEY.public_key, "sha384:00"))
    accepted = pending.verify(200, reply)
    assert (accepted.assurance, accepted.measurement) == ("hardware", "sha384:00")


def raise_lost():
    raise exchange()[0].abandon()


RAISERS = [
    denial,
    raise_lost,
    lambda: exchange()[0].verify(502, b""),
    lambda: PendingResponse(PEER, []),
    lambda: canonicalize(b"[1.0]"),
    lambda: KEY.receive(b"{}"),
    lambda: KEY.receive(exchange()[0].request_bytes).accept({}),
    lambda: evidence.verify_tdx(b"", b""),
]


@pytest.mark.parametrize("raiser", RAISERS)
def test_exceptions_pickle(raiser):
    with pytest.raises((ca2a_response.CallError, ValueError)) as caught:
        raiser()
    error = caught.value
    for clone in pickle.loads(pickle.dumps(error)), copy.copy(error):
        assert type(clone) is type(error)
        assert str(clone) == str(error)
        assert vars(clone) == vars(error)
    assert type(error).__module__ == "ca2a_response"


def test_a_denial_has_the_peers_words_and_no_reason():
    with pytest.raises(Denied) as caught:
        denial()
    denied = caught.value
    assert denied.status == 403
    assert denied.code == "NO"
    assert denied.detail == {"why": [1]}
    assert not hasattr(denied, "reason")


def test_no_error_holds_an_unverified_byte():
    forged = b'{"%s": 1.5}' % CANARY.encode()
    for verify in exchange()[0].verify, Handshake(Trust.unattested()).finish:
        assert CANARY not in everything_visible(outcome_of(verify, 200, forged))


@pytest.mark.parametrize("kind", [SigningKey, ChannelKey])
def test_a_secret_is_not_printed(kind):
    key = kind.generate()
    assert repr(key) == str(key) == f"{kind.__name__}(public_key='{key.public_key}')"
