"""Builds a case, and stops unless the second implementation judges it as the case says."""

import json

import jwt
from chains import ROOT_KEY
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from encoding import pack
from independent import audit
from independent.errors import Refused

from .parties import AGENT, pins, to_bytes

CHECKS = ("format", "signer", "signature", "chain", "proof", "content")
PINNED = pins(AGENT)


def confirm(name, stated, found):
    if stated != found:
        raise AssertionError(f"{name}: the case says {stated}, but the auditor found {found}")


def confirm_with_pyjwt(name, raw, facts):
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(facts["signer"]))
    claims = jwt.decode(json.loads(raw)["jws"], key, ["EdDSA"], issuer=facts["signer"])
    confirm(name, facts["request_sha256"], claims["request_sha256"])


def verify(
    row,
    name,
    file,
    ends,
    *,
    policy=PINNED,
    measurement=None,
    trusted_issuers=(ROOT_KEY,),
    at=None,
    max_depth=None,
    snapshot=None,
    contents=(),
):
    """`ends` is a check, a reason, or those of the facts that the case is about."""
    raw, contents = to_bytes(file), dict(contents)
    limits = {} if max_depth is None else {"max_depth": max_depth}
    try:
        facts = audit.verify(
            raw, policy, trusted_issuers, measurement, snapshot, contents, **limits
        )
    except Refused as refusal:
        confirm(name, ends, refusal.reason)
        expect = {"check" if ends in CHECKS else "reason": ends}
    else:
        confirm(name, ends, {fact: facts[fact] for fact in facts if fact in [*ends]})
        confirm_with_pyjwt(name, raw, facts)
        expect = {"facts": facts}
    return {
        "id": f"{row}/{name}",
        "row": row,
        "kind": "verify",
        "file": pack(raw),
        "policy": policy,
        "measurement": measurement,
        "trusted_issuers": trusted_issuers,
        "at": at,
        "max_depth": max_depth,
        "snapshot": snapshot and pack(snapshot),
        "contents": {name: pack(content) for name, content in contents.items()},
        "expect": expect,
    }


def valid(row, name, file, facts=(), **options):
    return verify(row, name, file, dict(facts), **options)


def refused(check, name, file, **options):
    return verify(check, name, file, check, **options)
