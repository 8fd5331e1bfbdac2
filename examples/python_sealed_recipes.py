"""Sealed calls: a stream, a receipt, and a transport of your own that streams.

It reads chain.json, caller.pem and agent.pub. Put your agent's URL in place of the one here.
The agent gives receipts and answers in JSON. The payload is report.pdf, and the audit reads
signer.pub and root.pub.
"""

from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from ca2a_response import (
    Chain,
    Client,
    HttpReply,
    HttpRequest,
    HttpStream,
    Identity,
    SigningKey,
    Trust,
)
from ca2a_response.receipts import verify_receipt

chain = Chain.from_json(Path("chain.json").read_bytes())
identity = Identity(chain, SigningKey.parse(Path("caller.pem").read_bytes()))
trust = Trust.pinned_key(Path("agent.pub").read_text())
client = Client("https://agent.example", identity, trust=trust)

# A whole reply, and then a stream.
reply = client.send_sealed_task("read", Path("report.pdf").read_bytes(), timeout=600)
print(reply.json()["score"])

with client.stream_sealed_task("read", "a private prompt") as stream:
    for item in stream:  # Any end but `accepted` raises here.
        print(item)
print(stream.accepted.assurance)

# A grant and a receipt.
reply = client.send_sealed_task("read", "a question", grant=["write"], receipt=True)
assert reply.receipt is not None
Path("receipt.json").write_text(reply.receipt.to_json())

# An auditor holds no secret.
key, signer = Path("agent.pub").read_text(), Path("signer.pub").read_text()
facts = verify_receipt(
    Path("receipt.json").read_bytes(),
    trust=Trust.pinned_key(key, signers=[signer]),
    trusted_issuers=[Path("root.pub").read_text()],
    payload="a question",
    output=reply.output,
)
print(facts.user, facts.capability, facts.outcome, facts.checked)


# A transport with `open_stream`.
class Streaming:
    def __call__(self, request: HttpRequest) -> HttpReply:
        with self.send(request) as reply:
            return HttpReply(reply.status, reply.read(request.read_limit))

    def open_stream(self, request: HttpRequest) -> HttpStream:
        reply = self.send(request)
        return HttpStream(
            status=reply.status,
            content_type=reply.getheader("content-type"),
            body=iter(lambda: reply.read1(65536), b""),
            close=reply.close,
        )

    def send(self, request: HttpRequest) -> HTTPResponse:
        url = urlsplit(request.url)
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        connection = kind(url.netloc, timeout=request.timeout)
        target = url._replace(scheme="", netloc="").geturl()
        headers = request.headers | {"connection": "close"}
        connection.request(request.method, target, request.body, headers)
        return connection.getresponse()


client = Client("https://agent.example", identity, trust=trust, transport=Streaming())
with client.stream_sealed_task("read") as stream:
    print(list(stream))
