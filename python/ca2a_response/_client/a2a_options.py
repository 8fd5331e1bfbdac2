"""Carrying one call's options, such as its identity, through the A2A SDK's client."""

import copy
import secrets
from typing import Any
from weakref import WeakValueDictionary

import httpx
from a2a.client import Client, ClientCallInterceptor
from a2a.client.interceptors import AfterArgs, BeforeArgs
from a2a.types import AgentCard

from .._errors import NotSent

# It never leaves the process.
_HEADER = "ca2a-call-options"


class _Extensions(dict[str, Any]):
    """Unlike a plain dict, it can be held weakly."""


class CallOptions(ClientCallInterceptor):
    """Turns each `ca2a_` entry of a call's `context.state` into an extension of its request.

    The SDK passes on only a context's headers, so one of those names the entries on their way.
    """

    def __init__(self) -> None:
        self._on_their_way = WeakValueDictionary[str, _Extensions]()

    async def before(self, args: BeforeArgs) -> None:
        if (context := args.context) is None:
            return
        ours = _Extensions({k: v for k, v in context.state.items() if k.startswith("ca2a_")})
        if not ours:
            return
        name = secrets.token_hex(16)
        self._on_their_way[name] = ours
        # Other calls may share the application's context. This copy lasts as long as the call.
        args.context = context.model_copy(
            update={
                "state": {**context.state, _HEADER: ours},
                "service_parameters": {**(context.service_parameters or {}), _HEADER: name},
            }
        )

    async def after(self, args: AfterArgs) -> None:
        pass

    async def attach(self, request: httpx.Request) -> None:
        if (name := request.headers.pop(_HEADER, None)) is None:
            return
        if (ours := self._on_their_way.get(name)) is None:
            raise NotSent(f"the header {_HEADER} is reserved", "invalid_input")
        request.extensions = {**request.extensions, **ours}


def keep_cards_apart(agent: Client) -> None:
    """The SDK keeps the extended card that it gets, and one user's is not for the next.

    So a copy of the client asks, and keeps the card in its place.
    """

    async def get_extended_agent_card(*args: Any, **options: Any) -> AgentCard:
        return await type(agent).get_extended_agent_card(copy.copy(agent), *args, **options)

    agent.get_extended_agent_card = get_extended_agent_card  # type: ignore[method-assign]
