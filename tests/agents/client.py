"""The A2A SDK's client. remote.py says how it is driven."""

import asyncio
import json
import sys
from pathlib import Path

from a2a.client import ClientConfig, create_client
from a2a_methods import described, events_of

from ca2a_response import AsyncClient, Chain, Identity, SigningKey, Trust
from ca2a_response.a2a import open_client


async def connect(url, method, binding, key=None, files=None):
    config = ClientConfig(streaming=method != "SendMessage", supported_protocol_bindings=[binding])
    if key is None:
        return await create_client(url, config)
    chain = Chain.from_json(Path(f"{files}.json").read_bytes())
    identity = Identity(chain, SigningKey.parse(Path(f"{files}.pem").read_bytes()))
    client = AsyncClient(url, identity, trust=Trust.pinned_key(key))
    return open_client(client, "agent", config=config)


async def carry_out(number, params, **order):
    def tell(**news):
        print(json.dumps({"number": number, **news}), flush=True)

    try:
        async with await connect(**order) as agent:
            async for event in events_of(agent, order["method"], params):
                tell(event=event)
        tell()
    except Exception as error:
        tell(error=described(error))


async def main():
    async with asyncio.TaskGroup() as tasks:
        while line := await asyncio.to_thread(sys.stdin.readline):
            tasks.create_task(carry_out(**json.loads(line)))


asyncio.run(main())
