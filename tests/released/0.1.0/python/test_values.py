"""The package's names, and its keys, chains and other plain values."""

import dataclasses
import hashlib
import importlib.metadata
import pickle
from typing import Any

import literals
import pytest
from support import CHAIN, HOLDER, ROOT, STORED, fails, stored_json

import ca2a_response
from ca2a_response import (
    MAX_MESSAGE_BYTES,
    Binding,
    Chain,
    ChannelKey,
    Credential,
    Evidence,
    HttpReply,
    HttpRequest,
    Identity,
    InvalidJson,
    LegacyReply,
    NotSent,
    Offer,
    Signer,
    SigningKey,
    callee,
    canonicalize,
    danger,
    evidence,
    reference,
)

EXPORTS = {
    ca2a_response: """MAX_MESSAGE_BYTES Accepted AsyncClient Binding CallError Chain ChannelKey
        Client ConnectFailed Credential Denied Evidence Handshake HttpReply HttpRequest Identity
        InvalidEvidence InvalidJson InvalidReply InvalidRequest LegacyReply LostReply NotSent Offer
        Peer PendingResponse Reply Responder Signer SigningKey Trust UnauthenticatedReply callee
        canonicalize danger evidence reference""",
    callee: """Callee InvalidConfiguration MemoryStore Readable ReadableDenial RedisStore Request
        Store Task""",
    danger: "pending_from_secrets vouch_for_peer",
    evidence: "InvalidEvidence SevSnpClaims TdxClaims verify_sev_snp verify_tdx",
    reference: """MAX_BYTES PROFILE PendingResponse ResponseProducer UnsupportedReference decode
        encode install uninstall""",
}


def test_a_star_import_gives_every_released_name() -> None:
    for module, names in EXPORTS.items():
        assert set(names.split()) <= set(module.__all__) & set(dir(module))


def test_the_distribution() -> None:
    metadata = importlib.metadata.metadata("ca2a-response")
    assert ca2a_response.__version__ == metadata["Version"]
    assert "redis" in metadata.get_all("Provides-Extra", [])


def test_keys() -> None:
    signing, channel = SigningKey.generate(), ChannelKey.generate()
    for key in (
        SigningKey.from_bytes(secret=signing.to_bytes()),
        SigningKey.from_bytes(bytearray(signing.to_bytes())),
        SigningKey.parse(contents=signing.to_pem()),
        SigningKey.parse(memoryview(signing.to_pem().encode())),
    ):
        assert key.public_key == signing.public_key
        assert key.sign(message=b"m") == signing.sign(b"m")
    for other in (
        ChannelKey.from_bytes(secret=memoryview(channel.to_bytes())),
        ChannelKey.parse(contents=channel.to_pem()),
    ):
        assert other.public_key == channel.public_key


def test_chains() -> None:
    signer: Signer = ROOT
    first = Chain.issue(
        signer=signer,
        subject=HOLDER.public_key,
        scope=iter(["read", "write"]),
        credential_id="first",
        not_before=1,
        not_after=9,
    )
    chain = first.extend(
        signer=HOLDER,
        subject=ROOT.public_key,
        scope={"read"},
        credential_id="second",
        not_before=2,
        not_after=8,
    )
    leaf = chain.leaf
    assert leaf == Credential(
        credential_id="second",
        issuer=HOLDER.public_key,
        subject=ROOT.public_key,
        scope=("read",),
        depth=1,
        parent_id="first",
        signature=leaf.signature,
        not_before=2,
        not_after=8,
    )
    assert (leaf.credential_id, leaf.parent_id, leaf.depth) == ("second", "first", 1)
    assert (leaf.issuer, leaf.subject) == (HOLDER.public_key, ROOT.public_key)
    assert (leaf.scope, leaf.not_before, leaf.not_after) == (("read",), 2, 8)
    assert chain.credentials == (first.leaf, leaf)
    assert (first.leaf.not_before, first.leaf.not_after) == (1, 9)
    assert CHAIN.extend(HOLDER, ROOT.public_key, ["read"]).leaf.not_after is None
    copies = {
        Chain(chain),
        Chain(credentials=chain.credentials),
        Chain.from_json(text=chain.to_json()),
        pickle.loads(pickle.dumps(chain)),
        Identity(chain=list(chain.credentials), signer=ROOT).chain,
    }
    assert copies == {chain}
    document = stored_json("chains/one-hop.json")
    assert Chain(document) == Chain(document["chain"]) != chain
    with fails(NotSent, "key_mismatch"):
        Identity(chain, HOLDER)


def test_offers() -> None:
    key = "09" + "00" * 31
    binding = Binding("callee", key, "n")
    assert binding == Binding(role="callee", public_key=key, nonce="n")
    assert (binding.role, binding.public_key, binding.nonce) == ("callee", key, "n")
    for platform, name in ("sev-snp", "snp"), ("tdx", "tdx"), ("tpm", "tpm"):
        signed = f"ca2a-{name}-v1|\0\0\0\x40{key}\0\0\0\1n".encode()
        assert binding.digest(platform=platform) == hashlib.sha256(signed).digest()
    with fails(NotSent, "invalid_input"):
        binding.digest("abacus")

    shown = Evidence("tpm", "m", b"1", b"2", b"3", b"4")
    assert shown == Evidence(
        platform="tpm",
        claimed_measurement="m",
        raw_evidence=b"1",
        quote_signature=b"2",
        attestation_key_pem=b"3",
        attestation_key_chain_pem=b"4",
    )
    assert (shown.claimed_measurement, shown.raw_evidence) == ("m", b"1")
    assert (shown.quote_signature, shown.attestation_key_pem) == (b"2", b"3")
    assert shown.attestation_key_chain_pem == b"4"
    assert Evidence.software_only().platform == "software-only"
    assert {Offer(binding, shown)} == {Offer(binding=binding, evidence=shown)}


def test_http_values() -> None:
    request = HttpRequest("GET", "u", {}, None)
    assert request == HttpRequest(method="GET", url="u", headers={}, body=None, timeout=30)
    assert dataclasses.replace(request, timeout=1) == HttpRequest("GET", "u", {}, None, 1)
    assert HttpReply(200, b"{}") == HttpReply(status=200, body=b"{}")
    legacy = LegacyReply(unverified_status=200, unverified_body_bytes=b'{"a":1}')
    assert legacy == LegacyReply(200, b'{"a":1}')
    assert legacy.unverified_body == {"a": 1}


def test_canonical_json() -> None:
    assert MAX_MESSAGE_BYTES == 1 << 20
    assert canonicalize(b'{"b": 1, "a": 2}') == canonicalize({"b": 1, "a": 2}) == b'{"a":2,"b":1}'
    assert canonicalize(raw="[1, null]") == canonicalize([1, None]) == b"[1,null]"
    with pytest.raises(InvalidJson) as caught:
        canonicalize({"parts": [0.5]})
    assert (caught.value.reason, caught.value.path) == ("not_an_integer", "$.parts[0]")


def test_bare_evidence_must_lead_to_the_vendor() -> None:
    sev_snp, tdx = stored_json("policies/sev-snp.json"), stored_json("policies/tdx.json")
    report = (STORED / "evidence/sev-snp.bin").read_bytes()
    quote = (STORED / "evidence/tdx.bin").read_bytes()
    certificates = sev_snp["certificates"] + sev_snp["roots"]

    with pytest.raises(evidence.InvalidEvidence) as caught:
        evidence.verify_sev_snp(report=report, certificates=certificates, at=sev_snp["at"])
    assert caught.value.check == "chain"
    with pytest.raises(evidence.InvalidEvidence) as caught:
        evidence.verify_tdx(quote=quote, collateral=tdx["collateral"], at=float(tdx["at"]))
    assert caught.value.check == "chain"
    with pytest.raises(ca2a_response.InvalidEvidence) as caught:
        evidence.verify_sev_snp(b"", certificates.encode())
    assert caught.value.check == "format"
    with pytest.raises(ca2a_response.InvalidEvidence) as caught:
        evidence.verify_tdx(b"", [tdx["collateral"]])
    assert caught.value.check == "format"


def test_claims() -> None:
    sev_snp: dict[str, Any] = {
        "platform": "sev-snp",
        "report_version": 3,
        "guest_svn": 2,
        "reported_tcb": {"snp": 4},
        "launch_tcb": {"snp": 3},
        "platform_flags": ["ecc_enabled"],
    }
    names = """measurement product guest_policy report_data host_data family_id image_id
        id_key_digest author_key_digest chip_id"""
    sev_snp |= {name: name for name in names.split()}
    assert sev_snp.items() <= dataclasses.asdict(evidence.SevSnpClaims(**sev_snp)).items()

    tdx: dict[str, Any] = {"platform": "tdx", "quote_version": 4, "advisory_ids": []}
    names = """measurement rtmr0 rtmr1 rtmr2 rtmr3 tcb_status fmspc tee_tcb_svn td_attributes xfam
        mr_config_id mr_owner mr_owner_config report_data"""
    tdx |= {name: name for name in names.split()}
    assert tdx.items() <= dataclasses.asdict(evidence.TdxClaims(**tdx)).items()
    assert literals.platform(evidence.TdxClaims(**tdx)) == "tdx"
