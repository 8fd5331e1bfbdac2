"""Helpers for the A2A SDK, `a2a-sdk`: a public card, who is calling, and a sealed client."""

import dataclasses
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from . import _native
from ._client.asynchronous import AsyncClient
from ._client.identity import Identity
from ._errors import InvalidInput, missing_extra
from .callee import GatewayTask

try:
    from a2a.client import Client, ClientCallInterceptor, ClientConfig, create_client
    from a2a.server.agent_execution import RequestContext
    from a2a.server.request_handlers.response_helpers import agent_card_to_dict
    from a2a.types import AgentCard
except ModuleNotFoundError as error:
    raise missing_extra("a2a") from error

from ._client.a2a_options import CallOptions, keep_cards_apart
from .httpx import AsyncSealedClient

__all__ = ["BINDING", "identity_of", "open_client", "public_card", "user_of"]

BINDING = _native.A2A_BINDING
"""The URI of our A2A binding: an agent's own HTTP requests, inside sealed calls."""

_HTTP_BINDINGS = ("JSONRPC", "HTTP+JSON")


def public_card(card: AgentCard) -> dict[str, Any]:
    """The card with `BINDING` as its only binding, for `Gateway(public_card=...)`.

    A stock client finds no binding that it knows there, so it sends nothing in the clear.
    The card's signatures are dropped, so if you need a signed card, sign what this returns.
    """
    # Whether the card may offer push notifications is the gateway's setting.
    text = _native.public_card(json.dumps(agent_card_to_dict(card)).encode(), True)
    public: dict[str, Any] = json.loads(text)
    return public


def user_of(context: RequestContext) -> str:
    """The key of the user on whose behalf an executor's request was made, in hex."""
    return _task_of(context).user


def identity_of(context: RequestContext) -> Identity | None:
    """The identity with which to call other agents for that user, if the request had a grant.

    Each message of a task has its own context and its own grant, so keep neither for the next.
    """
    return _task_of(context).identity


def _task_of(context: RequestContext) -> GatewayTask:
    task = context.call_context.state.get("auth")
    if not isinstance(task, GatewayTask):
        sentence = (
            "the request did not come through a Gateway as a sealed call, "
            'or the context builder dropped `state["auth"]`'
        )
        raise InvalidInput(sentence, "invalid_input")
    return task


@asynccontextmanager
async def open_client(
    client: AsyncClient,
    capability: str,
    *,
    config: ClientConfig | None = None,
    interceptors: Iterable[ClientCallInterceptor] = (),
    card_path: str | None = None,
    card_identity: Identity | None = None,
    timeout: float | None = None,
    **options: Any,
) -> AsyncIterator[Client]:
    """The SDK's client for the agent of `client`. Use it in `async with`.

    Every request is a sealed call, and the first one fetches the agent's own card. One call of
    the SDK's may have an identity of its own, with
    `context=ClientCallContext(state={"ca2a_identity": identity})`.

    Args:
        client: Who calls which agent.
        capability: What every request asks for.
        config: The SDK's settings, with no `httpx_client` and no binding but those on HTTP.
        interceptors: The SDK's interceptors.
        card_path: Where the app serves its card, if not at the well-known path.
        card_identity: Who fetches the card, and nothing else. With it, a client that all users
            share needs no identity that a call could fall back on.
        timeout: Seconds for a request and its whole response: 600 by default, and no limit once
            an event stream has begun.
        options: Those of `AsyncSealedClient`, such as `identity`, `grant`, `receipt` and
            `on_receipt`. They hold for the card's request too.
    """
    config = config or ClientConfig()
    bindings = config.supported_protocol_bindings or list(_HTTP_BINDINGS)
    if config.httpx_client is not None or not set(bindings) <= set(_HTTP_BINDINGS):
        sentence = "the config has an httpx_client, or a binding such as gRPC, that is not sealed"
        raise InvalidInput(sentence, "invalid_input")
    if "other_origins" in options:
        sentence = "an A2A client takes no other_origins, since a card could send messages there"
        raise InvalidInput(sentence, "invalid_input")
    async with AsyncSealedClient(client, capability, call_timeout=timeout, **options) as http:
        call_options = CallOptions()
        http.event_hooks["request"].insert(0, call_options.attach)
        config = dataclasses.replace(
            config, httpx_client=http, supported_protocol_bindings=bindings
        )
        for_card = {"extensions": {"ca2a_identity": card_identity}} if card_identity else None
        async with await create_client(
            client._base_url, config, [*interceptors, call_options], card_path, for_card
        ) as agent:
            keep_cards_apart(agent)
            yield agent
