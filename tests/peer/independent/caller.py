"""The caller: it makes a request and reads the reply to it."""

import hashlib
import os

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from . import chunks, http_heads, keys, records
from .errors import require
from .records import DATA, HEAD, HTTP, LIMITS, PROOF, VERDICT, canonical, record

ADVERTISEMENT = "ca2a_response_sealed_v1"
PATH = "/ca2a-response/sealed/v1"
PROOF_LABEL = b"ca2a-response/sealed/v1 holder\0"
STAGE = "ca2a_response_stage"
ITEM_CHARGE = 64


def software_offer(key, nonce, **attestation):
    return {
        "channel_public_key": key.hex(),
        "attestation": {
            "platform": "software-only",
            "measurement": "software-only-no-hardware-guarantee",
            "public_key": key.hex(),
            "nonce": nonce,
            **attestation,
        },
    }


def check_advertisement(offer, payload):
    advertisement = offer.get(ADVERTISEMENT)
    limit = advertisement.get("max_payload_bytes") if isinstance(advertisement, dict) else None
    require(type(limit) is int and limit >= 0, "profile_not_offered")
    require(len(payload or b"") <= limit, "too_large")


class Request:
    """One request. `head` may be edited until the request is sealed."""

    def __init__(
        self,
        offer,
        chain,
        holder_seed,
        capability="read",
        payload=None,
        record_id="sealed-1",
        parent_record_hash=None,
        attest_caller=False,
        http=None,
        ikm=None,
        session=None,
    ):
        self.callee_key, challenge = bytes.fromhex(offer["channel_public_key"]), offer["challenge"]
        self.holder, self.payload = Ed25519PrivateKey.from_private_bytes(holder_seed), payload
        self.header, self.ikm = keys.header_for(self.callee_key), ikm or os.urandom(32)
        self.enc, _ = self.context()
        own_offer = software_offer(self.enc, challenge, role="caller")
        self.head = {
            "challenge": challenge,
            "session": (session or os.urandom(32)).hex(),
            "delegation_chain": chain,
            "requested_capability": capability,
            "record_id": record_id,
            "parent_record_hash": parent_record_hash,
            "payload_sha256": None if payload is None else hashlib.sha256(payload).hexdigest(),
            "caller_offer": own_offer if attest_caller else None,
            "http": http and http_heads.request(http),
        }

    def context(self):
        return keys.sender_context(self.callee_key, self.header, self.ikm)

    @property
    def head_bytes(self):
        return self.head if isinstance(self.head, bytes) else canonical(self.head)

    @property
    def digest(self):
        return hashlib.sha256(self.callee_key + self.header + self.enc + self.head_bytes).digest()

    def records(self):
        proof = self.holder.sign(PROOF_LABEL + self.digest)
        data = [] if self.payload is None else [record(DATA, self.payload)]
        return [record(HEAD, self.head_bytes), record(PROOF, proof), *data]

    def pieces(self, plaintexts=None, width=None):
        """The header with `enc`, then each chunk."""
        if plaintexts is None:
            plaintexts = chunks.split(chunks.padded(b"".join(self.records())))
        return [self.header + self.enc, *chunks.seal_all(self.context()[1], plaintexts, width)]

    def to_bytes(self):
        return b"".join(self.pieces())


class Reply:
    """Iterate for the items. `verdict` is set only once the whole reply has been checked."""

    def __init__(self, request, status, content_type, body, max_output_bytes=None, plain=False):
        self.request, self.status, self.content_type = request, status, content_type
        self.body, self.plain = body, plain
        self.room = LIMITS[DATA] if max_output_bytes is None else max_output_bytes
        self.answers_http = isinstance(request.head, dict) and bool(request.head.get("http"))
        self.http = self.verdict = None

    def __iter__(self):
        require(self.status == 200, "bad_status")
        media_type = (self.content_type or "").partition(";")[0].strip().lower()
        require(media_type == chunks.CONTENT_TYPE, "unknown_profile")
        reader = records.Reader(self.plaintexts())
        allowed = {HTTP, VERDICT} if self.answers_http else {DATA, VERDICT}
        has_output = False
        while prefix := reader.next_prefix():
            kind, length = prefix
            require(kind in allowed, "malformed_reply")
            self.charge(kind, length)
            content = reader.take(length)
            if kind == VERDICT:
                allowed = set()
                continue
            allowed, has_output = {DATA, VERDICT}, True
            if kind == DATA:
                yield content
            else:
                head = records.parse(content, {"status": [int], "headers": [list]})
                self.http = http_heads.response(head)
        require(not allowed, "malformed_reply")
        verdict = self.checked(content, has_output)
        require(not self.body.read(1), "malformed_reply")
        self.verdict = verdict

    def plaintexts(self):
        nonce = chunks.read_exactly(self.body, keys.NONCE_BYTES)
        enc, context = self.request.context()
        return chunks.open_all(keys.ReplyCipher(context, enc, nonce), self.body)

    def charge(self, kind, length):
        if kind == DATA and self.plain:
            self.room -= length + ITEM_CHARGE
            require(self.room >= 0, "too_large")
        else:
            require(length <= (self.room if kind == DATA else LIMITS[kind]), "too_large")

    def checked(self, content, has_output):
        any_type = [dict, list, str, int, bool, type(None)]
        members = {"request_sha256": [str], "status": [int], "body": any_type}
        verdict = records.parse(content, members)
        require(verdict["request_sha256"] == self.request.digest.hex(), "wrong_request")
        status, body = verdict["status"], verdict["body"]
        require(status == 200 or 400 <= status <= 599, "bad_status")
        require(isinstance(body, dict), "malformed_body")
        if status == 200:
            require(body.get("accepted") is True, "malformed_body")
            require(self.http or not self.answers_http, "malformed_body")
        else:
            require(isinstance(body.get("error"), dict), "malformed_body")
            require(not has_output or body["error"].get(STAGE) == "handler", "malformed_body")
        return verdict
