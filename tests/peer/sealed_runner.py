"""The second implementation as a runner, which shows that each sealed scenario can be passed."""

import contextlib
import http.client
import io
import json
import math
import socket
import ssl
import threading
import time
from urllib.parse import urlsplit

from independent.caller import STAGE, Reply, Request
from independent.chunks import CONTENT_TYPE
from independent.errors import Cut, Refused, require
from independent.terms import PATH, Inquiry, check_usable

BROKEN = (OSError, http.client.HTTPException, Cut)
IDLE_SECONDS, RENEWAL_SECONDS = 0.5, 5
LONGEST_GET_BYTES = 1 << 20


class Watchdog:
    """Breaks a call's connection once a deadline passes or the call is cancelled."""

    def __init__(self, timeout_ms, idle_timeout_ms):
        self.deadline = time.monotonic() + timeout_ms / 1000
        self.idle_seconds, self.idle_deadline = (idle_timeout_ms or 60_000) / 1000, None
        self.renewal_deadline = math.inf
        self.reason, self.socket, self.done = None, None, threading.Event()
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self):
        while not self.done.wait(0.01):
            if time.monotonic() > min(self.deadline, self.idle_deadline or self.deadline):
                self.reason = self.reason or "timeout"
            if self.socket and (self.reason or time.monotonic() > self.renewal_deadline):
                with contextlib.suppress(OSError):
                    self.socket.shutdown(socket.SHUT_RDWR)

    def start_waiting(self):
        self.idle_deadline = time.monotonic() + self.idle_seconds

    def stop_waiting(self):
        self.idle_deadline = None


class WatchedReply(Reply):
    """A reply from the network, where a break after the final chunk changes nothing."""

    def __init__(self, watchdog, *arguments):
        super().__init__(*arguments)
        self.watchdog = watchdog

    def plaintexts(self):
        self.watchdog.start_waiting()
        for plaintext in super().plaintexts():
            self.watchdog.stop_waiting()
            yield plaintext
            self.watchdog.start_waiting()
        if self.watchdog.reason:
            raise Cut
        try:
            self.body = io.BytesIO(self.body.read(1))
        except BROKEN:
            self.body = io.BytesIO()


class Client:
    def __init__(self, settings, get):
        """`get(url)` asks the control server."""
        self.settings, self.get, self.url = settings, get, urlsplit(settings["url"])
        # `heard_at` is None after a call that was not accepted.
        self.terms = self.asked_at = self.heard_at = None

    def observe(self, call):
        self.watchdog = Watchdog(call["timeout_ms"], call["idle_timeout_ms"])
        self.sent, items = False, []
        if call["cancel_url"]:
            threading.Thread(target=self.cancel, args=(call, self.watchdog), daemon=True).start()
        try:
            with contextlib.ExitStack() as self.open_connections:
                observed = self.make(call, items)
        except Refused as refusal:
            observed = self.failure("unauthenticated", refusal.reason)
        except BROKEN:
            broken = "connection_lost" if self.sent else "connection_failed"
            observed = self.failure("lost", self.watchdog.reason or broken)
        self.watchdog.done.set()
        if observed["outcome"] != "accepted":
            self.heard_at = None
        released = items if call["stream"] or observed["outcome"] == "accepted" else []
        return {**observed, "text": json.dumps(observed), "items": [i.hex() for i in released]}

    def cancel(self, call, watchdog):
        self.get(call["cancel_url"])
        watchdog.reason = "cancelled"

    def failure(self, outcome, reason):
        if self.sent:
            return {"outcome": outcome, "reason": reason, "execution": "unknown"}
        return {"outcome": "not_sent", "reason": reason, "execution": "not_started"}

    def exchange(self, path, body=None):
        if self.url.scheme == "https":
            context = ssl.create_default_context(cadata=self.settings["ca_pem"])
            connection = http.client.HTTPSConnection(self.url.netloc, context=context)
        else:
            connection = http.client.HTTPConnection(self.url.netloc)
        self.open_connections.callback(connection.close)
        connection.connect()
        self.watchdog.socket, self.sent = connection.sock, body is not None
        headers = {"Content-Type": CONTENT_TYPE, **self.settings["headers"]}
        connection.request(
            "POST" if body else "GET", self.url.path.rstrip("/") + path, body, headers
        )
        response = self.open_connections.enter_context(connection.getresponse())
        if self.watchdog.reason:
            raise Cut
        return response

    def get_json(self, path):
        self.asked_at = time.monotonic()
        response = self.exchange(path)
        require(response.status == 200, "handshake_failed")
        body = response.read(LONGEST_GET_BYTES + 1)
        require(len(body) <= LONGEST_GET_BYTES, "invalid_offer")
        if response.length:
            raise Cut
        self.heard_at = time.monotonic()
        try:
            return json.loads(body)
        except ValueError:
            raise Refused("invalid_offer") from None

    def handshake(self):
        self.terms, inquiry = None, Inquiry()
        offer = self.get_json(inquiry.handshake_path)
        key = offer["channel_public_key"]
        require(key in self.settings["trust"].get("keys", [key]), "untrusted_peer")
        self.terms = inquiry.offered(offer)

    def renew(self):
        """False if a handshake must be made instead."""
        inquiry, watchdog = Inquiry(), self.watchdog
        watchdog.renewal_deadline = time.monotonic() + RENEWAL_SECONDS
        try:
            vouched = self.get_json(inquiry.renewal_path(self.terms["callee"]))
            self.terms = inquiry.renewed(self.terms, vouched)
            check_usable(self.terms, None, time.monotonic() - self.asked_at)
        except (Refused, *BROKEN):
            if watchdog.reason:
                raise Cut from None
            return False
        finally:
            watchdog.renewal_deadline = math.inf
        return True

    def is_warm(self):
        now = time.monotonic()
        is_recent = self.heard_at is not None and now - self.heard_at < IDLE_SECONDS
        return is_recent and now - self.asked_at < self.terms["valid_for"] / 2

    def make(self, call, items):
        if call["connect"] or not self.terms or not (self.is_warm() or self.renew()):
            self.handshake()
        payload = None if call["payload"] is None else call["payload"].encode()
        check_usable(self.terms, payload, time.monotonic() - self.asked_at)
        request = Request(
            self.terms,
            self.settings["chain"],
            bytes.fromhex(self.settings["holder_seed"]),
            call["capability"],
            payload,
            call["record_id"] or "any",
            attest_caller=call["attest_caller"],
        )
        response = self.exchange(PATH, request.to_bytes())
        outer = response.status, response.getheader("Content-Type"), response
        cap, plain = call["max_output_bytes"], not call["stream"]
        reply = WatchedReply(self.watchdog, request, *outer, cap, plain)
        held_seconds = 0
        for item in reply:
            taken_at = time.monotonic()
            items.append(item)
            if call["item_url"]:
                self.get(call["item_url"])
            if len(items) == call["leave_after"]:
                return {"outcome": "left"}
            held_seconds += time.monotonic() - taken_at
        self.heard_at = time.monotonic() - held_seconds
        return self.authenticated(reply.verdict)

    def authenticated(self, verdict):
        assurance = "pinned" if "keys" in self.settings["trust"] else "none"
        proven = {"assurance": assurance, "request_sha256": verdict["request_sha256"]}
        if verdict["status"] == 200:
            return {"outcome": "accepted", "body": json.dumps(verdict["body"]), **proven}
        error = verdict["body"]["error"]
        return {
            "outcome": "denied",
            "execution": "not_started" if error.get(STAGE) == "admission" else "unknown",
            "status": verdict["status"],
            "code": error["code"],
            "stage": error.get(STAGE),
            **proven,
        }
