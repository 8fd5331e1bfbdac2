"""Helpers for the A2A SDK, `a2a-sdk`: an agent's public card, and a client of sealed calls."""

import dataclasses
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from . import _native
from ._client.asynchronous import AsyncClient
from ._errors import InvalidInput, missing_extra

try:
    from a2a.client import Client, ClientCallInterceptor, ClientConfig, create_client
    from a2a.server.request_handlers.response_helpers import agent_card_to_dict
    from a2a.types import AgentCard
except ModuleNotFoundError as error:
    raise missing_extra("a2a") from error

from .httpx import AsyncSealedClient

__all__ = ["BINDING", "open_client", "public_card"]

BINDING = _native.A2A_BINDING
"""The URI of our A2A binding: an agent's own HTTP requests, inside sealed calls."""

_HTTP_BINDINGS = ("JSONRPC", "HTTP+JSON")


def public_card(card: AgentCard) -> dict[str, Any]:
    """The card with `BINDING` as its only binding, for `Gateway(public_card=...)`.

    A stock client finds no binding that it knows there, so it sends nothing in the clear.
    """
    # Whether the card may offer push notifications is the gateway's setting.
    text = _native.public_card(json.dumps(agent_card_to_dict(card)).encode(), True)
    public: dict[str, Any] = json.loads(text)
    return public


@asynccontextmanager
async def open_client(
    client: AsyncClient,
    capability: str,
    *,
    config: ClientConfig | None = None,
    interceptors: Iterable[ClientCallInterceptor] = (),
    card_path: str | None = None,
    timeout: float | None = None,
    **options: Any,
) -> AsyncIterator[Client]:
    """The SDK's client for the agent of `client`. Use it in `async with`.

    Every request is a sealed call, and the first one fetches the agent's own card.

    Args:
        client: Who calls which agent.
        capability: What every request asks for.
        config: The SDK's settings, with no `httpx_client` and no binding but those on HTTP.
        interceptors: The SDK's interceptors.
        card_path: Where the app serves its card, if not at the well-known path.
        timeout: Seconds for a request and its whole response: 600 by default.
        options: Those of `AsyncSealedClient`, such as `idle_timeout`.
    """
    config = config or ClientConfig()
    bindings = config.supported_protocol_bindings or list(_HTTP_BINDINGS)
    if config.httpx_client is not None or not set(bindings) <= set(_HTTP_BINDINGS):
        sentence = "the config has an httpx_client, or a binding such as gRPC, that is not sealed"
        raise InvalidInput(sentence, "invalid_input")
    async with AsyncSealedClient(client, capability, call_timeout=timeout, **options) as http:
        config = dataclasses.replace(
            config, httpx_client=http, supported_protocol_bindings=bindings
        )
        async with await create_client(
            client._base_url, config, list(interceptors), card_path
        ) as agent:
            yield agent
