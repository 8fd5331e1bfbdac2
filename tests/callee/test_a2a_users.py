"""The A2A helpers that name an executor's user, and that call for one."""

import asyncio
from contextlib import contextmanager

import pytest
from a2a.client import ClientCallContext, ClientCallInterceptor, ClientConfig
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    GetExtendedAgentCardRequest,
    Role,
    SendMessageRequest,
)
from a2a.utils.errors import TaskNotFoundError
from parties import FIRST, SECOND, gateway, identity_granted
from servers import eventually
from starlette.applications import Starlette

from ca2a_response import AsyncClient, InvalidInput, NotSent
from ca2a_response.a2a import identity_of, open_client, user_of


class Executor(AgentExecutor):
    """Answers with its user's key, or keeps a task open if the message is `task`."""

    def __init__(self):
        self.contexts = []

    async def execute(self, context, event_queue):
        self.contexts.append(context)
        if context.get_user_input() != "task":
            return await event_queue.enqueue_event(new_text_message(user_of(context)))
        if context.current_task is None:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        await TaskUpdater(event_queue, context.task_id, context.context_id).requires_input()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


@contextmanager
def a2a_agent():
    async def card_of_user(_, context):
        return AgentCard(name=context.user.user_name)

    capabilities = AgentCapabilities(streaming=True, extended_agent_card=True)
    card, executor = AgentCard(name="agent", capabilities=capabilities), Executor()
    extended = {"extended_agent_card": card, "extended_card_modifier": card_of_user}
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card, **extended)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]
    with gateway(Starlette(routes=routes)) as service:
        card.supported_interfaces.append(
            AgentInterface(url=service.url, protocol_binding="JSONRPC", protocol_version="1.0")
        )
        service.contexts = executor.contexts
        yield service


async def send(agent, text, task_id=None, **state):
    message = new_text_message(text, role=Role.ROLE_USER, task_id=task_id)
    context = ClientCallContext(state=state)
    events = agent.send_message(SendMessageRequest(message=message), context=context)
    first, *_ = [event async for event in events]
    return first


def test_one_shared_client_acts_for_two_users_at_once():
    users = [FIRST, SECOND] * 3
    granted = {user.name: identity_granted(user, ["read"]) for user in users[:2]}

    async def main():
        client = service.client(None, AsyncClient)
        async with open_client(client, "read", card_identity=FIRST.identity) as agent:
            with pytest.raises(NotSent, match="no identity"):
                await send(agent, "who")
            calls = [send(agent, "who", ca2a_identity=granted[user.name]) for user in users]
            with pytest.raises(NotSent, match="the identity is None"):
                await send(agent, "who", ca2a_identity=None)
            return await asyncio.gather(*calls)

    with a2a_agent() as service:
        answers = [event.message.parts[0].text for event in asyncio.run(main())]
    assert answers == [user.name for user in users]
    for context in service.contexts:
        assert not [name for name in context.call_context.state["headers"] if "ca2a" in name]


@pytest.mark.parametrize("named_by", ["call", "interceptor"])
def test_one_users_extended_card_is_not_kept_for_the_next(named_by):
    cards_in_use, contexts = [], {}

    class Watching(ClientCallInterceptor):
        async def before(self, args):
            cards_in_use.append(args.agent_card.name)
            args.context = contexts.pop("interceptor", args.context)

        async def after(self, args):
            pass

    async def main():
        client = service.client(kind=AsyncClient)
        async with open_client(client, "read", interceptors=[Watching()]) as agent:
            for user in FIRST, SECOND:
                contexts[named_by] = ClientCallContext(state={"ca2a_identity": user.identity})
                request = GetExtendedAgentCardRequest()
                card = await agent.get_extended_agent_card(request, context=contexts.get("call"))
                assert card.name == user.name
            await send(agent, "who")

    with a2a_agent() as service:
        asyncio.run(main())
    assert cards_in_use == ["agent"] * 3


@pytest.mark.parametrize("polling", [False, True], ids=["waiting", "returning-at-once"])
def test_each_message_of_a_task_has_its_own_grant_and_no_other_user_adds_one(polling):
    async def main():
        client, config = service.client(None, AsyncClient), ClientConfig(False, polling)
        async with open_client(client, "read", config=config, identity=FIRST.identity) as agent:
            task_id = (await send(agent, "task", ca2a_grant=["search"])).task.id
            with pytest.raises(TaskNotFoundError):
                await send(agent, "task", task_id, ca2a_identity=SECOND.identity)
            await send(agent, "task", task_id)
            await send(agent, "task", task_id, ca2a_grant=["pay"])

    with a2a_agent() as service:
        asyncio.run(main())
        eventually(lambda: len(service.contexts) == 3)
    assert {user_of(context) for context in service.contexts} == {FIRST.name}
    identities = map(identity_of, service.contexts)
    scopes = [identity and identity.chain.leaf.scope for identity in identities]
    assert scopes == [("search",), None, ("pay",)]


@pytest.mark.usefixtures("_patient_readers")
@pytest.mark.parametrize("streaming", [False, True])
def test_on_receipt_gets_the_cards_and_the_messages(streaming):
    receipts = []

    async def keep(receipt):
        await asyncio.sleep(0)
        receipts.append(receipt)

    async def main():
        client, config = service.client(kind=AsyncClient), ClientConfig(streaming=streaming)
        options = {"grant": ["search"], "receipt": True, "on_receipt": keep}
        async with open_client(client, "read", config=config, **options) as agent:
            await send(agent, "who")

    with a2a_agent() as service:
        asyncio.run(main())
    assert [service.verify(receipt).granted_scope for receipt in receipts] == [["search"]] * 2


@pytest.mark.parametrize("helper", [user_of, identity_of])
def test_a_request_that_went_around_the_gateway_has_no_user(helper):
    with pytest.raises(InvalidInput, match="Gateway"):
        helper(RequestContext(ServerCallContext()))
