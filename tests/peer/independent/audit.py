"""The auditor: it verifies a receipt offline, and hangs receipts from each other."""

import hashlib
import json
import re

from ca2a_runtime.delegation import DelegationCredential, RevocationSnapshot
from ca2a_runtime.errors import CA2AError

from . import grants, keys, receipts, records, signatures
from .errors import Refused, require
from .records import NULL
from .terms import KEY_IN_HEX, is_unsigned

# The specification sets no limit. No receipt needs more than this one.
MAX_FILE_BYTES = 4 * records.MIB
FILE_MEMBERS = {
    "version": [int],
    "head": [str],
    "proof": [str],
    "jws": [str],
    "signer_offer": [dict, NULL],
    "salts": [dict],
}
UNPROVEN = "unproven"


def without_duplicates(pairs):
    require(len(dict(pairs)) == len(pairs), "format")
    return dict(pairs)


def is_32_bytes(value):
    return isinstance(value, str) and KEY_IN_HEX.fullmatch(value)


class Receipt:
    """A well-formed file. Any other is refused with the check `format`."""

    def __init__(self, raw):
        try:
            self.read(raw)
        except (Refused, ValueError, RecursionError, CA2AError):
            raise Refused("format") from None

    def read(self, raw):
        require(len(raw) <= MAX_FILE_BYTES, "format")
        file = json.loads(raw.decode("utf-8-sig"), object_pairs_hook=without_duplicates)
        file = records.parse(records.canonical(file), FILE_MEMBERS)
        require(file["version"] == 1 and re.fullmatch("[0-9a-f]{128}", file["proof"]), "format")
        self.proof, self.offer = bytes.fromhex(file["proof"]), file["signer_offer"]
        self.salts, self.jws = file["salts"], receipts.Jws(file["jws"])
        require(self.salts.keys() <= {*receipts.NAMES}, "format")
        require(all(map(is_32_bytes, self.salts.values())), "format")

        self.head = head = records.parse(file["head"].encode(), records.HEAD_MEMBERS)
        self.digest = hashlib.sha256(file["head"].encode()).digest()
        self.chain, claims = head["delegation_chain"], self.jws.claims
        require(list(map(DelegationCredential.from_dict, self.chain)), "format")
        require((head["receipt"] or {}).keys() == {*receipts.ASKED}, "format")
        self.commitments = head["receipt"] | {name: claims[name] for name in receipts.ANSWERED}
        in_hex = [
            *(head[name] for name in ("callee", "signer", "session", "parent_request_sha256")),
            *(claims["iss"], claims["request_sha256"], *self.commitments.values()),
        ]
        require(all(value is None or is_32_bytes(value) for value in in_hex), "format")
        require(is_unsigned(claims["iat"]), "format")
        require(claims["status"] == 200 or 400 <= claims["status"] <= 599, "format")

    def appraise(self, policy, measurement):
        """The assurance. `measurement` is what a verifier says of the evidence, or None."""
        callee, signer = self.head["callee"], self.head["signer"]
        if policy["trust"] == "pinned_key":
            require(callee in policy["keys"] and signer in policy.get("signers", []), "signer")
            return {"assurance": "pinned", "measurement": None}
        require(self.offer and self.offer["channel_public_key"] == signer, "signer")
        attestation = self.offer["attestation"]
        binding = {"role": "signer", "public_key": signer, "nonce": callee}
        require(binding.items() <= attestation.items(), "signer")
        require(attestation["platform"] != "software-only" and measurement, "signer")
        return {"assurance": "hardware", "measurement": measurement}

    def check_content(self, name, content):
        require(name in self.salts, "content")
        found = receipts.commitment(bytes.fromhex(self.salts[name]), content)
        require(found == self.commitments[name], "content")


def verify(raw, policy, trusted_issuers, measurement=None, snapshot=None, contents=(), **limits):
    """The facts. Raises `Refused` with the name of the first check that fails."""
    require(policy["trust"] != "unattested", "invalid_policy")
    receipt, contents = Receipt(raw), dict(contents)
    head, chain, claims = receipt.head, receipt.chain, receipt.jws.claims
    appraisal = receipt.appraise(policy, measurement)

    require(receipt.jws.is_by(head["signer"]), "signature")
    require(claims["request_sha256"] == receipt.digest.hex(), "signature")

    revocations = snapshot and RevocationSnapshot.from_dict(json.loads(snapshot))
    grants.check_head(head, trusted_issuers, claims["iat"], revocations=revocations, **limits)

    subject, signed = chain[-1]["subject"], keys.PROOF_LABEL + receipt.digest
    require(signatures.verifies(bytes.fromhex(subject), receipt.proof, signed), "proof")

    for name, content in contents.items():
        receipt.check_content(name, content)
    return {
        "user": grants.user(chain),
        "subject": subject,
        "capability": head["requested_capability"],
        "granted_scope": head["grant"] and sorted(head["grant"]["scope"]),
        **{n: head[n] for n in ("signer", "record_id", "parent_record_hash")},
        **appraisal,
        "issued_at": claims["iat"],
        "outcome": "accepted" if claims["status"] == 200 else "denied",
        **{name: claims[name] for name in ("status", "code", "http_status", "request_sha256")},
        "checked": [name for name in receipts.NAMES if name in contents],
        "revocations_as_of": snapshot and revocations.as_of,
        "parent_request_sha256": head["parent_request_sha256"],
    }


def lineage(files):
    """For each verified file, the index of its parent, or None, or UNPROVEN."""
    all_receipts = list(map(Receipt, files))

    def parent_of(child):
        named = child.head["parent_request_sha256"]
        parents = (
            index
            for index, parent in enumerate(all_receipts)
            if parent.digest.hex() == named and child.chain == [*parent.chain, parent.head["grant"]]
        )
        return named and next(parents, UNPROVEN)

    return list(map(parent_of, all_receipts))
