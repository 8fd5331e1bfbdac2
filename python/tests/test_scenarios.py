"""Every HTTP scenario, through `Client` and `AsyncClient`. The fault server checks each result."""

import asyncio
import json
import logging
import signal
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

import pytest
from support import REPOSITORY, everything_visible

from ca2a_response import (
    AsyncClient,
    CallError,
    Client,
    Evidence,
    Identity,
    LegacyReply,
    SigningKey,
    Trust,
)

SCENARIOS = json.loads((REPOSITORY / "tests/peer/scenarios.json").read_text())["scenarios"]


def control(url, report=None):
    body = None if report is None else json.dumps(report).encode()
    with build_opener(ProxyHandler({})).open(url, body, timeout=120) as reply:
        return json.loads(reply.read() or "null")


def make_client(kind, settings):
    authority = settings["ca_pem"]
    return kind(
        settings["url"],
        Identity(settings["chain"], SigningKey.from_bytes(bytes.fromhex(settings["holder_seed"]))),
        trust=Trust.from_policy(settings["trust"]),
        headers=settings["headers"],
        ssl_context=authority and ssl.create_default_context(cadata=authority),
        proxy=settings["proxy"],
    )


def send(client, call, on_cancel):
    return (client.send_legacy_task if call["legacy"] else client.send_task)(
        call["capability"],
        payload=call["payload"],
        record_id=call["record_id"],
        attester=(lambda _: Evidence.software_only()) if call["attest_caller"] else None,
        timeout=call["timeout_ms"] / 1000,
        on_cancel=on_cancel,
    )


def call_blocking(client, call, on_cancel):
    def press_control_c():
        control(call["cancel_url"])
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A shell starts its background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if call["connect"]:
        client.connect(call["timeout_ms"] / 1000)
    with ThreadPoolExecutor() as pool:
        if call["cancel_url"]:
            pool.submit(press_control_c)
        return send(client, call, on_cancel)


def call_async(client, call, on_cancel):
    async def main():
        if call["connect"]:
            await client.connect(call["timeout_ms"] / 1000)
        task = asyncio.create_task(send(client, call, on_cancel))
        if call["cancel_url"]:
            await asyncio.to_thread(control, call["cancel_url"])
            task.cancel()
        return await task

    return asyncio.run(main())


def observe(make_call, client, call):
    cancelled, text = [], ""
    try:
        result = make_call(client, call, cancelled.append)
        assert not cancelled
    except CallError as error:
        result = error
        assert not cancelled
    except (KeyboardInterrupt, asyncio.CancelledError) as cancellation:
        if not call["cancel_url"]:
            raise
        [result], text = cancelled, everything_visible(cancellation)

    names = "outcome reason execution assurance request_sha256 status code stage".split()  # noqa: SIM905
    seen = {name: getattr(result, name, None) for name in names}
    if isinstance(result, LegacyReply):
        seen |= {"outcome": "legacy", "body": json.dumps(result.unverified_body)}
    elif result.outcome == "accepted":
        seen["body"] = json.dumps(result.body)
    return seen | {"text": text + everything_visible(result)}


RUNTIMES = {"python": (Client, call_blocking), "python-async": (AsyncClient, call_async)}


@pytest.mark.parametrize("scenario", [scenario["id"] for scenario in SCENARIOS])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_scenario(peer, caplog, runtime, scenario):
    caplog.set_level(logging.DEBUG)
    kind, make_call = RUNTIMES[runtime]
    state = opened = control(f"{peer.control_url}/scenarios/{runtime}/{scenario}", {})
    client = make_client(kind, opened["client"])
    while state["call"]:
        seen = observe(make_call, client, state["call"])
        state = control(opened["report_url"], seen | {"text": seen["text"] + caplog.text})
    assert state["failures"] == []
