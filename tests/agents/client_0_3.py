"""The `A2AClient` of A2A 0.3. test_a2a_0_3.py says how it is run."""

import asyncio
import json
import sys

import httpx
from a2a.client import A2ACardResolver, A2AClient
from a2a.types import SendMessageRequest


async def main(url, card_path, message):
    async with httpx.AsyncClient(trust_env=False, timeout=120) as http:
        card = await A2ACardResolver(http, url, card_path).get_agent_card()
        request = SendMessageRequest(id=1, params={"message": json.loads(message)})
        response = await A2AClient(http, card).send_message(request)
    print(response.model_dump_json())


asyncio.run(main(*sys.argv[1:]))
