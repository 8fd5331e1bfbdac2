"""An ordinary A2A agent, behind sealed calls. It prints its URL and its channel key.

Usage: python agent.py ROOT_PUBLIC_KEY [PORT]
"""

import socket
import sys

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from starlette.applications import Starlette

from ca2a_response.a2a import public_card, user_of
from ca2a_response.callee import Gateway


class Shouter(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message is not None
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        # The user is a key: the caller's own, or that of the user for whom it acts.
        await updater.add_artifact([Part(text=f"Hello, {user_of(context)}")])
        for word in context.get_user_input().split():
            await updater.add_artifact([Part(text=word.upper())])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def main(root: str, port: str = "8000") -> None:
    listener = socket.create_server(("127.0.0.1", int(port)))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    card = AgentCard(
        name="Shouter",
        description="Says it again, louder",
        version="1.0.0",
        supported_interfaces=[
            AgentInterface(url=f"{url}/a2a", protocol_binding="JSONRPC", protocol_version="1.0")
        ],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="shout", name="Shout", description="Capitalizes", tags=["text"])],
    )
    handler = DefaultRequestHandler(Shouter(), InMemoryTaskStore(), card)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/a2a")]
    app = Starlette(routes=routes)

    # Up to here, nothing knows of sealed calls.
    gateway = Gateway(
        app, capability="agent", trusted_issuers=[root], public_card=public_card(card)
    )
    print(url, gateway.public_key, flush=True)
    uvicorn.Server(uvicorn.Config(gateway, log_level="warning")).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
