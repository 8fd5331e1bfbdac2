"""What an argument or an answer of the wrong type raises: the type, and its `reason`."""

from collections.abc import Callable
from typing import Any

import pytest
from support import CHAIN, HOLDER, IDENTITY, ROOT, agent, client, fails, forward, serving

from ca2a_response import (
    Chain,
    ChannelKey,
    Client,
    Denied,
    Evidence,
    Handshake,
    HttpReply,
    HttpRequest,
    Identity,
    InvalidJson,
    InvalidReply,
    InvalidRequest,
    LostReply,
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
from ca2a_response.callee import InvalidConfiguration, RedisStore

WRONG: Any = object()
KEY = ChannelKey.generate()
PEER = Peer.unattested(KEY.public_key)


def pending() -> PendingResponse:
    return PendingResponse(PEER, {})


def responder() -> Responder:
    return KEY.receive(pending().request_bytes)


CALLS: list[tuple[Callable[[], object], type[Exception], str]] = [
    (lambda: SigningKey.from_bytes(WRONG), NotSent, "invalid_input"),
    (lambda: SigningKey.parse(WRONG), NotSent, "invalid_input"),
    (lambda: ChannelKey.from_bytes(WRONG), NotSent, "invalid_input"),
    (lambda: ChannelKey.parse(WRONG), NotSent, "invalid_input"),
    (lambda: Chain(WRONG), NotSent, "invalid_json"),
    (lambda: Chain.from_json(WRONG), NotSent, "invalid_json"),
    (lambda: Chain.issue(WRONG, HOLDER.public_key, ["read"]), NotSent, "invalid_input"),
    (lambda: Chain.issue(ROOT, WRONG, ["read"]), NotSent, "invalid_key"),
    (lambda: Chain.issue(ROOT, HOLDER.public_key, "read"), NotSent, "invalid_input"),
    (lambda: Chain.issue(ROOT, ROOT.public_key, ["a"], not_after=WRONG), NotSent, "invalid_input"),
    (lambda: Identity(CHAIN, WRONG), NotSent, "invalid_input"),
    (lambda: IDENTITY.build_message(WRONG, "read"), NotSent, "invalid_input"),
    (lambda: Peer.unattested(WRONG), NotSent, "invalid_key"),
    (lambda: Trust.pinned_key(WRONG), NotSent, "invalid_key"),
    (lambda: Trust.pinned_key(), NotSent, "invalid_policy"),
    (lambda: Trust.verifier(WRONG), NotSent, "invalid_policy"),
    (lambda: Trust.from_policy(WRONG), NotSent, "invalid_json"),
    (lambda: Trust.from_policy('{"version":1,"trust":"verifier"}'), NotSent, "invalid_policy"),
    (
        lambda: Trust.from_policy({"version": 1, "trust": "unattested"}, verifier=str),
        NotSent,
        "invalid_policy",
    ),
    (lambda: Trust.sev_snp(measurements=WRONG, certificates=""), NotSent, "invalid_json"),
    (lambda: Trust.tdx(measurements=[], collateral=WRONG), NotSent, "invalid_json"),
    (lambda: Client(WRONG, IDENTITY, trust=Trust.unattested()), NotSent, "invalid_input"),
    (lambda: Handshake(WRONG), NotSent, "invalid_input"),
    (lambda: Handshake(Trust.unattested(), WRONG), NotSent, "invalid_input"),
    (lambda: Handshake(Trust.unattested()).finish(WRONG, b"{}"), NotSent, "handshake_failed"),
    (lambda: Handshake(Trust.unattested()).finish(200, WRONG), NotSent, "invalid_offer"),
    (lambda: PendingResponse(WRONG, {}), NotSent, "invalid_input"),
    (lambda: PendingResponse(PEER, WRONG), NotSent, "invalid_json"),
    (lambda: PendingResponse(PEER, {}, WRONG), NotSent, "invalid_input"),
    (lambda: pending().verify(200, WRONG), UnauthenticatedReply, "invalid_json"),
    (lambda: KEY.receive(WRONG), InvalidRequest, "invalid_json"),
    (lambda: responder().accept(WRONG), InvalidReply, "invalid_json"),
    (lambda: responder().deny(WRONG, {}), InvalidReply, "bad_status"),
    (lambda: responder().deny(403, WRONG), InvalidReply, "invalid_json"),
    (lambda: canonicalize(WRONG), InvalidJson, "syntax"),
    (lambda: danger.vouch_for_peer(WRONG, "m"), NotSent, "invalid_key"),
    (lambda: danger.vouch_for_peer(KEY.public_key, WRONG), NotSent, "invalid_input"),
    (lambda: evidence.verify_sev_snp(WRONG, ""), NotSent, "invalid_input"),
    (lambda: evidence.verify_tdx(b"", {}, at=WRONG), NotSent, "invalid_input"),
]


@pytest.mark.parametrize(("call", "kind", "reason"), CALLS)
def test_an_argument(call: Callable[[], object], kind: type[Exception], reason: str) -> None:
    with fails(kind, reason):
        call()


@pytest.mark.parametrize(
    "name", ["identity", "trust", "headers", "peer_max_age", "ssl_context", "proxy", "transport"]
)
def test_a_client_setting(url: str, name: str) -> None:
    with fails(NotSent, "invalid_input"):
        client(url, **{name: WRONG})


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("capability", "invalid_input"),
        ("payload", "invalid_input"),
        ("record_id", "invalid_input"),
        ("parent_record_hash", "invalid_input"),
        ("message_fields", "invalid_json"),
        ("attester", "invalid_input"),
        ("timeout", "invalid_input"),
        ("on_cancel", "invalid_input"),
    ],
)
def test_a_task_option(url: str, name: str, reason: str) -> None:
    arguments: dict[str, Any] = {"capability": "read", name: WRONG}
    with fails(NotSent, reason):
        client(url).send_task(**arguments)


CALLEE_SETTINGS = """handler trusted_issuers capabilities max_depth attester
    require_caller_attestation caller_trust channel_key previous_channel_keys challenge_secret
    challenge_lifetime store store_capacity duplicate_wait read_timeout legacy cors_origins"""


@pytest.mark.parametrize("name", CALLEE_SETTINGS.split())
def test_a_callee_setting(name: str) -> None:
    with pytest.raises(InvalidConfiguration):
        agent(**{name: WRONG})


def test_a_redis_client() -> None:
    with pytest.raises(InvalidConfiguration):
        RedisStore(WRONG)


def test_a_policy_has_no_constructor() -> None:
    with pytest.raises(TypeError):
        Trust()


@pytest.mark.parametrize(
    ("method", "spoil", "kind", "reason"),
    [
        ("GET", lambda reply: WRONG, NotSent, "connection_failed"),
        ("GET", lambda reply: HttpReply(WRONG, reply.body), NotSent, "handshake_failed"),
        ("GET", lambda reply: HttpReply(200, WRONG), NotSent, "invalid_offer"),
        ("POST", lambda reply: WRONG, LostReply, "connection_lost"),
        ("POST", lambda reply: HttpReply(WRONG, reply.body), UnauthenticatedReply, "bad_status"),
        ("POST", lambda reply: HttpReply(200, WRONG), UnauthenticatedReply, "invalid_json"),
    ],
)
def test_a_transports_reply(
    url: str, method: str, spoil: Callable[[HttpReply], Any], kind: type[Exception], reason: str
) -> None:
    def transport(request: HttpRequest) -> Any:
        reply = forward(request)
        return spoil(reply) if request.method == method else reply

    with fails(kind, reason):
        client(url, transport=transport).send_task("read")


def test_the_answers_of_a_callers_functions(url: str) -> None:
    class Signer:
        public_key = HOLDER.public_key

        def sign(self, message: bytes) -> Any:
            return WRONG

    with fails(NotSent, "signer_failed"):
        Client(url, Identity(CHAIN, Signer()), trust=Trust.unattested()).send_task("read")
    with fails(NotSent, "attester_failed"):
        client(url).send_task("read", attester=lambda binding: WRONG)
    with (
        serving(agent(attester=lambda binding: Evidence("tpm", "m"))) as attested,
        fails(NotSent, "appraisal_failed"),
    ):
        client(attested, trust=Trust.verifier(lambda offer: WRONG)).connect()


@pytest.mark.parametrize(
    ("settings", "code", "stage"),
    [
        ({"handler": lambda task: WRONG}, "HANDLER_FAILED", "handler"),
        ({"capabilities": None, "policy": lambda request: WRONG}, "POLICY_FAILED", "admission"),
    ],
)
def test_the_answers_of_a_callees_functions(
    settings: dict[str, Any], code: str, stage: str
) -> None:
    with serving(agent(**settings)) as url, pytest.raises(Denied) as caught:
        client(url).send_task("read")
    assert (caught.value.status, caught.value.code, caught.value.stage) == (500, code, stage)
