"""The A2A SDK's side of an agent that answers text with text. It knows nothing of sealing."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from a2a.client import Client
from a2a.helpers import get_stream_response_text, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    Role,
    SendMessageRequest,
)
from a2a.utils.errors import UnsupportedOperationError
from starlette.applications import Starlette

Answer: TypeAlias = Callable[[RequestContext], Awaitable[str]]


class Executor(AgentExecutor):
    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        await event_queue.enqueue_event(new_text_message(await self._answer(context)))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise UnsupportedOperationError


def agent_app(name: str, url: str, answer: Answer) -> Starlette:
    interface = AgentInterface(url=f"{url}/a2a", protocol_binding="JSONRPC", protocol_version="1.0")
    card = AgentCard(
        name=name,
        description="Answers a question",
        version="1.0.0",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=False),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="answer", name="Answer", description="Answers", tags=["text"])],
    )
    handler = DefaultRequestHandler(Executor(answer), InMemoryTaskStore(), card)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/a2a")]
    return Starlette(routes=routes)


async def ask(agent: Client, text: str) -> str:
    request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
    return "".join([get_stream_response_text(event) async for event in agent.send_message(request)])
