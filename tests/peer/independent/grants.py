"""Grants, and the chains that hold them. The reference judges all but a grant's own rules."""

import hashlib
import os

from ca2a_runtime.delegation import DelegationCredential, verify_chain
from ca2a_runtime.errors import CA2AError

from . import signatures
from .errors import Refused, require
from .records import canonical

PREFIX = "ca2a-grant:"


def signed_bytes(credential):
    unsigned = {name: value for name, value in credential.items() if name != "signature"}
    return canonical(unsigned | {"scope": sorted(credential["scope"])})


def id_start(chain):
    """How the ID of a grant under `chain` must start."""
    return f"{PREFIX}{hashlib.sha256(b''.join(map(signed_bytes, chain))).hexdigest()}:"


def issue(chain, holder_seed, signer, scope, not_after, random_part=None, **changes):
    """The chain's next credential. A `not_after` of None is left out."""
    grant = {
        "credential_id": id_start(chain) + (random_part or os.urandom(16).hex()),
        "issuer": signatures.public_key(holder_seed).hex(),
        "subject": signer,
        "scope": sorted(scope),
        "depth": len(chain),
        "parent_id": chain[-1]["credential_id"],
        **({} if not_after is None else {"not_after": not_after}),
    } | changes
    return grant | {"signature": signatures.sign(holder_seed, signed_bytes(grant)).hex()}


def is_grant(credential):
    return credential["credential_id"].startswith(PREFIX)


def user(chain):
    return next((hop["issuer"] for hop in chain if is_grant(hop)), chain[-1]["subject"])


def is_current(chain, at):
    return all(hop.get("not_before", at) <= at <= hop.get("not_after", at) for hop in chain)


def check_chain(chain, trusted_issuers, at, **options):
    try:
        hops = list(map(DelegationCredential.from_dict, chain))
        verify_chain(hops, trusted_root_issuers=trusted_issuers, at_time=at, **options)
    except CA2AError:
        raise Refused("chain") from None
    for depth, hop in enumerate(chain):
        is_tied = hop["credential_id"].startswith(id_start(chain[:depth]))
        require(is_tied or not is_grant(hop), "chain")


def check_head(head, trusted_issuers, at, **options):
    """The head's chain holds its capability, and its grant is the next hop, to its signer."""
    chain, grant = head["delegation_chain"], head["grant"]
    check_chain(chain, trusted_issuers, at, **options)
    require(head["requested_capability"] in chain[-1]["scope"], "chain")
    if grant is not None:
        require(is_grant(grant) and "not_after" in grant, "chain")
        # It may end while its task waits.
        check_chain([*chain, grant], trusted_issuers, min(at, grant["not_after"]))
        require(grant["subject"] == head["signer"], "chain")
