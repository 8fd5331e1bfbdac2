"""What a receipt is made of: salts, commitments, the agent's JWS, and the file."""

import hashlib
import re

from . import keys, records, signatures
from .errors import Refused, require
from .records import NULL, canonical
from .terms import from_base64url, to_base64url

ASKED, ANSWERED = ("payload", "request"), ("output", "response", "body")
NAMES = ASKED + ANSWERED
HEADER = b'{"alg":"EdDSA","typ":"ca2a-response-receipt+jwt"}'
CLAIMS = {
    "iss": [str],
    "iat": [int],
    "request_sha256": [str],
    "status": [int],
    "code": [str, NULL],
    "http_status": [int, NULL],
    "output": [str],
    "response": [str, NULL],
    "body": [str],
}
COMPACT = re.compile(r"([\w-]+)\.([\w-]+)\.([\w-]{86})", re.ASCII)


def salts(context):
    return {name: context.export(keys.LABEL + b"salt " + name.encode(), 32) for name in NAMES}


def commitment(salt, content):
    return None if content is None else hashlib.sha256(salt + content).hexdigest()


def commitments(salts, contents):
    return {name: commitment(salts[name], content) for name, content in contents.items()}


def answered(verdict, items=(), response=None):
    """The contents of a reply. `response` is the content of its `http` record."""
    return {"output": b"".join(items), "response": response, "body": canonical(verdict["body"])}


def claims(signer, iat, verdict, salts, contents):
    """`contents` are those that `answered` gives."""
    status, response = verdict["status"], contents["response"]
    return {
        "iss": signer,
        "iat": iat,
        "request_sha256": verdict["request_sha256"],
        "status": status,
        "code": None if status == 200 else verdict["body"]["error"].get("code"),
        "http_status": response and records.parse(response, records.RESPONSE_MEMBERS)["status"],
        **commitments(salts, contents),
    }


def sign(seed, claims, header=HEADER):
    """A compact JWS. `claims` is bytes, or a value to write as canonical JSON."""
    claims = claims if isinstance(claims, bytes) else canonical(claims)
    signed = f"{to_base64url(header)}.{to_base64url(claims)}"
    return f"{signed}.{to_base64url(signatures.sign(seed, signed.encode()))}"


class Jws:
    """A well-formed JWS, which has yet to be verified."""

    def __init__(self, text):
        require(parts := COMPACT.fullmatch(text), "format")
        try:
            header, claims, self.signature = decoded = list(map(from_base64url, parts.groups()))
            self.claims = records.parse(claims, CLAIMS)
        except (ValueError, Refused):
            raise Refused("format") from None
        require(header == HEADER and ".".join(map(to_base64url, decoded)) == text, "format")
        self.signed = text.rpartition(".")[0].encode()

    def is_by(self, signer):
        is_signed = signatures.verifies(bytes.fromhex(signer), self.signature, self.signed)
        return is_signed and self.claims["iss"] == signer


def file(head, proof, jws, signer_offer, salts):
    return {
        "version": 1,
        "head": head.decode(),
        "proof": proof.hex(),
        "jws": jws,
        "signer_offer": signer_offer,
        "salts": {name: salt.hex() for name, salt in salts.items()},
    }
