"""A whole exchange, ours beside the reference's: python_exchange.py FIXTURE_DIRECTORY."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ca2a_runtime import response
from ca2a_runtime.attestation import verify_offer
from ca2a_runtime.node import PeerNode
from ca2a_runtime.policy import LocalPolicy

from ca2a_response import ChannelKey, Peer, PendingResponse

SIZES = ("typical", "medium", "large")
ROUNDS = 5
SECONDS_A_ROUND = 0.25

Object = dict[str, Any]
# Takes the message and the reply's body, and returns them as the other side read them.
Exchange = Callable[[Object, Object], tuple[Object, Object]]


def ours() -> Exchange:
    key = ChannelKey.generate()
    peer = Peer.unattested(key.public_key)

    def exchange(message: Object, body: Object) -> tuple[Object, Object]:
        pending = PendingResponse(peer, message)
        responder = key.receive(pending.request_bytes)
        received = responder.unverified_message
        reply = responder.accept(body)
        return received, pending.verify(reply.status, reply.bytes).body

    return exchange


def reference() -> Exchange:
    node = PeerNode(LocalPolicy.of({"read"}))
    peer = verify_offer(node.offer("nonce"), expected_nonce="nonce")

    # The same steps as its own client and server take.
    def exchange(message: Object, body: Object) -> tuple[Object, Object]:
        pending = response.PendingResponse(peer, message)
        envelope = response.decode(pending.request_bytes)
        producer = response.ResponseProducer(node._private_key, envelope)
        reply = json.dumps(producer.finish(200, body)).encode()
        return producer.envelope["request"], pending.verify(200, reply).body

    return exchange


def one_round(exchange: Exchange, message: Object, body: Object) -> list[float]:
    times, end = [], time.perf_counter() + SECONDS_A_ROUND
    while (start := time.perf_counter()) < end:
        exchange(message, body)
        times.append(time.perf_counter() - start)
    return times


def main(directory: Path) -> None:
    contenders = {"python": ours(), "python-reference": reference()}
    medians: dict[str, dict[str, float]] = {name: {} for name in contenders}
    for size in SIZES:
        message, body = (
            json.loads((directory / f"{size}.{part}.json").read_bytes())
            for part in ("message", "body")
        )
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for exchange in contenders.values():
            assert exchange(message, body) == (message, body)
        # In turns, so that a change in the machine's load meets both.
        for _ in range(ROUNDS):
            for name, exchange in contenders.items():
                times[name] += one_round(exchange, message, body)
        for name in contenders:
            medians[name][size] = statistics.median(times[name])
    for name, result in medians.items():
        (directory / "results" / f"{name}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
