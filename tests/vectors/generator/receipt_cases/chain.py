"""Cases for the check `chain`, and for who the user is."""

import json

from ca2a_runtime.delegation import DelegationCredential, revoke
from chains import ROOT_KEY, ROOT_SEED, credential, public_key
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from independent import grants

from .case import refused, valid
from .parties import (
    AGENT,
    CALL,
    CHAIN,
    FILE,
    GRANT,
    IAT,
    OTHER_CHAIN,
    OTHER_USER_SEED,
    SECOND,
    STRANGER_SEED,
    THIRD,
    USER_SEED,
    Call,
    chain_of,
    grant,
    onward,
    pins,
)

USER, STRANGER = public_key(USER_SEED), public_key(STRANGER_SEED)
GRANTED = [*CHAIN, GRANT]
AT_SECOND = {"policy": pins(SECOND)}


def roots():
    yield valid("chain", "second-trusted-issuer", FILE, trusted_issuers=[STRANGER, ROOT_KEY])
    yield refused("chain", "only-its-subject-is-trusted", FILE, trusted_issuers=[USER])
    widened = CHAIN[0] | {"scope": ["admin", "pay", "read"]}
    yield refused("chain", "edited-credential", Call([widened]).file())
    yield refused("chain", "capability-not-held", Call(chain_of(scope=["read"])).file())
    file = onward(GRANTED).file()
    yield valid("chain", "at-the-depth-limit", file, max_depth=1, **AT_SECOND)
    yield refused("chain", "past-the-depth-limit", file, max_depth=0, **AT_SECOND)


def times():
    """The chain expired long ago. Only `iat` counts, whatever time the verifier gives."""
    call = Call(chain_of(not_before=IAT, not_after=IAT + 10))
    for name, iat in {"first-second": IAT, "last-second": IAT + 10}.items():
        file = call.with_claims(iat=iat).file()
        yield valid("chain", name, file, {"issued_at": iat}, at=IAT + 99)
    for name, iat in {"early": IAT - 1, "late": IAT + 11}.items():
        yield refused("chain", name, call.with_claims(iat=iat).file(), at=IAT)
    outlived = onward(GRANTED).with_claims(iat=GRANT["not_after"] + 1)
    yield refused("chain", "grant-outlived", outlived.file(), **AT_SECOND)


def snapshot(revoked, revoker_seed, issued_at):
    key = Ed25519PrivateKey.from_private_bytes(revoker_seed)
    statement = revoke(DelegationCredential.from_dict(revoked), key, issued_at=issued_at)
    return json.dumps({"as_of": IAT + 60, "revocations": [statement.to_dict()]}).encode()


def revocations():
    facts = {"revocations_as_of": IAT + 60}
    yield refused("chain", "revoked-at-iat", FILE, snapshot=snapshot(*CHAIN, ROOT_SEED, IAT))
    later = snapshot(*CHAIN, ROOT_SEED, IAT + 1)
    yield valid("chain", "revoked-afterwards", FILE, facts, snapshot=later, at=IAT + 60)
    for name, revoked, seed in [("user", *CHAIN, ROOT_SEED), ("grant", GRANT, USER_SEED)]:
        options = {"snapshot": snapshot(revoked, seed, IAT - 1), **AT_SECOND}
        yield refused("chain", f"{name}-revoked-before", onward(GRANTED).file(), **options)


def grants_in_the_chain():
    start, random_part = grants.id_start(CHAIN), "1"
    digest = start.split(":")[1]
    for name, forged in {
        "of-another-chain": grants.id_start(OTHER_CHAIN) + random_part,
        "uppercase": start.replace(digest, digest.upper()) + random_part,
        "without-a-random-part": start.removesuffix(":"),
        "without-a-digest": grants.PREFIX + random_part,
    }.items():
        file = onward([*CHAIN, grant(credential_id=forged)]).file()
        yield refused("chain", f"grant-id-{name}", file, **AT_SECOND)
    yield refused("chain", "grant-id-at-the-root", Call(chain_of(name=start + random_part)).file())
    # Its links all hold: the other credential has the same ID and subject.
    moved = [*chain_of(scope=["admin", "pay"]), GRANT]
    yield refused("chain", "grant-moved-to-another-chain", onward(moved).file(), **AT_SECOND)
    beyond = onward(GRANTED).with_head(requested_capability="read")
    yield refused("chain", "capability-not-granted", beyond.file(), **AT_SECOND)
    wider = onward([*CHAIN, grant(scope=["admin", "pay"])])
    yield refused("chain", "grant-wider-than-its-chain", wider.file(), **AT_SECOND)


def grants_in_the_head():
    both = CALL.with_head(grant=grant(scope=["pay", "read"]))
    yield valid("user", "who-grants", both.file(), {"user": USER, "granted_scope": ["pay", "read"]})
    ended = CALL.with_head(grant=grant(not_after=IAT - 1))
    yield valid("user", "whose-grant-ended-while-the-task-waited", ended.file(), {"user": USER})
    for name, bad in {
        "edited": GRANT | {"scope": ["pay", "read"]},
        "wider": grant(scope=["admin"]),
        "to-another-agent": grant(to=SECOND),
        "not-begun": grant(not_before=IAT + 1),
    }.items():
        yield refused("chain", f"heads-grant-{name}", CALL.with_head(grant=bad).file())


def users():
    yield valid("user", "with-no-grant", FILE, {"user": USER, "subject": USER})
    twice = [*GRANTED, grant(GRANTED, AGENT.seed, SECOND)]
    # The digest in a grant's ID is of the signed bytes, in which a scope is sorted.
    unsorted = [CHAIN[0] | {"scope": ["read", "pay"]}, GRANT]
    ordinary = [*CHAIN, credential("b", USER_SEED, AGENT.seed, ["pay"], 1, "a")]
    other = [*OTHER_CHAIN, grant(OTHER_CHAIN, OTHER_USER_SEED)]
    for name, chain, by, user in [
        ("under-a-grant", GRANTED, AGENT, USER),
        ("another-behind-the-same-agent", other, AGENT, public_key(OTHER_USER_SEED)),
        ("under-two-grants", twice, SECOND, USER),
        ("under-an-unsorted-scope", unsorted, AGENT, USER),
        ("under-an-ordinary-credential", ordinary, AGENT, AGENT.signer),
        (
            "who-is-a-delegate",
            [*ordinary, grant(ordinary, AGENT.seed, SECOND)],
            SECOND,
            AGENT.signer,
        ),
    ]:
        facts = {"user": user, "subject": by.signer}
        yield valid("user", name, onward(chain, by, THIRD).file(), facts, policy=pins(THIRD))


def cases():
    for group in (roots, times, revocations, grants_in_the_chain, grants_in_the_head, users):
        yield from group()
