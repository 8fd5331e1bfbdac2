"""The users and agents, their chains, and the receipts of their calls."""

import hashlib
import json
from dataclasses import dataclass, field, replace

from chains import ROOT_SEED, credential, public_key
from independent import grants, keys, receipts, signatures, xwing
from independent.caller import software_offer
from independent.records import canonical

IAT = 1_700_000_000
USER_SEED, OTHER_USER_SEED, STRANGER_SEED = (bytes([n]) * 32 for n in range(0x21, 0x24))
MEASUREMENT = "sha384:ab"
PAYLOAD, OUTPUT = b"pay 5", b"paid"
# The neutral point as the key and as R, with s = 0, signs any message.
WEAK_KEY, WEAK_SIGNATURE = "01" + "00" * 31, b"\1" + bytes(63)


class Agent:
    def __init__(self, number):
        secret = bytes([number]) * 32
        self.key, self.seed = xwing.x25519_public_key(secret).hex(), keys.signer_seed(secret)
        self.signer = public_key(self.seed)


AGENT, SECOND, THIRD = map(Agent, (1, 2, 3))


def pins(*agents):
    terms = {"keys": [a.key for a in agents], "signers": [a.signer for a in agents]}
    return {"version": 1, "trust": "pinned_key", **terms}


def signer_offer(key=AGENT.signer, nonce=AGENT.key, **changes):
    evidence = {"platform": "sev-snp", "measurement": MEASUREMENT, "raw_evidence": "AQID"}
    return software_offer(bytes.fromhex(key), nonce, **evidence | {"role": "signer"} | changes)


def chain_of(user_seed=USER_SEED, name="a", scope=("pay", "read"), **window):
    return [credential(name, ROOT_SEED, user_seed, scope, 0, None, **window)]


CHAIN, OTHER_CHAIN = chain_of(), chain_of(OTHER_USER_SEED, "b")


def grant(chain=CHAIN, seed=USER_SEED, to=AGENT, scope=("pay",), not_after=IAT + 30, **changes):
    return grants.issue(chain, seed, to.signer, scope, not_after, **{"random_part": "1"} | changes)


GRANT = grant()


@dataclass(frozen=True)
class Call:
    """A call that ran. Both parties sign the changes in `in_head` and `in_claims`."""

    chain: list = field(default_factory=lambda: CHAIN)
    holder_seed: bytes = USER_SEED
    agent: Agent = AGENT
    payload: bytes | None = PAYLOAD
    request: bytes | None = None
    output: bytes = OUTPUT
    response: bytes | None = None
    status: int = 200
    body: dict = field(default_factory=lambda: {"accepted": True})
    in_head: dict = field(default_factory=dict)
    in_claims: dict = field(default_factory=dict)

    def with_head(self, **changes):
        return replace(self, in_head=self.in_head | changes)

    def with_claims(self, **changes):
        return replace(self, in_claims=self.in_claims | changes)

    @property
    def contents(self):
        contents = self.payload, self.request, self.output, self.response, canonical(self.body)
        return dict(zip(receipts.NAMES, contents, strict=True))

    @property
    def head(self):
        asked = {name: self.contents[name] for name in receipts.ASKED}
        return {
            "callee": self.agent.key,
            "signer": self.agent.signer,
            "session": "5e" * 32,
            "challenge": "c",
            "delegation_chain": self.chain,
            "requested_capability": "pay",
            "record_id": "r",
            "receipt": receipts.commitments(SALTS, asked),
            **dict.fromkeys(("parent_record_hash", "caller_offer", "grant")),
            "parent_request_sha256": None,
        } | self.in_head

    @property
    def digest(self):
        return hashlib.sha256(canonical(self.head)).hexdigest()

    @property
    def claims(self):
        verdict = {"request_sha256": self.digest, "status": self.status, "body": self.body}
        answered = {name: self.contents[name] for name in receipts.ANSWERED}
        return receipts.claims(self.agent.signer, IAT, verdict, SALTS, answered) | self.in_claims

    def file(self, *salts, head=None, **changes):
        """The receipt, with the salts named. Both parties sign a `head` that is given as bytes."""
        head = head or canonical(self.head)
        digest = hashlib.sha256(head).digest()
        proof = signatures.sign(self.holder_seed, keys.PROOF_LABEL + digest)
        claims = self.claims | {"request_sha256": digest.hex()} | self.in_claims
        jws = receipts.sign(self.agent.seed, claims)
        return receipts.file(head, proof, jws, None, {n: SALTS[n] for n in salts}) | changes


SALTS = {name: hashlib.sha256(name.encode()).digest() for name in receipts.NAMES}
CALL = Call()
FILE = CALL.file()


def onward(chain, by=AGENT, to=SECOND):
    """A call that an agent makes with a chain that ends in a grant to it."""
    return Call(chain, by.seed, to)


def to_bytes(file):
    return file if isinstance(file, bytes) else json.dumps(file, separators=(",", ":")).encode()
