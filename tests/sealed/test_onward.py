"""Two hops: the second implementation calls an agent, which calls it back under the grant.

So the second implementation's callee checks the grants and commitments of our callers.
"""

import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from chains import CHAINS, HOLDER_SEED, ROOT_KEY, public_key
from delivery import ACCEPTED, audited, deliver, granting, task
from independent import audit, grants
from independent.callee import Callee, Received, denial
from independent.caller import software_offer
from independent.chunks import CONTENT_TYPE
from independent.records import DATA, canonical, record
from independent.terms import MEMBER, NONCE_PREFIX
from wire import Listener

# What the agents give their onward calls.
PAYLOAD, TIMEOUT_SECONDS = b"onward", 50


class Specialist(Callee):
    """Serves one call, and ends it with `verdict`."""

    def __init__(self):
        super().__init__(receipts=True)
        self.verdict, self.received = {}, None
        self.listener = Listener(self.respond)

    def respond(self, exchange):
        if exchange.command == "POST":
            self.received = received = Received(self, exchange.body)
            jws = received.sign(received.claims(int(time.time()), [b"found"], **self.verdict))
            records = record(DATA, b"found"), received.verdict(receipt=jws, **self.verdict)
            exchange.send(200, b"".join(received.reply(records)), {"Content-Type": CONTENT_TYPE})
            return
        query = {name: v for name, [v] in parse_qs(urlsplit(exchange.path).query).items()}
        if "key" in query:
            reply = self.vouch(bytes.fromhex(query["key"]))
        else:
            vouched = self.vouch(bytes.fromhex(query["nonce"].removeprefix(NONCE_PREFIX)))
            reply = software_offer(self.key, query["nonce"]) | {"challenge": "c", MEMBER: vouched}
        exchange.send(200, canonical(reply))


@pytest.fixture
def specialist():
    specialist = Specialist()
    yield specialist
    specialist.listener.stop()


@pytest.fixture
def agent(start):
    return start(receipts=True, on_receipt="watched")


def two_hops(agent, specialist, grant=None, grant_lifetime=None):
    """The first hop's request and answer, and the receipt that the agent got for the second."""
    pins = {"keys": [specialist.key.hex()], "signers": [specialist.terms["signer"]]}
    wanted = {
        "url": f"http://127.0.0.1:{specialist.listener.server_port}",
        "policy": {"version": 1, "trust": "pinned_key", **pins},
        "grant": grant,
        "grant_lifetime": grant_lifetime,
    }
    request = task(agent, "onward", payload=canonical(wanted), receipt=True)
    answer = deliver(agent, granting(request, ["read", "write"]))
    assert answer.end == ACCEPTED
    return request, answer, json.loads(*answer.items)


def test_an_onward_call_is_for_the_user_and_hangs_from_its_parent(agent, specialist):
    request, answer, second = two_hops(agent, specialist)
    head = specialist.received.head
    assert (head["delegation_chain"], head["grant"]) == (
        [*CHAINS["good"], request.head["grant"]],
        None,
    )
    assert head["parent_record_hash"] == answer.body["record"]["record_hash"]
    facts = audited(second, {"payload": PAYLOAD, "output": b"found"})
    assert (facts["user"], facts["subject"]) == (public_key(HOLDER_SEED), request.head["signer"])
    assert audit.lineage([canonical(answer.receipt), canonical(second)]) == [None, 0]


def test_a_caller_keeps_the_receipt_of_a_denial(agent, specialist):
    specialist.verdict = {"status": 402, "body": denial("handler", "UNPAID")}
    *_, second = two_hops(agent, specialist)
    contents = {"output": b"found", "body": canonical(specialist.verdict["body"])}
    assert audited(second, contents)["code"] == "UNPAID"


@pytest.mark.parametrize("lifetime", [None, 200], ids=["for the call", "for a stated time"])
def test_a_callers_grant_is_the_next_hop_to_the_signer(agent, specialist, lifetime):
    before = int(time.time())
    two_hops(agent, specialist, ["write"], lifetime)
    head, after = specialist.received.head, int(time.time())
    grants.check_head(head, [ROOT_KEY], after)
    assert head["grant"]["scope"] == ["write"]
    # Either end of a time may have been rounded to a whole second.
    assert before - 1 <= head["grant"]["not_after"] - (lifetime or TIMEOUT_SECONDS) <= after + 1
