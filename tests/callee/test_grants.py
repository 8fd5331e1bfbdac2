"""An agent that calls others for its users."""

import asyncio
import pickle
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ca2a_runtime.node import PeerNode
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.transport.server import serve
from parties import CAPABILITIES, FIRST, ROOT, SECOND, agent, identity_granted
from servers import HERE, eventually, outcome_of, serving, verdict

from ca2a_response import (
    AsyncClient,
    Client,
    Identity,
    InvalidInput,
    NotSent,
    SigningKey,
    Trust,
)
from ca2a_response.callee import Sealed
from ca2a_response.receipts import lineage
from ca2a_response.revocation import Snapshot, revoke


def name_the_user(task):
    return Sealed(task.user) if task.sealed else None


@pytest.fixture(scope="module")
def search():
    with agent(name_the_user) as search:
        yield search


@pytest.fixture(scope="module")
def granted():
    return identity_granted(FIRST, ["search"])


def code_of(function, *arguments, **options):
    outcome = outcome_of(function, *arguments, **options)
    return getattr(outcome, "code", None) or getattr(outcome, "reason", outcome.outcome)


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_two_users_stay_two_on_one_shared_client(search, kind):
    shared, onward = search.client(None, kind), {}
    both_have_begun = threading.Barrier(2, timeout=120)

    def blocking(task):
        both_have_begun.wait()
        onward[task.user] = shared.send_sealed_task("search", identity=task.identity, receipt=True)

    async def asynchronous(task):
        await asyncio.to_thread(both_have_begun.wait)
        call = shared.send_sealed_task("search", identity=task.identity, receipt=True)
        onward[task.user] = await call

    def ask(user):
        return planner.client(user.identity).send_sealed_task(
            "plan", grant=["search"], receipt=True, timeout=300
        )

    users = [FIRST, SECOND]
    with (
        agent(blocking if kind is Client else asynchronous) as planner,
        ThreadPoolExecutor() as pool,
    ):
        replies = list(pool.map(ask, users))

    assert [onward[user.name].text() for user in users] == [FIRST.name, SECOND.name]
    parents = [planner.verify(reply.receipt) for reply in replies]
    children = [search.verify(onward[user.name].receipt) for user in users]
    assert {facts.subject for facts in children} == {planner.app.signer}
    assert [facts.granted_scope for facts in parents] == [["search"]] * 2
    assert lineage(parents + children) == [None, None, 0, 1]
    assert lineage([parents[0], children[1]]) == [None, "unproven"]


def test_the_example_in_the_docs_acts_for_its_user(search):
    page = (HERE.parents[1] / "docs/users.md").read_text()
    example = re.search(r"## Acting for a user.*?```python\n(.*?)```", page, re.DOTALL)[1]
    names = {"search_url": search.url, "search_key": search.app.public_key}
    names["root_key"] = ROOT.public_key
    exec(example, names)
    with serving(names["app"]) as url:
        client = Client(url, SECOND.identity, trust=Trust.pinned_key(names["app"].public_key))
        assert client.send_sealed_task("read", grant=["search"]).text() == SECOND.name
        assert client.send_sealed_task("read").text().startswith("Grant me")


def test_a_task_a_policy_and_a_record_name_the_user_and_the_parent():
    requests, tasks = [], []

    def policy(request):
        requests.append(request)
        return CAPABILITIES

    with agent(tasks.append, policy=policy) as both:
        reply = both.client().send_sealed_task("plan", grant=["search"], timeout=300)
        both.client(None).send_sealed_task("search", identity=tasks[0].identity)
    for first, second in tasks, requests, both.records:
        assert (first.user, first.subject) == (FIRST.name, FIRST.name)
        assert (second.user, second.subject) == (FIRST.name, both.app.signer)
        assert first.parent_request_sha256 is None
        assert second.parent_request_sha256 == reply.request_sha256
    assert (tasks[1].parent_record_hash, tasks[1].identity) == (tasks[0].record_hash, None)
    leaves = [task.chain.leaf.credential_id for task in tasks]
    assert [record.credential_id for record in both.records] == leaves


def test_an_onward_call_may_be_a_base_call_to_the_reference(granted):
    node = PeerNode(LocalPolicy.of({"search", "read"}), trusted_root_issuers={ROOT.public_key})
    with serve(node, port=0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_address[1]}"
            client = Client(url, None, trust=Trust.pinned_key(node.channel_public_key))
            record = client.send_task("search", identity=granted).body["record"]
            assert code_of(client.send_task, "read", identity=granted) == "SCOPE_NOT_PERMITTED"
        finally:
            server.shutdown()
    assert record["subject"] == granted.chain.leaf.subject
    assert record["parent_record_hash"] is not None


def test_a_grant_cannot_be_widened(search, granted):
    send = search.client(granted).send_sealed_task
    assert code_of(send, "search", grant=["search"]) == "accepted"
    assert code_of(send, "pay") == "SCOPE_NOT_PERMITTED"
    assert outcome_of(send, "search", grant=["search", "pay"]).outcome == "not_sent"


def test_a_grant_cannot_be_outlived(search, granted):
    send = search.client(None).send_sealed_task
    # On a slow machine, a brief grant may end before it has arrived.
    tries = (outcome_of(identity_granted, FIRST, ["search"], grant_lifetime=2**n) for n in range(8))
    brief = next(each for each in tries if isinstance(each, Identity))
    eventually(lambda: time.time() > brief.chain.leaf.not_after + 1)
    assert code_of(send, "search", identity=granted) == "accepted"
    assert code_of(send, "search", identity=brief) == "CREDENTIAL_EXPIRED"


def test_a_grant_ends_with_its_call_by_default():
    before = time.time()
    identity = identity_granted(FIRST, ["search"], grant_lifetime=None, timeout=500)
    assert before + 499 <= identity.chain.leaf.not_after <= time.time() + 500


def test_another_agent_cannot_use_a_grant(search, granted):
    other = SigningKey.generate()

    class Posing:
        public_key, sign = granted.chain.leaf.subject, other.sign

    with pytest.raises(InvalidInput) as refusal:
        Identity(granted.chain, other)
    assert refusal.value.reason == "key_mismatch"
    send = search.client(None).send_sealed_task
    assert code_of(send, "search", identity=Identity(granted.chain, Posing())) == "signer_failed"
    assert code_of(send, "search", identity=granted) == "accepted"


def test_revoking_a_users_credential_stops_the_onward_calls(granted):
    others = identity_granted(SECOND, ["search"])
    with agent() as search:
        send = search.client(None).send_sealed_task
        assert code_of(send, "search", identity=granted) == "accepted"
        search.app.update_revocations(Snapshot([revoke(FIRST.identity.chain, ROOT)]))
        assert code_of(send, "search", identity=granted) == "CREDENTIAL_REVOKED"
        assert code_of(send, "search", identity=others) == "accepted"


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize(
    "method", ["send_task", "send_legacy_task", "send_sealed_task", "stream_sealed_task"]
)
@pytest.mark.parametrize("identity", [None, FIRST.key], ids=["none", "key"])
def test_what_is_no_identity_never_becomes_the_clients_own(search, kind, method, identity):
    with pytest.raises(NotSent, match="the identity") as refusal:
        asyncio.run(getattr(search.client(kind=kind), method)("search", identity=identity))
    assert refusal.value.reason == "invalid_input"


def test_a_call_has_its_own_identity_or_else_the_clients(search):
    def never():
        raise AssertionError

    for own in FIRST.identity, never, None:
        reply = search.client(own).send_sealed_task("search", identity=SECOND.identity)
        assert reply.text() == SECOND.name
    client = search.client()
    client.send_sealed_task("search", identity=SECOND.identity)
    assert client.send_sealed_task("search").text() == FIRST.name
    with pytest.raises(NotSent, match="the client has none"):
        search.client(None).send_sealed_task("search")


def test_a_key_that_lives_elsewhere_signs_the_grant_and_the_request(search):
    signed = []

    class Remote:
        public_key = SECOND.name

        async def sign(self, message):
            signed.append(message)
            return SECOND.key.sign(message)

    identity = Identity(SECOND.identity.chain, Remote())
    client = search.client(kind=AsyncClient)
    call = client.send_sealed_task("plan", identity=identity, grant=["read"], receipt=True)
    facts = search.verify(asyncio.run(call).receipt)
    assert (facts.user, facts.granted_scope, len(signed)) == (SECOND.name, ["read"], 2)


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"grant": "search"}, "a list of capabilities"),
        ({"grant": {"search": False}}, "a list of capabilities"),
        ({"grant": [1]}, "must be a str"),
        ({"grant": []}, "needs a capability"),
        ({"grant_lifetime": 5}, "needs a grant"),
        ({"grant": ["search"], "grant_lifetime": -1}, "more than 0"),
        ({"receipt": "yes"}, "a bool"),
    ],
)
def test_a_bad_option_is_named(search, options, sentence):
    with pytest.raises(NotSent, match=sentence):
        search.client().send_sealed_task("search", **options)


def test_only_a_sealed_call_to_a_known_agent_has_a_grant(search):
    unattested = Client(search.url, FIRST.identity, trust=Trust.unattested())
    assert verdict(unattested.send_sealed_task("search")) == "accepted"
    assert code_of(unattested.send_sealed_task, "search", grant=["read"]) == "invalid_policy"
    with pytest.raises(TypeError, match="grant"):
        search.client().send_task("search", grant=["read"])


def test_a_handlers_identity_keeps_its_key(granted):
    assert [name for name in dir(granted) if name[0] != "_"] == ["build_message", "chain"]
    assert granted.chain.credentials[:-1] == FIRST.identity.chain.credentials
    with pytest.raises(TypeError):
        pickle.dumps(granted)
