"""Receipts of live calls, at both ends and before an auditor."""

import asyncio
import copy
import dataclasses
import io
import json
import pickle

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from parties import FIRST, ROOT, agent
from servers import callee, eventually, outcome_of

from ca2a_response import AsyncClient, ChannelKey, Client, InvalidInput, LostReply, NotSent, Trust
from ca2a_response.callee import InvalidConfiguration, MemoryStore, ReadableDenial, Sealed
from ca2a_response.receipts import Facts, InvalidReceipt, Receipt, lineage
from ca2a_response.revocation import Snapshot, revoke

CANARY = "canary-91c4"


def handle(task):
    async def endless():
        yield "first"
        await asyncio.Event().wait()

    if task.payload == b"refuse":
        raise ReadableDenial(402, "NO_FUNDS", "there is no money")
    return Sealed(endless() if task.payload == b"endless" else ["paid ", task.payload or b""])


@pytest.fixture(scope="module")
def bank():
    with agent(handle) as bank:
        yield bank


@pytest.fixture(scope="module")
def paid(bank):
    return bank.client().send_sealed_task("pay", "5 €", receipt=True, record_id="order")


def failed_check(bank, receipt, **more):
    with pytest.raises(InvalidReceipt) as refusal:
        bank.verify(receipt, **more)
    return refusal.value.check


def test_a_receipt_shows_who_asked_for_what_and_the_answer(bank, paid):
    contents = {"payload": "5 €", "output": paid.output, "body": paid.body_bytes}
    facts = bank.verify(paid.receipt.to_json(), **contents)
    assert (facts.user, facts.subject, facts.signer) == (FIRST.name, FIRST.name, bank.app.signer)
    assert (facts.capability, facts.record_id, facts.outcome) == ("pay", "order", "accepted")
    assert facts.request_sha256 == paid.request_sha256 == paid.receipt.request_sha256
    assert facts.checked == ["payload", "output", "body"]
    for name in contents:
        assert failed_check(bank, paid.receipt, **{name: "5000000 €"}) == "content"


def test_there_is_none_unless_the_call_asks(bank):
    assert bank.client().send_sealed_task("pay").receipt is None
    assert outcome_of(bank.client().send_sealed_task, "pay", "refuse").receipt is None


def test_an_agent_that_gives_none_is_not_sent_the_task():
    with agent(receipts=False, on_receipt=None) as plain:
        refusal = outcome_of(plain.client().send_sealed_task, "pay", receipt=True)
        plain.client().send_sealed_task("pay")
    assert (refusal.outcome, refusal.reason) == ("not_sent", "profile_not_offered")
    assert len(plain.records) == 1


def test_a_stream_has_one_at_its_end(bank):
    async def read_async():
        client = bank.client(kind=AsyncClient)
        async with client.stream_sealed_task("pay", "6", receipt=True) as stream:
            return [item async for item in stream], stream.receipt

    with bank.client().stream_sealed_task("pay", "6", receipt=True) as stream:
        with pytest.raises(RuntimeError, match="to its end"):
            _ = stream.receipt
        blocking = list(stream), stream.receipt
    for items, receipt in blocking, asyncio.run(read_async()):
        assert bank.verify(receipt, output=items).checked == ["output"]


def test_a_stream_that_is_cut_off_has_none_at_either_end():
    with agent(handle) as bank:
        with bank.client().stream_sealed_task("pay", "endless", receipt=True) as stream:
            assert next(stream) == b"first"
        [record] = eventually(lambda: bank.records)
    with pytest.raises(LostReply):
        _ = stream.receipt
    assert (record.outcome, bank.receipts) == ("lost", [])


def test_only_a_handlers_denial_has_one(bank):
    denial = outcome_of(bank.client().send_sealed_task, "pay", "refuse", receipt=True)
    facts = bank.verify(denial.receipt, payload="refuse", output=b"", body=denial.body_bytes)
    assert (facts.outcome, facts.status, facts.code) == ("denied", 402, "NO_FUNDS")
    assert pickle.loads(pickle.dumps(denial)).receipt == denial.receipt
    refusal = outcome_of(bank.client().send_sealed_task, "unknown", receipt=True)
    assert (refusal.stage, refusal.receipt) == ("admission", None)


def test_the_callees_copy_has_no_salts(bank, paid):
    digest = paid.request_sha256
    [own] = eventually(lambda: [each for each in bank.receipts if each.request_sha256 == digest])
    assert own == paid.receipt.without_salts() != paid.receipt
    assert (own.salts, json.loads(own.to_json())["salts"]) == ((), {})
    assert bank.verify(own).user == FIRST.name
    assert failed_check(bank, own, payload="5 €") == "content"


def test_salts_are_left_out_one_by_one(bank, paid):
    receipt = Receipt.from_json(paid.receipt.without_salts("payload").to_json().encode())
    assert (paid.receipt.salts, receipt.salts) == (
        ("payload", "output", "body"),
        ("output", "body"),
    )
    assert bank.verify(receipt, output=paid.output).checked == ["output"]
    assert failed_check(bank, receipt, payload="5 €") == "content"
    with pytest.raises(InvalidInput, match="payload, request, output, response or body"):
        receipt.without_salts("paylaod")
    with pytest.raises(InvalidInput, match="version"):
        Receipt.from_json("{}")


def test_a_receipt_prints_its_digest_alone(paid):
    assert repr(paid.receipt) == f"Receipt(request_sha256={paid.request_sha256!r})"


def test_pyjwt_verifies_the_jws(bank, paid):
    def decode(signer):
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer))
        return jwt.decode(json.loads(paid.receipt.to_json())["jws"], key, ["EdDSA"], issuer=signer)

    assert decode(bank.app.signer)["request_sha256"] == paid.request_sha256
    with pytest.raises(jwt.InvalidSignatureError):
        decode(FIRST.name)


def test_a_content_comes_in_any_form_and_a_file_in_small_pieces(bank):
    class File(io.BytesIO):
        __iter__ = None

        def read(self, size):
            assert 0 < size <= 1 << 20
            return super().read(size)

    text = "é" * 700_000
    data = text.encode()
    receipt = bank.client().send_sealed_task("pay", data, receipt=True).receipt
    for form in text, bytearray(data), memoryview(data), File(data), iter([data[:1], data[1:]]):
        assert bank.verify(receipt, payload=form).checked == ["payload"]
    for empty in b"", [], File():
        assert failed_check(bank, receipt, payload=empty) == "content"
    for wrong in 5, [5], {text: 1}:
        with pytest.raises(InvalidInput, match="the payload must be"):
            bank.verify(receipt, payload=wrong)


@pytest.mark.parametrize("text", ["x" * 3_000_000, '"\ud800"', ""], ids=["long", "lone", "empty"])
def test_any_text_that_is_no_receipt_fails_its_format(bank, text):
    assert failed_check(bank, text) == "format"


def test_an_auditor_can_check_revocation(bank, paid):
    issued_at = bank.verify(paid.receipt).issued_at

    def revoked_at(time):
        return Snapshot([revoke(FIRST.identity.chain, ROOT, issued_at=time)], as_of=time)

    facts = bank.verify(paid.receipt, revocations=revoked_at(issued_at + 1))
    assert facts.revocations_as_of == issued_at + 1
    assert failed_check(bank, paid.receipt, revocations=revoked_at(issued_at - 1)) == "chain"


def test_only_a_receipt_that_verifies_makes_facts(bank, paid):
    facts = bank.verify(paid.receipt)
    for forge in Facts, lambda: dataclasses.replace(facts, user=""), lambda: copy.copy(facts):
        with pytest.raises(TypeError):
            forge()
    with pytest.raises(AttributeError):
        facts.user = ""
    with pytest.raises(InvalidInput, match="a result of verify_receipt"):
        lineage([paid.receipt])


def test_a_pinned_signer_holds_for_live_calls_and_changes_with_the_key():
    key, next_key = ChannelKey.generate(), ChannelKey.generate()
    with agent(channel_key=key, store=MemoryStore()) as bank:
        assert bank.client().connect().signer == bank.app.signer == key.signer
        bank.app.rotate_key(next_key)
        assert bank.app.signer == next_key.signer != key.signer

        def call(signer):
            trust = Trust.pinned_key(next_key.public_key, signers=[signer])
            return Client(bank.url, FIRST.identity, trust=trust).send_sealed_task("pay")

        assert call(next_key.signer).outcome == "accepted"
        with pytest.raises(NotSent, match="signer"):
            call(key.signer)


@pytest.mark.parametrize("is_async", [False, True])
def test_on_receipt_cannot_break_a_call(caplog, is_async):
    def fail(receipt):
        raise OSError(CANARY)

    async def fail_async(receipt):
        fail(receipt)

    with agent(on_receipt=fail_async if is_async else fail) as bank:
        assert bank.verify(bank.client().send_sealed_task("pay", receipt=True).receipt)
        eventually(lambda: "'on_receipt' step failed with OSError" in caplog.text)
    assert CANARY not in caplog.text


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"on_receipt": print}, "needs receipts"),
        ({"receipts": True, "on_receipt": "folder"}, "a function"),
        ({"receipts": "yes"}, "a bool"),
        ({"receipts": True, "sealed": "off"}, "only sealed calls"),
    ],
)
def test_a_bad_setting_is_named(settings, sentence):
    with pytest.raises(InvalidConfiguration, match=sentence):
        callee(**settings)


def test_a_server_that_stops_waits_for_an_async_on_receipt(monkeypatch):
    monkeypatch.setattr("ca2a_response.callee._driver.RECEIPT_WAIT", 120)
    kept = []

    async def keep(receipt):
        await asyncio.sleep(0.5)
        kept.append(receipt)

    with agent(on_receipt=keep) as bank:
        receipt = bank.client().send_sealed_task("pay", receipt=True).receipt
    assert kept == [receipt.without_salts()]
