"""The three services. Each is an ordinary app, and has one client for all its users."""

from collections import defaultdict

import mcp
from a2a.server.agent_execution import RequestContext
from a2a_parts import agent_app, ask
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import Context, MCPServer
from starlette.applications import Starlette
from starlette.requests import Request

from ca2a_response import AsyncClient
from ca2a_response.a2a import identity_of, open_client
from ca2a_response.httpx2 import AsyncSealedClient


def orchestrator(url: str, specialist: AsyncClient) -> Starlette:
    async def plan(context: RequestContext) -> str:
        # It acts for the user, and passes on only what the specialist needs.
        async with open_client(
            specialist, "research", identity=identity_of(context), grant=["notes"], receipt=True
        ) as agent:
            return f"The specialist says: {await ask(agent, context.get_user_input())}"

    return agent_app("Orchestrator", url, plan)


def specialist(url: str, notes: AsyncClient) -> Starlette:
    async def research(context: RequestContext) -> str:
        http = AsyncSealedClient(notes, "notes", identity=identity_of(context), receipt=True)
        transport = streamable_http_client(str(http.base_url.join("/mcp")), http_client=http)
        async with http, mcp.Client(transport) as tools:
            result = await tools.call_tool("remember", {"topic": context.get_user_input()})
        return f"your notes are on {', '.join(result.structured_content['result'])}."

    return agent_app("Specialist", url, research)


def notes() -> Starlette:
    server = MCPServer("Notes", log_level="WARNING")
    topics = defaultdict[str, list[str]](list)

    @server.tool()
    def remember(topic: str, context: Context) -> list[str]:
        """Add a topic to the user's notes, and list them all."""
        request = context.request_context.request
        assert isinstance(request, Request)
        # Two hops away from the user, this is still the user's key.
        own = topics[request.user.display_name]
        own.append(topic)
        return own

    # A client may leave a stream of events before its end, and such a call has no receipt.
    return server.streamable_http_app(json_response=True)
