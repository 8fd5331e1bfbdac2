"""A sealed reply on its way out, one piece at a time."""

import contextlib
import select
import time

from faults import PATIENCE_SECONDS, chunk
from independent import chunks
from independent.callee import Received
from independent.errors import Cut, Refused
from independent.records import DATA, record

# A marker for authenticated output. It may be in an item, but never in an error or a log.
OUTPUT = "OUTPUT-2be604d8"


def receive(run, http):
    """Open the call's request under the last terms that were given, or hang up."""
    try:
        run.call.received = Received(run.callee, http.body)
    except (Refused, Cut) as failure:
        run.call.complaints.append(f"the request does not fit the last terms: {failure!r}")
        raise ConnectionAbortedError from None
    return run.call.received


class Outgoing:
    def __init__(self, run, http):
        self.call, self.http, self.received = run.call, http, receive(run, http)
        self.nonce, self.cipher = self.received.begin_reply()

    def item(self, size=32):
        """The record of a new item. No two are alike, and none is text."""
        pattern = b"%s %d \0\xff" % (OUTPUT.encode(), len(self.call.items))
        self.call.items.append((pattern * (size // len(pattern) + 1))[:size])
        return record(DATA, self.call.items[-1])

    def verdict(self, **changes):
        changes = {"body": {"accepted": True, "nonce": self.nonce.hex()}} | changes
        self.call.body = changes["body"]
        return self.received.verdict(**changes)

    def sealed(self, plaintext):
        plaintexts = chunks.split(chunks.padded(plaintext))
        return b"".join(chunks.seal(self.cipher, text) for text in plaintexts)

    def final(self):
        return chunks.seal_final(self.cipher)

    def start(self, status=200, headers=None):
        usual = {"Content-Type": chunks.CONTENT_TYPE, "Transfer-Encoding": "chunked"}
        self.http.wfile.write(self.http.head(status, usual | (headers or {})))

    def write(self, *pieces):
        if data := b"".join(pieces):
            self.http.wfile.write(chunk(data))

    def conclude(self):
        self.write(self.sealed(self.verdict()), self.final())
        self.finish()

    # The ways in which a body ends

    def finish(self):
        self.http.wfile.write(chunk(b""))
        self.http.close_connection |= not self.http.server.keep_alive

    def close(self):
        self.http.send_and_close(b"")

    def reset(self):
        self.http.reset()

    def stall(self, drip=bytes):
        self.call.stalled.set()
        self.linger(drip)

    def linger(self, drip=bytes):
        """Keep the body open until the client hangs up, and send what `drip()` gives meanwhile."""
        call, connection = self.call, self.http.connection
        deadline_ms = call.idle_timeout_ms or call.timeout_ms
        give_up = time.monotonic() + deadline_ms / 1000 + PATIENCE_SECONDS
        self.http.close_connection = True
        with contextlib.suppress(OSError):
            # The request has been read, so the connection is readable only once it is closed.
            while not select.select([connection], [], [], 0.05)[0]:
                if time.monotonic() > give_up:
                    call.complaints.append(f"the client stayed {PATIENCE_SECONDS} s too long")
                    return
                self.write(drip())
        call.hung_up.set()
