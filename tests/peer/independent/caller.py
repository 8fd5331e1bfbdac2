"""The caller: it makes a request and reads the reply to it."""

import hashlib

from . import chunks, grants, http_heads, keys, receipts, records, signatures, xwing
from .errors import Refused, require
from .records import DATA, HEAD, HTTP, LIMITS, NULL, PROOF, VERDICT, canonical, record
from .terms import from_base64url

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


class Request:
    """One request. `head` and `http` may be edited until the request is sealed."""

    def __init__(
        self,
        terms,
        chain,
        holder_seed,
        capability="read",
        payload=None,
        record_id="sealed-1",
        parent_record_hash=None,
        attest_caller=False,
        http=None,
        key_seed=None,
        receipt=False,
        grant=None,
        parent_request_sha256=None,
    ):
        self.terms, self.holder_seed, self.payload = terms, holder_seed, payload
        self.http = http and http_heads.request(http)
        self.prekey, self.header = from_base64url(terms["prekey"]), keys.header_for(terms["key_id"])
        self.shared_secret, self.enc = xwing.encapsulate(self.prekey, key_seed)
        own_offer = software_offer(self.session, terms["challenge"], role="caller")
        self.head = {
            "callee": terms["callee"],
            "signer": terms["signer"],
            "session": self.session.hex(),
            "challenge": terms["challenge"],
            "delegation_chain": chain,
            "requested_capability": capability,
            "record_id": record_id,
            "parent_record_hash": parent_record_hash,
            "caller_offer": own_offer if attest_caller else None,
            "grant": grant,
            "parent_request_sha256": parent_request_sha256,
            "receipt": receipts.commitments(self.salts, self.contents) if receipt else None,
        }

    def context(self):
        return keys.sender_context(self.shared_secret, self.header)

    @property
    def salts(self):
        return receipts.salts(self.context())

    @property
    def contents(self):
        return {"payload": self.payload, "request": self.http and canonical(self.http)}

    @property
    def asks_for_receipt(self):
        return isinstance(self.head, dict) and self.head.get("receipt") is not None

    @property
    def session(self):
        return keys.session(self.prekey, self.header, self.enc)

    @property
    def head_bytes(self):
        return self.head if isinstance(self.head, bytes) else canonical(self.head)

    @property
    def digest(self):
        return hashlib.sha256(self.head_bytes).digest()

    @property
    def proof(self):
        return signatures.sign(self.holder_seed, keys.PROOF_LABEL + self.digest)

    def records(self):
        contents = {HEAD: self.head_bytes, PROOF: self.proof, HTTP: self.http, DATA: self.payload}
        return [record(kind, content) for kind, content in contents.items() if content is not None]

    def pieces(self, plaintexts=None, width=None):
        """The header with `enc`, then each chunk."""
        if plaintexts is None:
            plaintexts = chunks.split(chunks.padded(b"".join(self.records())))
        return [self.header + self.enc, *chunks.seal_all(self.context(), plaintexts, width)]

    def to_bytes(self):
        return b"".join(self.pieces())


class Reply:
    """Iterate for the items. `verdict` and `receipt` are set once the whole reply is checked."""

    def __init__(self, request, status, content_type, body, max_output_bytes=None, plain=False):
        self.request, self.status, self.content_type = request, status, content_type
        self.body, self.plain = body, plain
        self.room = LIMITS[DATA] if max_output_bytes is None else max_output_bytes
        self.answers_http = request.http is not None
        self.http = self.verdict = self.receipt = None
        # What a receipt commits to: the items, and the content of the `http` record.
        self.output, self.response_record = [], None
        # How much of a response's stated length has yet to come.
        self.owed = None

    def __iter__(self):
        require(self.status == 200, "bad_status")
        media_type = (self.content_type or "").partition(";")[0].strip().lower()
        require(media_type == chunks.CONTENT_TYPE, "unknown_profile")
        reader = records.Reader(self.plaintexts())
        allowed = {HTTP, VERDICT} if self.answers_http else {DATA, VERDICT}
        has_output, response, held = False, None, []
        while prefix := reader.next_prefix():
            kind, length = prefix
            require(kind in allowed, "malformed_reply")
            self.charge(kind, length)
            content = reader.take(length)
            if kind == VERDICT:
                allowed = set()
                continue
            allowed, has_output = {DATA, VERDICT}, True
            if kind == HTTP:
                response, self.response_record = self.response(content), content
                self.http = None if self.owed == 0 else response
                continue
            if self.request.asks_for_receipt:
                self.output.append(content)
            if self.owed is not None:
                self.owed -= length
                require(self.owed >= 0, "malformed_body")
            # A body that is whole by its stated length would look like a success.
            if self.owed == 0:
                held.append(content)
            else:
                yield content
        require(not allowed, "malformed_reply")
        verdict = self.checked(content, has_output)
        receipt = self.checked_receipt(verdict)
        require(not self.body.read(1), "malformed_reply")
        if verdict["status"] == 200:
            self.http = response
            yield from held
        self.verdict, self.receipt = verdict, receipt

    def response(self, content):
        response = http_heads.response(records.parse(content, records.RESPONSE_MEMBERS))
        self.owed = http_heads.body_length(self.request.http, response)
        return response

    def plaintexts(self):
        nonce = chunks.read_exactly(self.body, keys.NONCE_BYTES)
        cipher = keys.ReplyCipher(self.request.context(), self.request.enc, nonce)
        return chunks.open_all(cipher, self.body)

    def charge(self, kind, length):
        if kind == DATA and self.plain:
            self.room -= length + ITEM_CHARGE
            require(self.room >= 0, "too_large")
        else:
            require(length <= (self.room if kind == DATA else LIMITS[kind]), "too_large")

    def checked(self, content, has_output):
        any_type = [dict, list, str, int, bool, NULL]
        members = {"request_sha256": [str], "status": [int], "body": any_type}
        verdict = records.parse(content, members | {"receipt": any_type})
        require(verdict["request_sha256"] == self.request.digest.hex(), "wrong_request")
        status, body = verdict["status"], verdict["body"]
        require(status == 200 or 400 <= status <= 599, "bad_status")
        require(isinstance(body, dict), "malformed_body")
        if status == 200:
            require(body.get("accepted") is True, "malformed_body")
            require(has_output or not self.answers_http, "malformed_body")
            require(not self.owed, "malformed_body")
        else:
            require(isinstance(body.get("error"), dict), "malformed_body")
            require(not has_output or body["error"].get(STAGE) == "handler", "malformed_body")
        return verdict

    def checked_receipt(self, verdict):
        """The receipt's file, or None where there must be none."""
        request, text = self.request, verdict["receipt"]
        has_run = verdict["status"] == 200 or verdict["body"]["error"].get(STAGE) == "handler"
        require((text is not None) == (request.asks_for_receipt and has_run), "bad_receipt")
        if text is None:
            return None
        require(isinstance(text, str), "bad_receipt")
        try:
            jws = receipts.Jws(text)
        except Refused:
            raise Refused("bad_receipt") from None
        signer, iat, salts = request.head["signer"], jws.claims["iat"], request.salts
        answered = receipts.answered(verdict, self.output, self.response_record)
        require(jws.is_by(signer), "bad_receipt")
        require(jws.claims == receipts.claims(signer, iat, verdict, salts, answered), "bad_receipt")
        require(grants.is_current(request.head["delegation_chain"], iat), "bad_receipt")
        contents = request.contents | answered
        kept = {name: salt for name, salt in salts.items() if contents[name] is not None}
        offer = request.terms["signer_offer"]
        return receipts.file(request.head_bytes, request.proof, text, offer, kept)
