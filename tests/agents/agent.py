"""An agent on the A2A SDK. a2a_setups.py says what it does."""

import asyncio
import json
import socket
import sys
from collections import defaultdict
from pathlib import Path

import uvicorn
from a2a.auth.user import UnauthenticatedUser, User
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import (
    DefaultServerCallContextBuilder,
    create_agent_card_routes,
    create_jsonrpc_routes,
    create_rest_routes,
)
from a2a.server.tasks import InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette

from ca2a_response.a2a import public_card
from ca2a_response.callee import Gateway

folder, root, public_url, served_url, only_user = Path(sys.argv[1]), *sys.argv[2:]
memory = defaultdict(list)


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        if context.current_task is None:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        command, *parts = context.message.parts
        if command.text == "ask":
            await task.requires_input()
            return
        await task.start_work()
        if command.text == "echo":
            await task.add_artifact([Part(text=context.call_context.user.user_name), *parts])
        elif command.text == "note":
            memory[context.context_id] += parts
            await task.add_artifact([Part(text=context.context_id), *memory[context.context_id]])
        else:
            for step in "one", "two":
                await task.add_artifact([Part(text=step)])
                while not (folder / f"{context.task_id}-{step}").exists():
                    await asyncio.sleep(0.01)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class HeaderUser(User):
    is_authenticated = True
    user_name = None


class UserFromHeader(DefaultServerCallContextBuilder):
    def build_user(self, request):
        user = HeaderUser()
        user.user_name = request.headers["ca2a-user"]
        return user


class Nobody(DefaultServerCallContextBuilder):
    def build_user(self, request):
        return UnauthenticatedUser()


def agent_at(url, users=None):
    users = Nobody() if only_user else users
    text = (Path(__file__).parent / "card.json").read_text().replace("URL", url)
    card = ParseDict(json.loads(text), AgentCard())
    handler = DefaultRequestHandler(
        agent_executor=Executor(),
        task_store=InMemoryTaskStore(),
        agent_card=card,
        push_config_store=InMemoryPushNotificationConfigStore(),
    )
    routes = [
        *create_agent_card_routes(card),
        *create_jsonrpc_routes(handler, "/inner-rpc", users, enable_v0_3_compat=True),
        *create_rest_routes(handler, users, path_prefix="/inner-rest"),
    ]
    return Starlette(routes=routes), card


async def main():
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    sealed_url, plain_url = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in listeners)
    app, card = agent_at(public_url)
    settings = {"user": only_user or None, "receipts": True, "public_card": public_card(card)}
    gateway = Gateway(app, capability="agent", trusted_issuers=[root], **settings)
    plain, _ = agent_at(served_url, UserFromHeader())
    keys = {"key": gateway.public_key, "signer": gateway.signer}
    print(json.dumps({"url": sealed_url, "plain": plain_url} | keys), flush=True)
    servers = (uvicorn.Server(uvicorn.Config(app, log_level="error")) for app in (gateway, plain))
    await asyncio.gather(*(s.serve([each]) for s, each in zip(servers, listeners, strict=True)))


asyncio.run(main())
