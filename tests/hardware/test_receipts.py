"""Receipts under a hardware policy, which rest on evidence for the agent's signer."""

import dataclasses
import json

import pytest

from ca2a_response import ChannelKey, Evidence, NotSent, Trust
from ca2a_response.callee import MemoryStore
from ca2a_response.receipts import InvalidReceipt, verify_receipt

from . import PROVIDERS, SyntheticSevSnp

KEY = ChannelKey.generate()
each_host = pytest.mark.parametrize("host", [kind() for kind in PROVIDERS.values()], ids=PROVIDERS)


def evidence_of(host, *binding, role):
    report = host.attest(*binding, role=role)
    names = [field.name for field in dataclasses.fields(Evidence)][2:]
    return Evidence(report.platform, report.measurement, *(getattr(report, name) for name in names))


class Attester:
    def __init__(self, host):
        self.host, self.roles = host, []

    def __call__(self, binding):
        self.roles.append(binding.role)
        return evidence_of(self.host, binding.public_key, binding.nonce, role=binding.role)


def agent(parties, attester):
    return parties.agent(attester=attester, receipts=True, channel_key=KEY, store=MemoryStore())


def receipt_from(parties, url, host):
    return parties.client(url, host.policy()).send_sealed_task("read", receipt=True).receipt


def verify(parties, receipt, trust, **more):
    trust = trust if isinstance(trust, Trust) else Trust.from_policy(trust.policy())
    return verify_receipt(receipt, trust=trust, trusted_issuers=[parties.key.public_key], **more)


def refusal_of(*arguments, **more):
    with pytest.raises(InvalidReceipt) as refusal:
        verify(*arguments, **more)
    assert refusal.value.check == "signer"
    return refusal.value


@each_host
def test_a_receipt_verifies_offline_under_its_hosts_policy(parties, host):
    receipt = receipt_from(parties, agent(parties, Attester(host)), host)
    facts = verify(parties, receipt, host)
    assert (facts.assurance, facts.signer) == ("hardware", KEY.signer)
    assert facts.measurement == f"{host.label}:{host.measurement}"
    refusal_of(parties, receipt, dataclasses.replace(host, measurement=host.measurement[::-1]))
    refusal_of(parties, receipt, host, at=facts.issued_at + 100 * 365 * 24 * 3600)


@each_host
@pytest.mark.parametrize(
    ("role", "binding"),
    [
        ("callee", (KEY.public_key, KEY.signer)),
        ("callee", (KEY.signer, KEY.public_key)),
        ("caller", (KEY.signer, KEY.public_key)),
    ],
    ids=["signer-as-nonce", "key-as-nonce", "a-callers"],
)
def test_a_handshakes_evidence_never_passes_as_a_signers(parties, host, role, binding):
    honest = Attester(host)

    def attest(asked):
        return evidence_of(host, *binding, role=role) if asked.role == "signer" else honest(asked)

    client = parties.client(agent(parties, attest), host.policy())
    assert client.send_sealed_task("read").assurance == "hardware"
    with pytest.raises(NotSent, match="binding"):
        client.send_sealed_task("read", receipt=True)

    file = json.loads(receipt_from(parties, agent(parties, honest), host).to_json())
    assert verify(parties, json.dumps(file), host).signer == KEY.signer
    genuine, handshake = file["signer_offer"], host.offer(*binding, role)
    labels = {name: genuine["attestation"][name] for name in ("role", "public_key", "nonce")}
    relabelled = genuine | {"attestation": handshake["attestation"] | labels}
    refusal_of(parties, json.dumps(file | {"signer_offer": handshake}), host)
    refusal = refusal_of(parties, json.dumps(file | {"signer_offer": relabelled}), host)
    assert "binding" in str(refusal)


def test_the_signers_evidence_is_made_once_and_again_for_new_endorsements(parties):
    host = SyntheticSevSnp(carried=True)
    attester = Attester(host)
    url = agent(parties, attester)

    def signer_offer():
        return json.loads(receipt_from(parties, url, host).to_json())["signer_offer"]

    first = signer_offer()
    assert signer_offer() == first
    assert attester.roles == ["callee", "signer", "callee"]
    attester.host = dataclasses.replace(host, host="another")
    assert first != signer_offer() == signer_offer()
    assert attester.roles[3:] == ["callee", "signer", "callee"]


def test_a_verifier_of_ones_own_judges_the_signers_offer(parties):
    host, offers = SyntheticSevSnp(), []
    receipt = receipt_from(parties, agent(parties, Attester(host)), host)

    def approve(offer):
        offers.append(offer)
        return "measured"

    def fail(offer):
        raise LookupError

    async def approve_later(offer):
        return "measured"

    assert verify(parties, receipt, Trust.verifier(approve)).measurement == "measured"
    [offer] = offers
    assert dataclasses.astuple(offer.binding) == ("signer", KEY.signer, KEY.public_key)
    assert offer.binding.digest("sev-snp") in offer.evidence.raw_evidence
    assert isinstance(refusal_of(parties, receipt, Trust.verifier(fail)).__cause__, LookupError)
    for verifier in approve_later, lambda _: None, lambda _: "", lambda _: True:
        refusal_of(parties, receipt, Trust.verifier(verifier))
