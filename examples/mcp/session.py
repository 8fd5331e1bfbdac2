"""One MCP session over sealed calls. Usage: session.py [SECONDS_TO_STAY_QUIET]"""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import mcp
import uvicorn
from issuer import Issuer
from mcp.client.oauth import ClientCredentialsAuth
from mcp.client.streamable_http import streamable_http_client
from notes_server import notes_gateway
from starlette.types import ASGIApp

from ca2a_response import AsyncClient, Chain, Identity, SigningKey, Trust
from ca2a_response.httpx2 import AsyncSealedClient


async def use_notes(client: AsyncClient, url: str, issuer: Issuer, quiet_seconds: float) -> None:
    new_http = partial(AsyncSealedClient, client, "agent", other_origins=[issuer.url])
    auth = ClientCredentialsAuth(
        url,
        issuer=issuer.url,
        client_id=issuer.client_id,
        client_secret=issuer.client_secret,
        scopes=[],
        # OAuth's discovery asks the MCP server too, so it needs a sealed client as well.
        http_client_factory=new_http,
    )
    async with (
        new_http(auth=auth) as http,
        mcp.Client(streamable_http_client(url, http_client=http)) as notes,
        notes.listen(resources_list_changed=True) as changes,
    ):

        async def remember(note: str) -> None:
            result = await notes.call_tool("remember", {"note": note})
            await anext(changes)
            print("The notes have changed:", ", ".join(result.structured_content["result"]))

        await remember("tides")
        try:
            await notes.call_tool("erase")
        except mcp.MCPError as error:
            print("Erasing was denied:", error.data["code"])
        await asyncio.sleep(quiet_seconds)
        await remember("moons")


def listen() -> tuple[socket.socket, str]:
    listener = socket.create_server(("127.0.0.1", 0))
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


@asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([listener]))
        yield
        server.should_exit = True


async def main(quiet_seconds: float) -> None:
    root, caller = SigningKey.generate(), SigningKey.generate()
    identity = Identity(Chain.issue(root, caller.public_key, ["agent"]), caller)

    (issuer_listener, issuer_url), (listener, url) = listen(), listen()
    issuer = Issuer(issuer_url)
    gateway = notes_gateway(url, root.public_key, issuer.url, issuer.public_key)
    async with serving(issuer.app, issuer_listener), serving(gateway, listener):
        client = AsyncClient(url, identity, trust=Trust.pinned_key(gateway.public_key))
        await use_notes(client, f"{url}/mcp", issuer, quiet_seconds)


if __name__ == "__main__":
    asyncio.run(main(float(sys.argv[1]) if sys.argv[1:] else 0))
