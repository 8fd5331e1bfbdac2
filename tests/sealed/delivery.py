"""Requests from the second implementation, and their delivery at any pace."""

import http.client
import io
import json
import select
import time
import uuid
from typing import NamedTuple
from urllib.parse import urlsplit

import servers
from chains import CHAINS, HOLDER_SEED, ROOT_KEY
from independent import audit, chunks, grants
from independent.caller import STAGE, Reply, Request
from independent.records import canonical
from independent.terms import PATH, Inquiry

# How long to watch for something that must not happen.
QUIET_SECONDS = 0.4


class Denied(NamedTuple):
    status: int
    code: str
    stage: str | None


ACCEPTED, UNSIGNED_400 = "accepted", "unsigned 400"
MALFORMED = Denied(400, "TRANSPORT_ERROR", "authentication")
BAD_PROOF = Denied(401, "HOLDER_PROOF_INVALID", "authentication")
DUPLICATE = Denied(409, "REQUEST_REPLAYED", "duplicate")
NOT_PERMITTED = Denied(403, "SCOPE_NOT_PERMITTED", "admission")
BAD_PAYLOAD = Denied(400, "SEALED_CHANNEL_ERROR", "admission")
TOO_LARGE = Denied(413, "PAYLOAD_TOO_LARGE", "admission")
BAD_GRANT = Denied(400, "INVALID_CREDENTIAL", "admission")
BUSY = Denied(503, "CALLEE_BUSY", "admission")
HANDLER_FAILED = Denied(500, "HANDLER_FAILED", "handler")


def get(agent, path):
    status, body, headers = servers.request(agent.url, "GET", path)
    return status, json.loads(body), headers


def handshake(agent):
    inquiry = Inquiry()
    status, offer, _ = get(agent, inquiry.handshake_path)
    assert status == 200
    return inquiry.offered(offer)


def renew(agent, terms):
    inquiry = Inquiry()
    status, vouched, _ = get(agent, inquiry.renewal_path(terms["callee"]))
    assert status == 200
    return inquiry.renewed(terms, vouched)


def record_id(behaviour):
    return f"{behaviour}.{uuid.uuid4()}"


def task(agent, behaviour="echo", terms=None, chain=CHAINS["good"], seed=HOLDER_SEED, **arguments):
    """A request that asks the agent's handler for `behaviour`."""
    name = record_id(behaviour)
    request = Request(terms or handshake(agent), chain, seed, record_id=name, **arguments)
    request.record_id = name
    return request


def granting(request, scope=("read",), **changes):
    """The request, with a grant for ten minutes to its agent."""
    head, usual = request.head, {"not_after": int(time.time()) + 600}
    head["grant"] = grants.issue(
        head["delegation_chain"], request.holder_seed, head["signer"], scope, **usual | changes
    )
    return request


def sealed(request, *records):
    """A body with these records in place of the request's own."""
    return b"".join(request.pieces(chunks.split(b"".join(records))))


def flipped(data, at):
    damaged = bytearray(data)
    damaged[at] ^= 1
    return bytes(damaged)


class PaddedReply(Reply):
    """A reply that is also held to the sender's rule on padding."""

    def plaintexts(self):
        for plaintext in super().plaintexts():
            assert len(plaintext) % chunks.PADDING_UNIT == 0
            yield plaintext


class Answer:
    """A whole reply. `end` is ACCEPTED, a `Denied`, or the status of an unsigned reply."""

    def __init__(self, request, response):
        self.headers, self.raw = response.headers, response.read()
        self.http = self.receipt = None
        self.items, self.body, self.end = [], None, f"unsigned {response.status}"
        if response.status == 200:
            reply = PaddedReply(request, 200, self.headers["Content-Type"], io.BytesIO(self.raw))
            self.items, self.body, self.end = list(reply), reply.verdict["body"], ACCEPTED
            self.http, self.receipt = reply.http, reply.receipt
            if error := self.body.get("error"):
                self.end = Denied(reply.verdict["status"], error["code"], error.get(STAGE))


class Upload:
    """A POST under way. Without a `length` its body is chunked, and ends when `end` is called."""

    def __init__(self, agent, request, length=None):
        self.request, self.is_chunked = request, length is None
        self.connection = http.client.HTTPConnection(urlsplit(agent.url).netloc, timeout=60)
        self.connection.putrequest("POST", PATH)
        self.connection.putheader("Content-Type", chunks.CONTENT_TYPE)
        framing = (
            ("Transfer-Encoding", "chunked") if self.is_chunked else ("Content-Length", length)
        )
        self.connection.putheader(*framing)
        self.connection.endheaders()
        self.response = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.response:
            self.response.close()
        self.connection.close()

    def send(self, *pieces):
        data = b"".join(pieces)
        self.connection.send(b"%x\r\n%s\r\n" % (len(data), data) if self.is_chunked else data)

    def end(self):
        self.send(b"")

    def is_answered(self, within=QUIET_SECONDS):
        return bool(select.select([self.connection.sock], [], [], within)[0])

    def await_headers(self):
        self.response = self.response or self.connection.getresponse()
        return self.response

    def stream(self):
        response = self.await_headers()
        return PaddedReply(
            self.request, response.status, response.headers["Content-Type"], response
        )

    def answer(self):
        return Answer(self.request, self.await_headers())


def begin(agent, request, body=None):
    """Send a whole body, the request's own by default, and leave the reply unread."""
    body = request.to_bytes() if body is None else body
    upload = Upload(agent, request, len(body))
    upload.send(body)
    return upload


def unfinished(agent, request):
    """An upload that has been claimed, and lacks only the end of its body."""
    upload = Upload(agent, request)
    upload.send(request.to_bytes())
    servers.eventually(lambda: agent.claims(request))
    assert not upload.is_answered()
    return upload


def deliver(agent, request, body=None):
    with begin(agent, request, body) as upload:
        return upload.answer()


def refusal(agent, request, body=None):
    """How a delivery ends, having checked that it released nothing and ran nothing."""
    answer = deliver(agent, request, body)
    assert answer.items == []
    assert agent.runs(request) == []
    return answer.end


def audited(receipt, contents=()):
    """The facts of a receipt, for an auditor who has pinned the agent that it names."""
    head = json.loads(receipt["head"])
    pins = {"trust": "pinned_key", "keys": [head["callee"]], "signers": [head["signer"]]}
    return audit.verify(canonical(receipt), pins, [ROOT_KEY], contents=contents)
