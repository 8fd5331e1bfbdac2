"""Cases for who signed: the checks `signer`, `signature` and `proof`, and the order of all six."""

from dataclasses import replace

from chains import ROOT_SEED, public_key
from independent import grants, receipts, signatures
from independent.records import canonical
from independent.terms import from_base64url, to_base64url
from oracle import without

from .case import CHECKS, PINNED, refused, valid, verify
from .parties import (
    AGENT,
    CALL,
    CHAIN,
    FILE,
    GRANT,
    MEASUREMENT,
    SECOND,
    STRANGER_SEED,
    USER_SEED,
    WEAK_KEY,
    WEAK_SIGNATURE,
    Call,
    onward,
    pins,
    signer_offer,
)

GROUP_ORDER = 2**252 + 27742317777372353535851937790883648493
VERIFIER = {"policy": {"version": 1, "trust": "verifier"}, "measurement": MEASUREMENT}
ATTESTED = FILE | {"signer_offer": signer_offer()}
OTHER = Call(payload=b"pay 5000000").file()


def malleated(signature):
    """The same signature with an `s` that is not reduced."""
    s = int.from_bytes(signature[32:], "little") + GROUP_ORDER
    return signature[:32] + s.to_bytes(32, "little")


def with_signature(file, signature):
    return file | {"jws": f"{file['jws'].rpartition('.')[0]}.{to_base64url(signature)}"}


def pinned():
    facts = {"signer": AGENT.signer, "assurance": "pinned", "measurement": None}
    yield valid("signer", "second-pin", FILE, facts, policy=pins(SECOND, AGENT))
    yield valid("signer", "a-pin-ignores-evidence", ATTESTED, facts)
    for name, policy in {
        "another-key-pinned": PINNED | {"keys": [SECOND.key]},
        "another-signer-pinned": PINNED | {"signers": [SECOND.signer]},
        "no-signers-pinned": without(PINNED, "signers"),
    }.items():
        yield refused("signer", name, ATTESTED, policy=policy)
    claimed = Call(agent=SECOND).with_head(callee=AGENT.key)
    yield refused("signer", "a-stranger-names-the-pinned-key", claimed.file())
    unattested = {"version": 1, "trust": "unattested"}
    yield verify("signer", "unattested", FILE, "invalid_policy", policy=unattested)


def attested():
    facts = {"signer": AGENT.signer, "assurance": "hardware", "measurement": MEASUREMENT}
    yield valid("signer", "verifier-approves", ATTESTED, facts, **VERIFIER)
    yield refused("signer", "verifier-refuses", ATTESTED, policy=VERIFIER["policy"])
    handshake = signer_offer(AGENT.key, AGENT.signer)
    del handshake["attestation"]["role"]
    for name, offer in {
        "no-offer": None,
        "offer-of-a-callee": signer_offer(role="callee"),
        "offer-of-a-caller": signer_offer(role="caller"),
        "offer-with-no-role": signer_offer()
        | {"attestation": without(signer_offer()["attestation"], "role")},
        "offer-of-a-handshake-with-the-signer-as-nonce": handshake,
        "offer-for-another-signer": signer_offer(SECOND.signer),
        "offer-that-attests-another-signer": signer_offer(public_key=SECOND.signer),
        "offer-for-another-channel-key": signer_offer(nonce=SECOND.key),
        "offer-in-software": signer_offer(platform="software-only"),
    }.items():
        yield refused("signer", name, FILE | {"signer_offer": offer}, **VERIFIER)


def signature():
    header, _, encoded = FILE["jws"].split(".")
    good = from_base64url(encoded)
    edited = to_base64url(canonical(CALL.claims | {"iat": 1}))
    by_caller = CALL.claims | {"iss": public_key(USER_SEED)}
    for name, file in {
        "flipped": with_signature(FILE, bytes([good[0] ^ 1]) + good[1:]),
        "malleated": with_signature(FILE, malleated(good)),
        "edited-claims": FILE | {"jws": f"{header}.{edited}.{encoded}"},
        "edited-head": FILE | {"head": FILE["head"].replace('"r"', '"s"')},
        "answer-to-another-request": FILE | {"jws": OTHER["jws"]},
        "by-another-pinned-signer": FILE | {"jws": receipts.sign(SECOND.seed, CALL.claims)},
        "by-and-naming-another-pinned-signer": FILE
        | {"jws": receipts.sign(SECOND.seed, CALL.claims | {"iss": SECOND.signer})},
        "naming-another-signer": CALL.with_claims(iss=SECOND.signer).file(),
        "by-the-caller-alone": FILE | {"jws": receipts.sign(USER_SEED, by_caller)},
    }.items():
        yield refused("signature", name, file, policy=pins(AGENT, SECOND))
    yield valid("signature", "the-other-request", OTHER, policy=pins(AGENT, SECOND))
    weak = CALL.with_head(signer=WEAK_KEY).with_claims(iss=WEAK_KEY)
    file = with_signature(weak.file(signer_offer=signer_offer(WEAK_KEY)), WEAK_SIGNATURE)
    yield refused("signature", "by-a-weak-key", file, **VERIFIER)


def proof():
    weak = CHAIN[0] | {"subject": WEAK_KEY}
    weak["signature"] = signatures.sign(ROOT_SEED, grants.signed_bytes(weak)).hex()
    unlabelled = signatures.sign(USER_SEED, bytes.fromhex(CALL.digest))
    for name, file in {
        "of-another-request": FILE | {"proof": OTHER["proof"]},
        "malleated": FILE | {"proof": malleated(bytes.fromhex(FILE["proof"])).hex()},
        "without-the-label": FILE | {"proof": unlabelled.hex()},
        "by-the-agent-alone": Call(holder_seed=AGENT.seed).with_head(grant=GRANT).file(),
        "by-the-root": Call(holder_seed=ROOT_SEED).file(),
        "by-a-weak-key": Call([weak]).file(proof=WEAK_SIGNATURE.hex()),
    }.items():
        yield refused("proof", name, file)
    call = onward([*CHAIN, GRANT])
    yield valid("proof", "by-the-grants-subject", call.file(), policy=pins(SECOND))
    for name, seed in {"by-the-user": USER_SEED, "by-another-agent": SECOND.seed}.items():
        file = replace(call, holder_seed=seed).file()
        yield refused("proof", f"{name}-under-a-grant", file, policy=pins(SECOND))


def order():
    """Each case fails the check that it names, and every later one."""
    for at, check in enumerate(CHECKS[:-1]):
        faults = CHECKS[at:]
        call = Call(holder_seed=STRANGER_SEED)
        call = call.with_claims(iss=SECOND.signer) if "signature" in faults else call
        yield verify(
            "order",
            f"{check}-comes-first",
            call.file("payload", version=2 if "format" in faults else 1),
            check,
            policy=pins(SECOND if "signer" in faults else AGENT),
            trusted_issuers=[public_key(STRANGER_SEED if "chain" in faults else ROOT_SEED)],
            contents={"payload": b"other"},
        )


def cases():
    for group in (pinned, attested, signature, proof, order):
        yield from group()
