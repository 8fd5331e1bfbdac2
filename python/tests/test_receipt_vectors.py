"""The shared vectors for verifying receipts."""

import dataclasses

from test_vectors import each, joined

from ca2a_response import InvalidInput, Trust
from ca2a_response.receipts import InvalidReceipt, lineage, verify_receipt
from ca2a_response.revocation import Snapshot

RESULTS = "python.receipt-vectors.json"


def facts_of(file, case, **more):
    has_verifier = case["policy"]["trust"] == "verifier"
    verifier = (lambda _: case["measurement"]) if has_verifier else None
    trust = Trust.from_policy(case["policy"], verifier=verifier)
    return verify_receipt(
        joined(file), trust=trust, trusted_issuers=case["trusted_issuers"], at=case["at"], **more
    )


def verify(case):
    snapshot = case["snapshot"] and Snapshot.from_json(joined(case["snapshot"]))
    contents = {name: joined(parts) for name, parts in case["contents"].items()}
    try:
        facts = facts_of(
            case["file"], case, max_depth=case["max_depth"], revocations=snapshot, **contents
        )
    except InvalidReceipt as error:
        return {"check": error.check}
    except InvalidInput as error:
        return {"reason": error.reason}
    return {"facts": dataclasses.asdict(facts)}


def join(case):
    return {"parents": lineage(facts_of(file, case) for file in case["files"])}


@each("receipts")
def test_vector(case, results):
    results[case["id"]] = False
    assert {"verify": verify, "lineage": join}[case["kind"]](case) == case["expect"]
    results[case["id"]] = True
