"""`ca2a_response.a2a`, apart from what test_a2a.py runs through it."""

import asyncio
import json

import httpx
import pytest
from a2a.client import ClientConfig
from a2a.types import AgentCard, GetTaskRequest
from google.protobuf.json_format import ParseDict
from http_app import App
from parties import HERE
from relay import relaying
from servers import serving

from ca2a_response import AsyncClient, InvalidInput, NotSent
from ca2a_response.a2a import BINDING, open_client, public_card

CARD = (HERE / "card.json").read_text()


def test_the_public_card_has_our_binding_alone():
    card = public_card(ParseDict(json.loads(CARD), AgentCard()))
    assert [each["protocolBinding"] for each in card["supportedInterfaces"]] == [BINDING] * 2
    assert card["name"] == "Agent under test"


def test_a_client_has_no_way_past_the_transport(parties):
    async def get_task(**options):
        client = parties.client(url, gateway.public_key, AsyncClient)
        async with open_client(client, "agent", **options) as agent:
            await agent.get_task(GetTaskRequest(id="private"))

    app = App()
    gateway = parties.gateway(app)
    with serving(gateway) as url, relaying(url) as elsewhere:
        for config in (
            ClientConfig(supported_protocol_bindings=["GRPC", "JSONRPC"]),
            ClientConfig(httpx_client=httpx.AsyncClient()),
        ):
            with pytest.raises(InvalidInput, match="is not sealed"):
                asyncio.run(get_task(config=config))

        app.card = CARD.replace("URL", elsewhere.url).encode()
        with pytest.raises(NotSent, match="not at or below the agent's"):
            asyncio.run(get_task(card_path="/own-card"))
        assert (app.targets, elsewhere.requests) == (["/own-card"], [])
