"""The HTTP routes that both `Callee` and `serve` answer."""

import json

from support import HANDSHAKE, IDENTITY, LEGACY, TASK, fetch

from ca2a_response import Handshake, PendingResponse, Trust

ORIGIN = "https://app.example"


def assert_routes(url: str, *, legacy: bool, cors: bool) -> None:
    def refusal(method: str, path: str, body: bytes | None = None) -> tuple[int, str]:
        status, reply, _ = fetch(method, url + path, body)
        return status, json.loads(reply)["error"]["code"]

    handshake = Handshake(Trust.unattested(), 300)
    assert handshake.path.startswith(HANDSHAKE + "?nonce=")
    status, offer, headers = fetch("GET", url + handshake.path)
    assert (headers["content-type"], headers["cache-control"]) == ("application/json", "no-store")
    assert headers["x-content-type-options"] == "nosniff"
    peer = handshake.finish(status, offer)

    pending = PendingResponse(peer, IDENTITY.build_message(peer, "read"), 300)
    first, again = (fetch("POST", url + TASK, pending.request_bytes)[:2] for _ in range(2))
    assert pending.verify(*first).body["accepted"] is True
    assert again == first

    message = IDENTITY.build_message(peer, "read")
    if legacy:
        status, reply, _ = fetch("POST", url + LEGACY, message)
        assert (status, json.loads(reply)["accepted"]) == (200, True)
    else:
        assert refusal("POST", LEGACY, message) == (404, "NOT_FOUND")

    for path in HANDSHAKE, TASK, LEGACY:
        status, _, headers = fetch("OPTIONS", url + path, headers={"origin": ORIGIN})
        assert (status, headers["access-control-allow-origin"]) == (204, ORIGIN if cors else None)
        assert ("POST" in headers.get("access-control-allow-methods", "")) == cors

    assert refusal("GET", HANDSHAKE) == (400, "BAD_REQUEST")
    assert refusal("POST", TASK, b"[]") == (400, "BAD_REQUEST")
    assert refusal("POST", TASK, b"{}") == (400, "RESPONSE_AUTHENTICATION_FAILED")
    assert refusal("GET", "/no-such-path") == (404, "NOT_FOUND")
