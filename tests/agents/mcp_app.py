"""An MCP server on both of its transports, which notes the user of each run of its tool."""

import json
import subprocess
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import Context, MCPServer
from parties import PATIENCE, program, running
from servers import serving
from starlette.applications import Starlette
from starlette.routing import Mount

HEADERS = {"accept": "application/json, text/event-stream", "mcp-protocol-version": "2025-06-18"}
CALL = {"jsonrpc": "2.0", "id": 99, "method": "tools/call"}
CALL["params"] = {"name": "halve", "arguments": {"number": 1}}


def make_app(runs):
    tools = MCPServer("tools", log_level="CRITICAL")

    @tools.tool()
    def halve(number: float, context: Context) -> str:
        request = context.request_context.request
        runs.append(request.headers.get("ca2a-user") or request.user.display_name)
        return str(number / 2)

    @asynccontextmanager
    async def lifespan(_):
        async with tools.session_manager.run():
            yield

    routes = [Mount("/old", tools.sse_app()), Mount("/", tools.streamable_http_app())]
    return Starlette(routes=routes, lifespan=lifespan)


@contextmanager
def behind_a_gateway(way, parties, runs):
    """Yield the `url` and the `channel_key` of one of the three gateways."""
    app = make_app(runs)
    if way == "python":
        gateway = parties.gateway(app)
        with serving(gateway) as url:
            yield SimpleNamespace(url=url, channel_key=gateway.public_key)
        return
    with serving(app) as upstream:
        forward = [*program("forward", "js"), parties.root, upstream]
        with running(forward if way == "js" else parties.serve_command(upstream)) as server:
            yield server


def streamable(http):
    return streamable_http_client(str(http.base_url.join("/mcp")), http_client=http)


def calls_from_javascript(parties, url, key, calls, oauth=None):
    """How each of these calls ended, in one session of that SDK."""
    plan = {"url": url, "key": key, "files": str(parties.folder / "first"), "calls": calls}
    plan |= {"oauth": oauth} if oauth else {}
    command = [*program("mcp-js/client", "js"), json.dumps(plan)]
    return subprocess.check_output(command, text=True, timeout=PATIENCE).splitlines()
