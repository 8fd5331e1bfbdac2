"""Good and bad chains, all of which end in the holder's key."""

import time

from ca2a_runtime.delegation.credential import DelegationCredential
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

ROOT_SEED, MIDDLE_SEED, HOLDER_SEED, STRANGER_SEED = (bytes([n]) * 32 for n in range(0x11, 0x15))
FAR_FUTURE = 2**40


def public_key(seed):
    return Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw().hex()


def pem(seed):
    key = Ed25519PrivateKey.from_private_bytes(seed)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def credential(name, issuer, subject, scope, depth, parent, **window):
    unsigned = DelegationCredential(
        name, public_key(issuer), public_key(subject), frozenset(scope), depth, parent, **window
    )
    signed = unsigned.sign(Ed25519PrivateKey.from_private_bytes(issuer))
    return {**signed.body(), "signature": signed.signature}


def root(name="root", issuer=ROOT_SEED, depth=0, parent=None, **window):
    scope = {"admin", "read", "write", "😀", "＠"}  # noqa: RUF001
    return credential(name, issuer, MIDDLE_SEED, scope, depth, parent, **window)


# The callees' own policy allows "read" alone, so "write" draws a real denial.
def leaf(
    name="leaf", issuer=MIDDLE_SEED, scope=("read", "write"), depth=1, parent="root", **window
):
    return credential(name, issuer, HOLDER_SEED, scope, depth, parent, **window)


def of_depth(depth):
    names = ["root", *(f"hop-{n}" for n in range(1, depth))]
    hops = [
        credential(names[n], MIDDLE_SEED, MIDDLE_SEED, {"read"}, n, names[n - 1])
        for n in range(1, depth)
    ]
    return [root(), *hops, leaf(scope={"read"}, depth=depth, parent=names[-1])]


ROOT_KEY = public_key(ROOT_SEED)
CHAINS = {
    "good": [root(), leaf()],
    "deepest": of_depth(8),
    "outlives_its_parent": [root(not_after=FAR_FUTURE), leaf(not_before=1)],
    "unsorted_scope": [root(), leaf() | {"scope": ["write", "read"]}],
    "untrusted_root": [root(issuer=STRANGER_SEED), leaf()],
    "forged": [root(), leaf() | {"scope": ["admin", "read"]}],
    "not_yet_valid": [root(), leaf(not_before=FAR_FUTURE)],
    "expired": [root(not_after=1), leaf()],
    "repeated_id": [root(), leaf(name="root")],
    "too_deep": of_depth(9),
    "wrong_parent": [root(), leaf(parent="other")],
    "wrong_issuer": [root(), leaf(issuer=STRANGER_SEED)],
    "wrong_depth": [root(), leaf(depth=2)],
    "root_with_parent": [root(parent="other"), leaf()],
    "escalation": [root(), leaf(scope={"read", "delete"})],
    "capability_not_granted": [root(), leaf(scope={"write"})],
}


def named(name):
    """`just_expired` is made now, so that a client leaves it to the callee to judge."""
    if name == "just_expired":
        return [root(not_after=int(time.time()) - 2), leaf()]
    return CHAINS[name]
