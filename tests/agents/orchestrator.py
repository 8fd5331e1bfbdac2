"""An agent on the A2A SDK that calls onward for its users. test_grants.py says how it is driven."""

import functools
import json
import socket
import sys

import uvicorn
from a2a.client import ClientConfig
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard
from a2a_methods import described, events_of
from starlette.applications import Starlette

from ca2a_response import AsyncClient, Trust
from ca2a_response.a2a import identity_of, open_client, user_of
from ca2a_response.callee import Gateway
from ca2a_response.httpx import AsyncSealedClient


@functools.cache
def shared_client(url, key):
    return AsyncClient(url, None, trust=Trust.pinned_key(key))


async def call_onward(identity, receipts, url, key, method, params, binding):
    client = shared_client(url, key)
    if binding is None:
        async with AsyncSealedClient(client, "agent", identity=identity) as http:
            response = await http.request(
                method, params["path"], headers=params["headers"], content=params["body"]
            )
        return {
            "status": response.status_code,
            "headers": dict(response.headers),
            "body": response.text,
        }
    config = ClientConfig(streaming=method != "SendMessage", supported_protocol_bindings=[binding])
    options = {"identity": identity, "receipt": True, "on_receipt": receipts.append}
    async with open_client(client, "agent", config=config, **options) as agent:
        return [event async for event in events_of(agent, method, params)]


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        answer, receipts = {"user": user_of(context)}, []
        try:
            order = json.loads(context.get_user_input())
            answer["result"] = await call_onward(identity_of(context), receipts, **order)
        except Exception as error:
            answer["error"] = described(error)
        answer["receipts"] = [receipt.to_json() for receipt in receipts]
        await event_queue.enqueue_event(new_text_message(json.dumps(answer)))

    async def cancel(self, context, event_queue):
        raise NotImplementedError


handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), AgentCard())
app = Starlette(routes=create_jsonrpc_routes(handler, "/rpc"))
gateway = Gateway(app, capability="plan", trusted_issuers=[sys.argv[1]], receipts=True)
listener = socket.create_server(("127.0.0.1", 0))
own_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
print(json.dumps({"url": own_url, "key": gateway.public_key, "signer": gateway.signer}), flush=True)
uvicorn.Server(uvicorn.Config(gateway, log_level="error")).run([listener])
