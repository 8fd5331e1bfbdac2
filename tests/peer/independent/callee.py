"""The callee's side of the wire: it opens a request and seals a reply. It admits anyone."""

import hashlib
import io
import os

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from . import chunks, keys, records
from .caller import PROOF_LABEL, STAGE
from .errors import Refused, require
from .records import DATA, HEAD, LIMITS, PROOF, VERDICT, record

NULL = type(None)
HEAD_MEMBERS = {
    "challenge": [str],
    "session": [str],
    "delegation_chain": [list],
    "requested_capability": [str],
    "record_id": [str],
    "parent_record_hash": [str, NULL],
    "payload_sha256": [str, NULL],
    "caller_offer": [dict, NULL],
    "http": [dict, NULL],
}


def public_key(secret):
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def denial(stage, code="HANDLER_FAILED"):
    """The body of a denial. A stage of None is left out."""
    return {"error": {"code": code, "message": "no", **({STAGE: stage} if stage else {})}}


class Received:
    """A whole request that opened, with a proof that verified."""

    def __init__(self, secret, raw):
        body, callee_key = io.BytesIO(raw), public_key(secret)
        header = chunks.read_exactly(body, keys.HEADER_BYTES)
        require(header == keys.header_for(callee_key), "another key or suite")
        self.enc = chunks.read_exactly(body, keys.ENC_BYTES)
        self.context = keys.receiver_context(secret, header, self.enc)
        self.plaintexts = list(chunks.open_all(self.context, body))
        require(not body.read(1), "bytes after the final chunk")

        head, proof, self.payload = self.contents()
        self.head = records.parse(head, HEAD_MEMBERS)
        self.digest = hashlib.sha256(callee_key + header + self.enc + head).digest()
        self.verify(proof)
        payload_sha256 = None if self.payload is None else hashlib.sha256(self.payload).hexdigest()
        require(self.head["payload_sha256"] == payload_sha256, "not the head's payload")

    def contents(self):
        reader, found = records.Reader(iter(self.plaintexts)), []
        while prefix := reader.next_prefix():
            kind, length = prefix
            require(len(found) < 3 and kind == (HEAD, PROOF, DATA)[len(found)], "out of order")
            require(length <= LIMITS[kind], "too_large")
            found.append(reader.take(length))
        require(len(found) >= 2, "no proof")
        return [*found, None][:3]

    def verify(self, proof):
        subject = bytes.fromhex(self.head["delegation_chain"][-1]["subject"])
        try:
            Ed25519PublicKey.from_public_bytes(subject).verify(proof, PROOF_LABEL + self.digest)
        except InvalidSignature:
            raise Refused("the proof does not verify") from None

    def statement(self, **changes):
        """What the verdict says: an acceptance, but for `changes`."""
        accepted = {"request_sha256": self.digest.hex(), "status": 200, "body": {"accepted": True}}
        return accepted | changes

    def verdict(self, **changes):
        return record(VERDICT, self.statement(**changes))

    def begin_reply(self, nonce=None):
        """The reply's first bytes, and the cipher for its chunks."""
        nonce = nonce or os.urandom(keys.NONCE_BYTES)
        return nonce, keys.ReplyCipher(self.context, self.enc, nonce)

    def reply(self, plaintexts, nonce=None, width=None):
        """The nonce, then each chunk."""
        nonce, cipher = self.begin_reply(nonce)
        return [nonce, *chunks.seal_all(cipher, plaintexts, width)]
