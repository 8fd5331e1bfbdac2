"""The callee's side: it gives terms, opens a request and seals a reply. It admits anyone."""

import hashlib
import io
import os

from . import chunks, keys, receipts, records, signatures, terms, xwing
from .caller import STAGE
from .errors import require
from .records import DATA, HEAD, HEAD_MEMBERS, HTTP, HTTP_MEMBERS, LIMITS, PROOF, VERDICT, record


class Callee:
    """A channel key with one prekey, and the terms that name it."""

    def __init__(self, secret=None, prekey_seed=None, **changes):
        self.secret, self.prekey = secret or os.urandom(32), xwing.PrivateKey(prekey_seed)
        self.key = xwing.x25519_public_key(self.secret)
        self.terms = {
            "challenge": os.urandom(16).hex(),
            "valid_for": 300,
            "prekey": terms.to_base64url(self.prekey.public_key),
            "key_id": 7,
            "max_payload_bytes": LIMITS[DATA],
            "signer": keys.signer(self.secret).hex(),
            "receipts": False,
            "signer_offer": None,
        } | changes

    def vouch(self, caller_key, stated=None):
        """A renewal's reply, which is also a handshake's member. `stated` replaces the terms."""
        stated = self.terms if stated is None else stated
        shared_secret = xwing.x25519(self.secret, caller_key)
        return {"terms": stated, "mac": terms.mac(shared_secret, caller_key, self.key, stated)}


def denial(stage, code="HANDLER_FAILED"):
    """The body of a denial. A stage of None is left out."""
    return {"error": {"code": code, "message": "no", **({STAGE: stage} if stage else {})}}


class Received:
    """A whole request that opened, with a proof that verified."""

    def __init__(self, callee, raw):
        self.callee, body = callee, io.BytesIO(raw)
        header = chunks.read_exactly(body, keys.HEADER_BYTES)
        require(header == keys.header_for(callee.terms["key_id"]), "another key or suite")
        self.enc = chunks.read_exactly(body, xwing.ENC_BYTES)
        self.context = keys.receiver_context(callee.prekey.decapsulate(self.enc), header)
        self.plaintexts = list(chunks.open_all(self.context, body))
        require(not body.read(1), "bytes after the final chunk")

        found = self.contents()
        self.head = records.parse(found[HEAD], HEAD_MEMBERS)
        self.digest = hashlib.sha256(found[HEAD]).digest()
        self.session = keys.session(callee.prekey.public_key, header, self.enc)
        for name, value in {
            "callee": callee.key.hex(),
            "signer": callee.terms["signer"],
            "session": self.session.hex(),
            "challenge": callee.terms["challenge"],
        }.items():
            require(self.head[name] == value, f"the head has another {name}")
        self.verify(found[PROOF])
        self.http = records.parse(found[HTTP], HTTP_MEMBERS) if HTTP in found else None
        self.payload = found.get(DATA)
        self.salts = receipts.salts(self.context)
        if self.head["receipt"] is not None:
            require(callee.terms["receipts"], "no receipts are given")
            asked = {"payload": self.payload, "request": found.get(HTTP)}
            is_right = self.head["receipt"] == receipts.commitments(self.salts, asked)
            require(is_right, "the head has another commitment")

    def contents(self):
        reader, found = records.Reader(iter(self.plaintexts)), {}
        allowed = {HEAD}
        while prefix := reader.next_prefix():
            kind, length = prefix
            require(kind in allowed, "out of order")
            require(length <= LIMITS[kind], "too_large")
            found[kind] = reader.take(length)
            allowed = {HEAD: {PROOF}, PROOF: {HTTP, DATA}, HTTP: {DATA}, DATA: set()}[kind]
        require(PROOF in found, "no proof")
        return found

    def verify(self, proof):
        subject = bytes.fromhex(self.head["delegation_chain"][-1]["subject"])
        is_signed = signatures.verifies(subject, proof, keys.PROOF_LABEL + self.digest)
        require(is_signed, "the proof does not verify")

    def statement(self, **changes):
        """What the verdict says: an acceptance, but for `changes`."""
        accepted = {"request_sha256": self.digest.hex(), "status": 200, "body": {"accepted": True}}
        return accepted | {"receipt": None} | changes

    def verdict(self, **changes):
        return record(VERDICT, self.statement(**changes))

    def claims(self, iat, items=(), response=None, **changes):
        """What a receipt says of a reply with that output, and with `changes` in its verdict."""
        verdict = self.statement(**changes)
        contents = receipts.answered(verdict, items, response and records.canonical(response))
        return receipts.claims(self.head["signer"], iat, verdict, self.salts, contents)

    def sign(self, claims):
        return receipts.sign(keys.signer_seed(self.callee.secret), claims)

    def begin_reply(self, nonce=None):
        """The reply's first bytes, and the cipher for its chunks."""
        nonce = nonce or os.urandom(keys.NONCE_BYTES)
        return nonce, keys.ReplyCipher(self.context, self.enc, nonce)

    def reply(self, plaintexts, nonce=None, width=None):
        """The nonce, then each chunk."""
        nonce, cipher = self.begin_reply(nonce)
        return [nonce, *chunks.seal_all(cipher, plaintexts, width)]
