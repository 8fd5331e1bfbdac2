"""A call over HTTPS at 40 ms, ours and a plain POST by httpx, as contenders for `make bench`."""

import json
import ssl
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
from turns import take_turns

from ca2a_response import Chain, Client, Identity, SigningKey, Trust


def contenders(agent: dict[str, str], message: bytes) -> dict[str, Callable[[], object]]:
    context = ssl.create_default_context(cadata=agent["certificate"])
    identity = Identity(Chain.from_json(agent["chain"]), SigningKey.parse(agent["key"]))
    trust = Trust.pinned_key(agent["agent_key"])

    def ours() -> Client:
        return Client(agent["url"], identity, trust=trust, ssl_context=context)

    def call(client: Client) -> object:
        return client.send_task("read", bytes(256)).body

    def sealed_call(client: Client) -> object:
        return client.send_sealed_task("read", bytes(256)).body

    def plain() -> httpx.Client:
        return httpx.Client(base_url=agent["url"], verify=context, trust_env=False)

    def post(client: httpx.Client) -> object:
        return client.post("/plain", content=message).raise_for_status().json()

    def first_post() -> object:
        with plain() as client:
            return post(client)

    our_client, plain_client = ours(), plain()
    our_client.connect()
    return {
        "python-https:warm-call": lambda: call(our_client),
        "python-sealed-https:warm-call": lambda: sealed_call(our_client),
        "python-plain-https:warm-call": lambda: post(plain_client),
        "python-https:first-call": lambda: call(ours()),
        "python-sealed-https:first-call": lambda: sealed_call(ours()),
        "python-plain-https:first-call": first_post,
    }


def seconds(name: str, call: Callable[[], object]) -> float:
    if name.endswith(":warm-call"):
        call()  # The connection has been idle since the last turn.
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main(fixtures: Path) -> None:
    command = [sys.executable, str(Path(__file__).with_name("https_agent.py")), str(fixtures)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        assert agent.stdout is not None
        message = (fixtures / "typical.message.json").read_bytes()
        calls = contenders(json.loads(agent.stdout.readline()), message)
        take_turns({name: partial(seconds, name, call) for name, call in calls.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
