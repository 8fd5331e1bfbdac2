"""Key, chain and policy files that 0.1.0 wrote or opened."""

from pathlib import Path
from typing import Any

import pytest
from attesters import MEASUREMENT, attester
from releases import V0_1_0 as STORED
from releases import agent, client, fails, read_json, secret_key
from servers import serving

from ca2a_response import (
    Chain,
    ChannelKey,
    Client,
    Identity,
    InvalidInput,
    NotSent,
    SigningKey,
    Trust,
)
from ca2a_response.callee import MemoryStore

KEY_FILES = sorted(STORED.glob("keys/*/*"))
HOPS = read_json(STORED / "chains/expected.json")


@pytest.fixture
def url():
    with serving(agent()) as url:
        yield url


def policy(name: str) -> bytes:
    return (STORED / f"policies/{name}.json").read_bytes()


def test_every_key_file_is_here() -> None:
    assert len(KEY_FILES) == 38


@pytest.mark.parametrize("path", KEY_FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_key_file(path: Path, tmp_path: Path) -> None:
    kinds: dict[str, Any] = {"signing": SigningKey, "channel": ChannelKey}
    expected, kind = (
        read_json(STORED / "keys/expected.json")[path.parent.name],
        kinds.pop(path.parent.name),
    )
    key = secret_key(kind, path, tmp_path)
    assert {"secret": key.to_bytes().hex(), "public_key": key.public_key} == expected
    assert key.to_pem().encode() == path.with_name("keygen.pem").read_bytes()
    if path.suffix == ".pem":
        [other_kind] = kinds.values()
        with fails(InvalidInput, "invalid_key"):
            other_kind.parse(path.read_bytes())


@pytest.mark.parametrize(
    ("name", "length"), [("one-hop", 1), ("delegate-out", 2), ("delegate-json", 2), ("to-json", 2)]
)
def test_a_chain_file(name: str, length: int) -> None:
    chain = Chain.from_json((STORED / f"chains/{name}.json").read_bytes())
    for credential, hop in zip(chain.credentials, HOPS[:length], strict=True):
        expected = hop | {"scope": tuple(hop["scope"])}
        assert {field: getattr(credential, field) for field in hop} == expected


def test_the_stored_chain_and_key_make_a_call() -> None:
    text = (STORED / "chains/to-json.json").read_bytes()
    key = SigningKey.parse((STORED / "keys/signing/keygen.pem").read_bytes())
    identity = Identity(Chain.from_json(text), key)
    assert identity.chain.to_json().encode() == text
    with serving(agent(trusted_issuers=[HOPS[0]["issuer"]])) as url:
        reply = Client(url, identity, trust=Trust.unattested()).send_task("read")
    assert reply.body["effective_scope"] == ["read"]


def test_the_policies_that_verify_no_evidence(url: str) -> None:
    unattested = Trust.from_policy(policy("unattested"))
    pinned = Trust.from_policy(policy=policy("pinned-key").decode())
    verifier = Trust.from_policy(policy("verifier"), verifier=lambda offer: "measured")
    key = ChannelKey.parse((STORED / "keys/channel/keygen.pem").read_bytes())
    with serving(agent(attester=attester("tdx"), channel_key=key, store=MemoryStore())) as attested:
        for trust, accepted, refused, assurance in (
            (unattested, url, attested, "none"),
            (pinned, attested, url, "pinned"),
            (verifier, attested, url, "hardware"),
        ):
            assert client(accepted, trust=trust).send_task("read").assurance == assurance
            with fails(NotSent, "untrusted_peer"):
                client(refused, trust=trust).connect()


def from_keywords(terms: dict[str, Any]) -> Trust:
    if terms["trust"] == "sev_snp":
        return Trust.sev_snp(
            measurements=terms["measurements"],
            certificates=terms["certificates"],
            min_guest_svn=terms["min_guest_svn"],
            min_tcb=terms["min_tcb"],
            required_platform_flags=terms["required_platform_flags"],
            forbidden_platform_flags=terms["forbidden_platform_flags"],
            crl=terms["crl"],
            roots=terms["roots"].encode(),
            at=terms["at"],
        )
    return Trust.tdx(
        measurements=terms["measurements"],
        collateral=terms["collateral"],
        rtmr0=terms["rtmr0"],
        rtmr1=terms["rtmr1"],
        rtmr2=terms["rtmr2"],
        rtmr3=terms["rtmr3"],
        tcb_statuses=terms.get("tcb_statuses"),
        roots=terms["roots"],
        at=terms["at"],
    )


@pytest.mark.parametrize(
    "case",
    read_json(STORED / "verdicts.json"),
    ids=lambda case: f"{case['policy']}:{case['evidence']}",
)
def test_a_hardware_policy(case: dict[str, Any]) -> None:
    terms = read_json(STORED / f"policies/{case['policy']}.json")
    with serving(agent(attester=attester(case["evidence"]))) as url:
        for trust in Trust.from_policy(policy(case["policy"])), from_keywords(terms):
            if case["failed_check"] is None:
                reply = client(url, trust=trust).send_task("read")
                assert (reply.assurance, reply.measurement) == ("hardware", MEASUREMENT)
            else:
                with pytest.raises(NotSent, match=case["failed_check"]) as caught:
                    client(url, trust=trust).connect()
                assert caught.value.reason == "appraisal_failed"
