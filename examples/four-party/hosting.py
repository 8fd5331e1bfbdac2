"""Runs apps on loopback, each behind a gateway with a key and a capability of its own."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

import uvicorn
from starlette.applications import Starlette

from ca2a_response import AsyncClient, Trust
from ca2a_response.callee import Gateway


class Host:
    def __init__(self, stack: AsyncExitStack, **settings: Any) -> None:
        self._stack = stack
        self._settings = settings
        self._gateways: list[Gateway] = []

    async def start(self, capability: str, app_at: Callable[[str], Starlette]) -> AsyncClient:
        """Return a client of the new service. It has no identity, so each call must bring one."""
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        gateway = Gateway(app_at(url), capability=capability, **self._settings)
        self._gateways.append(gateway)

        server = uvicorn.Server(uvicorn.Config(gateway, log_level="warning"))
        self._stack.push_async_callback(
            _stop, server, asyncio.create_task(server.serve([listener]))
        )
        return AsyncClient(url, None, trust=Trust.pinned_key(gateway.public_key))

    def policy(self) -> dict[str, object]:
        """What an auditor needs in order to know these services' receipts."""
        return {
            "version": 1,
            "trust": "pinned_key",
            "keys": [gateway.public_key for gateway in self._gateways],
            "signers": [gateway.signer for gateway in self._gateways],
        }


async def _stop(server: uvicorn.Server, serving: asyncio.Task[None]) -> None:
    server.should_exit = True
    await serving
