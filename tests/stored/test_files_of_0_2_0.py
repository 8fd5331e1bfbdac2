"""The key files, policies and revocations that 0.2.0 wrote."""

import pytest
from releases import ROOT, agent, client, fails
from releases import V0_2_0 as STORED
from servers import serving

from ca2a_response import Chain, ChannelKey, NotSent, SigningKey, Trust
from ca2a_response.revocation import (
    MAX_SNAPSHOT_BYTES,
    ChainRefused,
    InvalidRevocation,
    Snapshot,
    Statement,
    VerifiedChain,
    revoke,
    verify_chain,
)

ISSUED_AT = 1_700_000_000


@pytest.mark.parametrize(("name", "kind"), [("signing", SigningKey), ("channel", ChannelKey)])
def test_key_files(name: str, kind: type[SigningKey] | type[ChannelKey]) -> None:
    folder = STORED / "keys" / name
    keys = [kind.parse(path.read_bytes()).public_key for path in folder.glob("secret*")]
    keys += [kind.parse_public_key(path.read_bytes()) for path in folder.glob("public*")]
    assert keys == [(folder / "public-out.pub").read_text().strip()] * 8


def test_an_argument_takes_a_public_key_in_pem() -> None:
    assert isinstance(Trust.pinned_key((STORED / "keys/channel/public.pem").read_text()), Trust)


def test_revocation() -> None:
    text = {path.stem: path.read_text() for path in STORED.glob("revocation/*")}
    chain, planner = Chain.from_json(text["chain"]), SigningKey.from_bytes(b"p" * 32)
    statement = revoke(chain=chain, signer=planner, hop=1, issued_at=ISSUED_AT)
    assert statement == Statement.from_json(text["statement"])
    assert (statement.revoker, statement.issued_at) == (planner.public_key, ISSUED_AT)
    snapshot = Snapshot(statements=[statement], as_of=ISSUED_AT + 60)
    assert snapshot.to_json() == text["to-json"]
    assert len(snapshot.merge(Snapshot.from_json(text["revoke"])).statements) == 2
    assert (Snapshot.from_json(text["create"]).statements, MAX_SNAPSHOT_BYTES) == ((), 64 << 20)
    with pytest.raises(InvalidRevocation) as invalid:
        Snapshot.from_json("{}")
    assert invalid.value.code == "INVALID_REVOCATION"

    def check(at: int) -> VerifiedChain:
        return verify_chain(
            chain,
            trusted_issuers=[ROOT.public_key],
            at=at,
            max_depth=8,
            revocations=snapshot,
            max_revocation_staleness=60,
        )

    assert check(ISSUED_AT - 1).revocations_as_of == snapshot.as_of
    with pytest.raises(ChainRefused) as refusal:
        check(ISSUED_AT)
    assert (refusal.value.code, refusal.value.hop) == ("CREDENTIAL_REVOKED", 1)


@pytest.mark.parametrize("path", sorted(STORED.glob("policies/*")), ids=lambda path: path.stem)
def test_a_policy_is_read_and_wants_hardware(path):
    with serving(agent()) as url, fails(NotSent, "untrusted_peer"):
        client(url, Trust.from_policy(path.read_bytes())).connect()
