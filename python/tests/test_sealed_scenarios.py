"""Every sealed HTTP scenario, through both clients. The fault server checks each result."""

import asyncio
import json
import logging
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import REPOSITORY, everything_visible
from test_scenarios import control, make_client

from ca2a_response import AsyncClient, CallError, Client, Evidence

SCENARIOS = json.loads((REPOSITORY / "tests/peer/sealed_scenarios.json").read_text())["scenarios"]
LEFT = "left"


def start(client, call, on_cancel):
    return (client.stream_sealed_task if call["stream"] else client.send_sealed_task)(
        call["capability"],
        call["payload"],
        record_id=call["record_id"],
        attester=(lambda _: Evidence.software_only()) if call["attest_caller"] else None,
        timeout=call["timeout_ms"] / 1000,
        idle_timeout=call["idle_timeout_ms"] and call["idle_timeout_ms"] / 1000,
        max_output_bytes=call["max_output_bytes"],
        on_cancel=on_cancel,
    )


def call_blocking(client, call, items, on_cancel):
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
        if not call["stream"]:
            return start(client, call, on_cancel)
        with start(client, call, on_cancel) as stream:
            for item in stream:
                items.append(item)
                if call["item_url"]:
                    control(call["item_url"])
                if len(items) == call["leave_after"]:
                    return LEFT
        return stream.accepted


def call_async(client, call, items, on_cancel):
    async def read():
        async with start(client, call, on_cancel) as stream:
            async for item in stream:
                items.append(item)
                if call["item_url"]:
                    await asyncio.to_thread(control, call["item_url"])
                if len(items) == call["leave_after"]:
                    return LEFT
        return stream.accepted

    async def main():
        if call["connect"]:
            await client.connect(call["timeout_ms"] / 1000)
        task = asyncio.create_task(read() if call["stream"] else start(client, call, on_cancel))
        if call["cancel_url"]:
            await asyncio.to_thread(control, call["cancel_url"])
            task.cancel()
        return await task

    return asyncio.run(main())


def observe(make_call, client, call):
    items, cancelled, text = [], [], ""
    try:
        result = make_call(client, call, items, cancelled.append)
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
    if result is LEFT:
        seen["outcome"] = LEFT
    elif result.outcome == "accepted":
        seen["body"] = json.dumps(result.body)
        items = items if call["stream"] else result.items
    text += everything_visible(result)
    return seen | {"items": [item.hex() for item in items], "text": text}


RUNTIMES = {"python": (Client, call_blocking), "python-async": (AsyncClient, call_async)}


@pytest.mark.parametrize("scenario", [scenario["id"] for scenario in SCENARIOS])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_scenario(peer, caplog, runtime, scenario):
    caplog.set_level(logging.DEBUG)
    kind, make_call = RUNTIMES[runtime]
    state = opened = control(f"{peer.control_url}/sealed-scenarios/{runtime}/{scenario}", {})
    client = make_client(kind, opened["client"])
    while state["call"]:
        seen = observe(make_call, client, state["call"])
        state = control(opened["report_url"], seen | {"text": seen["text"] + caplog.text})
    assert state["failures"] == []
