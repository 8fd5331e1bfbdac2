"""Revocation and the offline check: the shared vectors, the API, and the reference as a peer."""

import json
import pickle
import time
from types import SimpleNamespace

import pytest
from ca2a_runtime.delegation import RevocationSnapshot
from support import REPOSITORY, outcome_of, reference_agent, refused
from test_vectors import joined

from ca2a_response import Chain, Client, Identity, InvalidInput, SigningKey, Trust
from ca2a_response.revocation import (
    MAX_SNAPSHOT_BYTES,
    ChainRefused,
    InvalidRevocation,
    Snapshot,
    Statement,
    revoke,
    verify_chain,
)

RESULTS = "python.revocation-vectors.json"
VECTORS = json.loads((REPOSITORY / "tests/vectors/revocation.json").read_text())

ROOT, AGENT, WORKER = (SigningKey.generate() for _ in range(3))
PARENT = Chain.issue(ROOT, AGENT.public_key, ["read"])
CHAIN = PARENT.extend(AGENT, WORKER.public_key, ["read"])


def verify(**options):
    return verify_chain(CHAIN, **{"trusted_issuers": [ROOT.public_key], **options})


def snapshot_in(parts):
    return Snapshot.from_json(joined(parts))


def check(case):
    try:
        verified = verify_chain(
            VECTORS["chains"][case["chain"]],
            trusted_issuers=case["trusted_issuers"],
            at=case["at"],
            max_depth=case["max_depth"],
            revocations=case["snapshot"] and snapshot_in(case["snapshot"]),
            max_revocation_staleness=case["max_staleness"],
        )
    except (ChainRefused, InvalidRevocation) as error:
        return {"code": error.code, "hop": getattr(error, "hop", None), "as_of": None}
    assert verified.revocation_checked == (case["snapshot"] is not None)
    return {"code": None, "hop": None, "as_of": verified.revocations_as_of}


def sign(case):
    chain = VECTORS["chains"][case["chain"]]
    key = SigningKey.from_bytes(bytes.fromhex(case["revoker_seed"]))
    try:
        statement = revoke(chain, key, hop=case["hop"], issued_at=case["issued_at"])
    except InvalidInput as error:
        return {"statement": None, "reason": error.reason}
    return {"statement": statement.to_json(), "reason": None}


def merge(case):
    return {"snapshot": snapshot_in(case["snapshot"]).merge(snapshot_in(case["other"])).to_json()}


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["id"])
def test_vector(case, results):
    results[case["id"]] = False
    assert {"check": check, "sign": sign, "merge": merge}[case["kind"]](case) == case["expect"]
    results[case["id"]] = True


def test_a_reference_agent_honours_our_snapshot():
    def call(chain, key):
        client = Client(url, Identity(chain, key), trust=Trust.unattested())
        result = outcome_of(client.send_task, "read")
        return getattr(result, "code", result.outcome)

    def give(snapshot):
        node.revocation_source = lambda: RevocationSnapshot.from_dict(
            json.loads(snapshot.to_json())
        )

    with reference_agent(ROOT.public_key) as (url, node):
        node.max_revocation_staleness = 600
        give(Snapshot())
        assert (call(PARENT, AGENT), call(CHAIN, WORKER)) == ("accepted", "accepted")
        give(Snapshot([revoke(CHAIN, ROOT)]))
        assert (call(PARENT, AGENT), call(CHAIN, WORKER)) == ("accepted", "CREDENTIAL_REVOKED")
        give(Snapshot([revoke(CHAIN, ROOT, hop=0)]))
        assert {call(PARENT, AGENT), call(CHAIN, WORKER)} == {"CREDENTIAL_REVOKED"}
        give(Snapshot(as_of=time.time() - 601))
        assert call(PARENT, AGENT) == "REVOCATION_STATUS_UNKNOWN"


def test_an_external_signer_revokes_and_a_wrong_one_does_not():
    def signer(sign):
        return SimpleNamespace(public_key=AGENT.public_key, sign=sign)

    assert revoke(CHAIN, signer(AGENT.sign), issued_at=1) == revoke(CHAIN, AGENT, issued_at=1)
    for wrong in ROOT.sign, lambda _: None, lambda _: 1 / 0:
        with refused(InvalidInput, "signer_failed"):
            revoke(CHAIN, signer(wrong))


def test_values_survive_json_and_pickle():
    statement = revoke(CHAIN, ROOT, issued_at=7.9)
    assert (statement.revoker, statement.issued_at) == (ROOT.public_key, 7)
    snapshot = Snapshot(iter([statement]), as_of=8)
    assert (snapshot.statements, snapshot.as_of) == ((statement,), 8)
    for value in statement, snapshot:
        assert type(value).from_json(value.to_json()) == value == pickle.loads(pickle.dumps(value))

    with pytest.raises(ChainRefused, match="credential 1 has been revoked") as caught:
        verify(revocations=snapshot)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.hop) == ("CREDENTIAL_REVOKED", 1)
    with pytest.raises(InvalidRevocation, match="not signed by its revoker"):
        Statement.from_json(statement.to_json().replace('"issued_at":7', '"issued_at":8'))


def test_a_snapshot_of_thousands_is_read_and_one_over_the_limit_is_not():
    chains = [Chain.issue(ROOT, AGENT.public_key, ["read"]) for _ in range(4000)]
    text = Snapshot(revoke(chain, ROOT) for chain in [*chains, CHAIN]).to_json()
    assert len(text) > 1 << 20
    snapshot = Snapshot.from_json(text)
    assert verify_chain(PARENT, trusted_issuers=[ROOT.public_key], revocations=snapshot)
    for chain in [*chains[::100], CHAIN]:
        with pytest.raises(ChainRefused):
            verify_chain(chain, trusted_issuers=[ROOT.public_key], revocations=snapshot)
    with pytest.raises(InvalidRevocation, match="over 64 MiB"):
        Snapshot.from_json(text.ljust(MAX_SNAPSHOT_BYTES + 1))


@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        (lambda: revoke(CHAIN, ROOT.to_bytes()), "the signer"),
        (lambda: revoke(CHAIN, ROOT, hop=-1), "hop"),
        (lambda: revoke(CHAIN, ROOT, issued_at=2**53), "issued_at"),
        (lambda: Snapshot(Snapshot().to_json()), "each statement"),
        (lambda: Snapshot(as_of=float("nan")), "as_of"),
        (lambda: Snapshot.from_json({"as_of": 1, "revocations": []}), "the snapshot"),
        (lambda: Snapshot().merge(None), "the other snapshot"),
        (lambda: verify(trusted_issuers=ROOT.public_key), "the trusted issuers"),
        (lambda: verify(revocations=b""), "revocations"),
        (lambda: verify(max_revocation_staleness=-0.5), "max_revocation_staleness"),
    ],
)
def test_a_wrong_argument_is_named(attempt, named):
    with refused(InvalidInput, "invalid_input", match=named):
        attempt()
