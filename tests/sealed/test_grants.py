"""Grants: which ones a callee takes, and whom it sees behind a chain that holds one."""

import time

import pytest
from chains import (
    CHAINS,
    FAR_FUTURE,
    HOLDER_SEED,
    ROOT_SEED,
    STRANGER_SEED,
    credential,
    leaf,
    public_key,
    root,
)
from delivery import (
    ACCEPTED,
    BAD_GRANT,
    BAD_PROOF,
    BUSY,
    DUPLICATE,
    NOT_PERMITTED,
    Denied,
    deliver,
    granting,
    record_id,
    refusal,
    task,
    unfinished,
)
from independent import grants
from independent.records import KIB
from servers import TASK, appraise, outcome_of, post, verdict

from ca2a_response import Identity, PendingResponse, SigningKey

CHAIN = CHAINS["good"]
OTHER_CHAIN = [credential("other", ROOT_SEED, STRANGER_SEED, {"read"}, 0, None)]
ORCHESTRATOR_SEED = b"o" * 32
USER, ORCHESTRATOR = public_key(HOLDER_SEED), public_key(ORCHESTRATOR_SEED)


def for_user(chain=CHAIN, seed=HOLDER_SEED, not_after=FAR_FUTURE, **changes):
    """The identity with which the orchestrator acts for the holder of `chain`."""
    grant = grants.issue(chain, seed, ORCHESTRATOR, ["read"], not_after, **changes)
    return {"chain": [*chain, grant], "seed": ORCHESTRATOR_SEED}


def test_a_handler_has_an_identity_only_with_a_grant(agent):
    plain, granted = task(agent), granting(task(agent))
    assert [deliver(agent, request).end for request in (plain, granted)] == [ACCEPTED] * 2
    assert agent.parties(plain)["identity"] is None
    assert agent.parties(granted)["identity"] == [*CHAIN, granted.head["grant"]]
    assert agent.parties(plain)["user"] == agent.parties(granted)["user"] == USER


BROKEN_LINK = Denied(409, "BROKEN_DELEGATION_LINK", "admission")
BAD_GRANTS = {
    "to another key": ({"subject": ORCHESTRATOR}, BAD_GRANT),
    "in another's name": ({"issuer": ORCHESTRATOR}, BAD_GRANT),
    "with no end": ({"not_after": None}, BAD_GRANT),
    "with an ordinary ID": ({"credential_id": "grant"}, BAD_GRANT),
    "with another chain's ID": ({"credential_id": grants.id_start(OTHER_CHAIN) + "1"}, BAD_GRANT),
    "with an ID of the leaf alone": (
        {"credential_id": grants.id_start(CHAIN[1:]) + "1"},
        BAD_GRANT,
    ),
    "at another depth": ({"depth": 3}, BROKEN_LINK),
    "under another parent": ({"parent_id": "root"}, BROKEN_LINK),
    "wider": ({"scope": ["admin", "read"]}, Denied(403, "SCOPE_ESCALATION", "admission")),
    "expired": ({"not_after": 1}, Denied(403, "CREDENTIAL_EXPIRED", "admission")),
    "not yet valid": (
        {"not_before": FAR_FUTURE, "not_after": FAR_FUTURE},
        Denied(403, "CREDENTIAL_NOT_YET_VALID", "admission"),
    ),
}


@pytest.mark.parametrize("fault", BAD_GRANTS)
def test_a_bad_grant_is_denied_at_admission(agent, fault):
    changes, end = BAD_GRANTS[fault]
    request = granting(task(agent), **changes)
    assert refusal(agent, request) == end
    assert refusal(agent, request) == DUPLICATE


def test_a_grant_that_was_edited_is_denied_at_admission(agent):
    request = granting(task(agent))
    request.head["grant"]["scope"] = ["read", "write"]
    assert refusal(agent, request) == BAD_GRANT


def test_under_a_grant_the_user_is_its_issuer(agent):
    request = task(agent, **for_user(), parent_request_sha256="ab" * 32)
    assert deliver(agent, request).end == ACCEPTED
    seen = agent.parties(request)
    assert (seen["user"], seen["subject"]) == (USER, ORCHESTRATOR)
    assert (seen["parent_request_sha256"], seen["identity"]) == ("ab" * 32, None)


def test_a_second_grant_does_not_change_the_user(agent):
    chain = for_user()["chain"]
    second = grants.issue(chain, ORCHESTRATOR_SEED, public_key(STRANGER_SEED), ["read"], FAR_FUTURE)
    request = task(agent, chain=[*chain, second], seed=STRANGER_SEED)
    assert deliver(agent, request).end == ACCEPTED
    assert agent.parties(request)["user"] == USER


def test_in_a_base_call_the_user_is_the_subject(agent):
    identity = Identity(for_user()["chain"], SigningKey.from_bytes(ORCHESTRATOR_SEED))
    peer, name = appraise(agent.url), record_id("readable")
    pending = PendingResponse(peer, identity.build_message(peer, "read", record_id=name))
    outcome = outcome_of(pending.verify, *post(agent.url, TASK, pending.request_bytes))
    assert verdict(outcome) == "accepted"
    [seen] = agent.events("parties", record_id=name)
    assert (seen["user"], seen["subject"]) == (ORCHESTRATOR, ORCHESTRATOR)


def test_a_grant_serves_only_its_subject_its_scope_and_its_time(start):
    agent = start(capabilities=("read", "write"))
    assert deliver(agent, task(agent, capability="write")).end == ACCEPTED
    assert refusal(agent, task(agent, capability="write", **for_user())) == NOT_PERMITTED
    assert refusal(agent, task(agent, **for_user() | {"seed": STRANGER_SEED})) == BAD_PROOF
    outlived = task(agent, **for_user(not_after=int(time.time()) - 2))
    assert refusal(agent, outlived) == Denied(403, "CREDENTIAL_EXPIRED", "authentication")


def test_a_grant_cannot_be_moved_to_a_chain_with_the_same_links(agent):
    twin = [root(not_after=FAR_FUTURE), leaf()]
    assert deliver(agent, task(agent, **for_user(twin))).end == ACCEPTED
    moved = task(agent, chain=[*twin, for_user()["chain"][-1]], seed=ORCHESTRATOR_SEED)
    assert refusal(agent, moved) == Denied(400, "INVALID_CREDENTIAL", "authentication")


def test_for_the_stores_shares_a_chain_ends_at_its_user(agent):
    request = task(agent, **for_user())
    assert deliver(agent, request).end == ACCEPTED
    [claim] = agent.claims(request)
    assert claim[-1].split(",") == [hop["subject"] for hop in CHAIN]


def test_users_behind_one_orchestrator_each_have_their_own_share_of_the_budget(start):
    largest = b"x" * 64 * KIB
    agent = start(max_payload_bytes=len(largest), payload_budget=4 * len(largest))

    def end(**identity):
        return deliver(agent, task(agent, "nothing", payload=largest, **identity)).end

    with unfinished(agent, task(agent, "nothing", payload=largest, **for_user())) as first:
        assert [end(**for_user()), end()] == [BUSY, BUSY]
        assert end(**for_user(OTHER_CHAIN, STRANGER_SEED)) == ACCEPTED
        first.end()
        assert first.answer().end == ACCEPTED
