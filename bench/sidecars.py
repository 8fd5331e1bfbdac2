"""Our sidecars beside a pair of nginx with TLS, by turns: sidecars.py FLOOR_COMMAND...

The command starts core/benches/sealed.rs, which times a call's cryptography. Every response is
checked. Memory and CPU time are read from /proc, so this needs Linux.
"""

import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import httptools
from relays import BLOCK, BLOCKS, SMALL, TOKENS, Relays, Server, bulk_upstream
from run import Program, read_words, take_turn

ROUNDS, CONNECTIONS, STARTS = 15, 16, 9
UPLOAD = b"u" * 50_000_000
# Its pages are touched before any clock runs.
_received = bytearray(b"\1") * ((BLOCKS + 1) * len(BLOCK))


class Work(NamedTuple):
    units: float
    seconds: float


class Speed(NamedTuple):
    """Units a second, and the relays' CPU seconds for each unit."""

    rate: float
    cpu: float


class _Body:
    """What httptools has parsed of a response."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.on_body = self.pieces.append
        self.is_whole = False

    def on_message_complete(self) -> None:
        self.is_whole = True


def post(port: int, path: str, body: bytes, expected: bytes) -> float:
    """The seconds until the response's end. It is parsed only afterwards."""
    head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-length: {len(body)}\r\n"
    room, length = memoryview(_received), 0
    with socket.create_connection(("127.0.0.1", port)) as connection:
        began = time.perf_counter()
        connection.sendall(f"{head}connection: close\r\n\r\n".encode() + body)
        while count := connection.recv_into(room[length:]):
            length += count
        seconds = time.perf_counter() - began
    parser = httptools.HttpResponseParser(parsed := _Body())
    parser.feed_data(room[:length])
    if (
        parser.get_status_code() != 200
        or not parsed.is_whole
        or b"".join(parsed.pieces) != expected
    ):
        sys.exit(f"a wrong response to {path}: {_received[: min(length, 400)]!r}")
    return seconds


def requests(port: int) -> Work:
    script = Path(__file__).with_name("requests.lua")
    # wrk hangs up on its last requests, and the proxy refuses to repeat one that may have run.
    url = f"http://127.0.0.1:{port}/{uuid4()}"
    wrk = ["wrk", "-t1", f"-c{CONNECTIONS}", "-d1", f"-s{script}", url, SMALL]
    count, microseconds, faults = map(int, subprocess.check_output(wrk).split()[-3:])
    if faults:
        sys.exit(f"{faults} of {count} responses were wrong or lost")
    return Work(count, microseconds / 1e6)


def tokens(port: int) -> Work:
    return Work(len(TOKENS), post(port, "/tokens", b"", b"".join(TOKENS)))


def download(port: int) -> Work:
    return Work(BLOCKS * len(BLOCK) / 1e6, post(port, "/download", b"", BLOCK * BLOCKS))


def time_once(work: Callable[[int], Work], port: int, pair: list[Server]) -> Speed:
    before = sum(server.cpu_seconds() for server in pair)
    units, seconds = work(port)
    return Speed(units / seconds, (sum(server.cpu_seconds() for server in pair) - before) / units)


def race(
    relays: Relays, work: Callable[[int], Work], upstream: int, after_round: Callable[[], None]
) -> dict[str, Speed]:
    """The medians. `direct` has no relay, and shows what the client and the upstream allow."""
    pairs = {"ours": relays.sidecars(upstream), "nginx": relays.nginx_pair(upstream), "direct": []}
    samples: dict[str, list[Speed]] = defaultdict(list)
    for _ in range(1 + ROUNDS):
        for name, pair in pairs.items():
            samples[name].append(time_once(work, pair[0].port if pair else upstream, pair))
        after_round()
    # The first round only warms up.
    return {
        name: Speed(*map(statistics.median, zip(*speeds[1:], strict=True)))
        for name, speeds in samples.items()
    }


def judge(what: str, measured: float, sign: str, bound: float) -> None:
    verdict = "met" if (measured <= bound if sign == "≤" else measured >= bound) else "MISSED"
    print(f"{what:<52}{measured:>9.2f}  {sign} {bound:<4} {verdict}", flush=True)


def report(unit: str, speeds: dict[str, Speed], least_share: float) -> None:
    print(f"\n{unit:<12}{'a second':>12}{'CPU µs each':>14}")
    for name, (rate, cpu) in speeds.items():
        print(f"{name:<12}{rate:>12,.0f}{cpu * 1e6:>14,.1f}")
    judge("our rate / nginx's", speeds["ours"].rate / speeds["nginx"].rate, "≥", least_share)


def report_requests(relays: Relays, floor: Program) -> None:
    cryptography: list[float] = []

    def time_cryptography() -> None:
        cryptography.extend(take_turn(floor, "rust-sealed-floor", "typical", 0.2))

    speeds = race(relays, requests, relays.small_upstream(), time_cryptography)
    report("requests", speeds, 0.1)
    least = statistics.median(cryptography)
    ratio = speeds["ours"].cpu / (least + speeds["nginx"].cpu)
    judge(f"our CPU / (cryptography's {least * 1e6:.0f} µs + nginx's)", ratio, "≤", 1.5)


def report_processes(relays: Relays, upstream: int) -> None:
    pairs = [relays.sidecars(upstream) for _ in range(STARTS)]
    pair = pairs[0]
    post(pair[0].port, "/upload", b"", b"0")
    idle = [server.bytes_of("VmRSS") for server in pair]
    post(pair[0].port, "/upload", UPLOAD, b"%d" % len(UPLOAD))
    print()
    for place, name in enumerate(["proxy", "serve"]):
        start = statistics.median(each[place].seconds_to_start for each in pairs)
        growth = pair[place].bytes_of("VmHWM") - idle[place]
        judge(f"{name}: MB when idle after a call", idle[place] / 1e6, "≤", 15)
        judge(f"{name}: ms until it is ready", start * 1e3, "≤", 50)
        judge(f"{name}: peak growth / an upload's size", growth / len(UPLOAD), "≤", 1.3)


def main(floor_command: list[str]) -> None:
    with (
        bulk_upstream() as upstream,
        Program(floor_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as floor,
        tempfile.TemporaryDirectory() as folder,
        Relays(Path(folder)) as relays,
    ):
        read_words(floor)
        report_requests(relays, floor)
        report("tokens", race(relays, tokens, upstream, lambda: None), 0.5)
        report("MB", race(relays, download, upstream, lambda: None), 0.8)
        report_processes(relays, upstream)


if __name__ == "__main__":
    main(sys.argv[1:])
