"""Hold twice a callee's capacity against it, and check what it promises under load.

One subject floods `ca2a-response serve` through keys of its own, and a third of its callers give up
early. A bystander calls throughout. The wheel's command runs a handler, and the binary passes HTTP
requests to an upstream that does the same. It exits with 1 if a promise is broken. It reads the
server's memory from /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from relays import BINARY

from ca2a_response import AsyncClient, CallError, Chain, Identity, SigningKey, Trust
from ca2a_response.callee import Task
from ca2a_response.httpx import AsyncSealedClient

SERVERS = ["binary", "python"]
TURNS, TASK_SECONDS, QUEUE_SECONDS = 10, 0.2, 5
CAPACITY = TURNS / TASK_SECONDS
BYSTANDER_RATE = 2
PAYLOAD = bytes(100_000)
IMPATIENT_SECONDS, PATIENT_SECONDS = 2, 30
# The most that memory may grow from the second quarter of the run to the last.
FLAT = 1.1


class Call(NamedTuple):
    name: str
    outcome: str
    execution: str | None
    seconds: float


def run(name: str) -> None:
    with open(os.environ["RUNS_FILE"], "a") as runs:
        runs.write(f"{name}\n")
    time.sleep(TASK_SECONDS)


def handle(task: Task) -> None:
    run(task.record_id)


class Upstream(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # The gateway hangs up when its caller does.
        with suppress(ConnectionError):
            self.rfile.read(len(PAYLOAD))
            run(self.path.removeprefix("/"))
            self.wfile.write(b"HTTP/1.0 204 No Content\r\n\r\n")


@contextmanager
def serve_command(server: str) -> Iterator[list[str]]:
    if server == "python":
        yield [sys.executable, "-m", "ca2a_response", "serve", "load:handle"]
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        upstream.socket.listen(10 * TURNS)
        threading.Thread(target=upstream.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{upstream.server_port}"
            yield [str(BINARY), "serve", f"--upstream={url}", "--many-users"]
        finally:
            upstream.shutdown()


async def call(server: str, client: AsyncClient, name: str, number: int, timeout: float) -> Call:
    started = time.monotonic()
    try:
        if server == "binary":
            async with AsyncSealedClient(client, "work", call_timeout=timeout) as http:
                (await http.post(f"/{name}", content=PAYLOAD)).raise_for_status()
        else:
            send = client.send_task if number % 2 else client.send_sealed_task
            await send("work", PAYLOAD, record_id=name, timeout=timeout)
    except CallError as error:
        outcome = getattr(error, "code", error.outcome)
        return Call(name, outcome, error.execution, time.monotonic() - started)
    return Call(name, "accepted", None, time.monotonic() - started)


async def at_rate(
    rate: float, seconds: int, start: Callable[[int], Coroutine[None, None, Call]]
) -> list[Call]:
    """Calls start on time, however slowly the earlier ones end."""
    began, calls = time.monotonic(), []
    for number in range(int(rate * seconds)):
        await asyncio.sleep(began + number / rate - time.monotonic())
        calls.append(asyncio.create_task(start(number)))
    return await asyncio.gather(*calls)


async def megabytes_each_second(pid: int, seconds: int) -> list[float]:
    samples = []
    for _ in range(seconds):
        await asyncio.sleep(1)
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        samples.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
    return samples


async def load(
    server: str, url: str, root: SigningKey, pid: int, seconds: int
) -> tuple[list[Call], list[Call], list[float]]:
    def client(issuer: SigningKey, parent: Chain | None = None) -> AsyncClient:
        key, extend = SigningKey.generate(), Chain.issue if parent is None else parent.extend
        identity = Identity(extend(issuer, key.public_key, ["work"]), key)
        return AsyncClient(url, identity, trust=Trust.unattested())

    flooder = SigningKey.generate()
    chain = Chain.issue(root, flooder.public_key, ["work"])
    delegates, bystander = [client(flooder, chain) for _ in range(7)], client(root)

    async def flood(n: int) -> Call:
        timeout = PATIENT_SECONDS if n % 3 else IMPATIENT_SECONDS
        return await call(server, delegates[n % len(delegates)], f"flood-{n}", n, timeout)

    async def stand_by(n: int) -> Call:
        return await call(server, bystander, f"bystander-{n}", n, PATIENT_SECONDS)

    return await asyncio.gather(
        at_rate(2 * CAPACITY, seconds, flood),
        at_rate(BYSTANDER_RATE, seconds, stand_by),
        megabytes_each_second(pid, seconds),
    )


def judge(
    flood: list[Call], bystander: list[Call], memory: list[float], runs: Counter[str]
) -> bool:
    quarter = len(memory) // 4
    early, late = max(memory[quarter : 2 * quarter]), max(memory[-quarter:])
    waits = [each.seconds for each in bystander]
    print(f"flood:     {dict(Counter(each.outcome for each in flood))}")
    print(f"bystander: {dict(Counter(each.outcome for each in bystander))}", end=", ")
    print(f"median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s")
    print(f"memory:    {early:.0f} MB in the second quarter, {late:.0f} MB in the last")
    print(f"ran:       {runs.total()} tasks")

    calls = flood + bystander
    faults = {
        "tasks that ran twice": sum(count > 1 for count in runs.values()),
        "tasks that ran after a not_started": sum(
            each.execution == "not_started" and each.name in runs for each in calls
        ),
        "accepted tasks that never ran": sum(
            each.outcome == "accepted" and each.name not in runs for each in calls
        ),
        "bystander's calls that failed": sum(each.outcome != "accepted" for each in bystander),
    }
    for fault, count in faults.items():
        print(f"{fault}: {count}")
    was_overloaded = any(each.outcome == "CALLEE_BUSY" for each in flood)
    if not was_overloaded:
        print("no task was refused for load: this machine made its calls too slowly")
    return was_overloaded and late <= FLAT * early and not any(faults.values())


def withstands(server: str, seconds: int) -> bool:
    root = SigningKey.generate()
    options = ["--json", "--port=0", "--capability=work", f"--trusted-issuer={root.public_key}"]
    options += [f"--max-concurrent-tasks={TURNS}", f"--queue-timeout={QUEUE_SECONDS}"]
    with tempfile.NamedTemporaryFile("r") as runs:
        os.environ["RUNS_FILE"] = runs.name
        # Whatever still starts does so before the servers end.
        with (
            serve_command(server) as command,
            subprocess.Popen(
                command + options,
                cwd=Path(__file__).parent,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as process,
        ):
            try:
                assert process.stdout is not None
                url = json.loads(process.stdout.readline())["url"]
                results = asyncio.run(load(server, url, root, process.pid, seconds))
            finally:
                process.terminate()
        print(f"\nserver:    {server}")
        return judge(*results, Counter(runs.read().split()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", action="append", choices=SERVERS, help="default: both")
    parser.add_argument("--seconds", type=int, default=60, help="default: 60")
    chosen = parser.parse_args()
    if chosen.seconds < 4 * QUEUE_SECONDS:
        parser.error(
            f"the queue must fill within the first quarter: give {4 * QUEUE_SECONDS} or more"
        )
    results = [withstands(server, chosen.seconds) for server in chosen.server or SERVERS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
