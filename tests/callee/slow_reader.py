"""Read a stream slowly, and print how far memory grew at each end: slow_reader.py CLIENT BYTES.

Standard input holds what `servers.sealed_agent` yields, as JSON. With `--receipt` as a third
argument, the stream's receipt is verified too, against the whole output.
"""

import asyncio
import json
import os
import re
import sys
import time
from pathlib import Path

import ca2a_response
from ca2a_response import Client, Identity, SigningKey, Trust
from ca2a_response.receipts import verify_receipt

ITEM_BYTES = 65_536
ITEMS_BETWEEN_PAUSES = 2048  # 128 MiB, which is more than either end may hold.

agent, size = json.load(sys.stdin), int(sys.argv[2])
identity = Identity(agent["chain"], SigningKey.parse(agent["key"]))
kind = getattr(ca2a_response, sys.argv[1])
trust = Trust.pinned_key(agent["channel_key"], signers=[agent["signer"]])
client = kind(agent["url"], identity, trust=trust)


def memory(pid, field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def callee_cpu_ticks():
    return Path(f"/proc/{agent['pid']}/stat").read_text().rpartition(")")[2].split()[11:13]


def wait_until_the_callee_is_idle():
    """So the reader is the slower end on any machine: the callee makes all that it is let."""
    ticks = None
    while ticks != (ticks := callee_cpu_ticks()):
        time.sleep(0.5)


def open_stream(size):
    payload = json.dumps({"bytes": size, "item_bytes": ITEM_BYTES})
    return client.stream_sealed_task(
        "stream", payload, timeout=3600, receipt="--receipt" in sys.argv
    )


def item_number(number):
    return bytes([number % 256]) * ITEM_BYTES


def is_time_to_pause(item, received):
    number = received // ITEM_BYTES
    assert item == item_number(number)
    return number % ITEMS_BETWEEN_PAUSES == 1


def read_blocking(size):
    received = 0
    with open_stream(size) as stream:
        for item in stream:
            if is_time_to_pause(item, received):
                wait_until_the_callee_is_idle()
            received += len(item)
    return received, stream.receipt


async def read_async(size):
    received = 0
    async with open_stream(size) as stream:
        async for item in stream:
            if is_time_to_pause(item, received):
                # The event loop runs on, and must not read ahead either.
                await asyncio.to_thread(wait_until_the_callee_is_idle)
            received += len(item)
    return received, stream.receipt


def read(size):
    return read_blocking(size) if kind is Client else asyncio.run(read_async(size))


read(ITEM_BYTES)
ends = {"caller_growth": os.getpid(), "callee_growth": agent["pid"]}
before = {name: memory(pid, "VmRSS") for name, pid in ends.items()}
received, receipt = read(size)
output = map(item_number, range(size // ITEM_BYTES))
roots = [agent["chain"][0]["issuer"]]
facts = receipt and verify_receipt(receipt, trust=trust, trusted_issuers=roots, output=output)
growth = {name: memory(pid, "VmHWM") - before[name] for name, pid in ends.items()}
print(json.dumps({"bytes": received, "checked": facts and facts.checked, **growth}))
