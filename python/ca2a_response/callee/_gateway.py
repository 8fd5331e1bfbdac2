"""An agent whose tasks are HTTP requests for an ASGI app."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Unpack

from .._errors import InvalidConfiguration, require, require_known, require_optional_function
from .._native import own_location
from .._shapes import AdmittedTaskFields, GatewayFields
from ._app_run import App, AppRun
from ._connection import Event, Receive, Send
from ._endpoints import Endpoints
from ._functions import listed
from ._inner_scope import Origin, public_scope, sealed_scope
from ._run import Run
from ._settings import Settings, as_configuration, callee_fields
from ._task import FurtherCapability
from ._turns import Turn


class Gateway(Endpoints):
    """An ASGI app that lets only sealed calls reach `app`, and tells it who is calling.

    The app finds a `GatewayUser` in `scope["user"]`, and a `GatewayTask` in `scope["auth"]`.
    `scope["ca2a_task"]` is that task too, for an app whose own authentication replaces the others.
    On a public path the user is not authenticated, and there is no task. No `ca2a-*` header from
    outside reaches the app.

    Middleware may end a broken stream as if it were whole, and raise only afterwards. So a response
    with no `Content-Length` counts as whole only once the app has returned, which is after its
    background tasks.

    Unless there is a single `user`, each user's A2A contexts and MCP sessions are kept apart. A
    request counts as A2A's if there is a `public_card`, or if its method, its path or its
    `A2A-Version` header says so. A body that could be JSON must then be a plain object or array in
    UTF-8, or it is denied with `AMBIGUOUS_REQUEST` 400. A JSON-RPC request with a `session_id`
    parameter gets a 404 unless that names one of its user's MCP sessions.
    """

    def __init__(
        self,
        app: App,
        *,
        capability: str,
        trusted_issuers: Iterable[str],
        user: str | None = None,
        further_capability: FurtherCapability | None = None,
        public_paths: Iterable[str] = (),
        public_card: Mapping[str, Any] | bytes | None = None,
        allow_push_notifications: bool = False,
        origin: str | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        """The settings that are not named here are `Callee`'s.

        Args:
            app: The ASGI app. It gets the server's lifespan events.
            capability: What every request must ask for.
            trusted_issuers: The keys that may be a chain's root.
            user: The key of the only user to serve, for an app that ignores `scope["user"]`.
            capabilities: The further capabilities that this agent serves.
            policy: In place of that list, a function that returns all that a caller is allowed.
            further_capability: Returns what else a request needs, or None, before the app runs.
                It is asked about each spelling that a router may take for the same route.
            public_paths: The exact paths that anyone may reach, in the clear and by any method.
            public_card: An A2A agent card, which anyone may read with our binding as its only one.
            allow_push_notifications: Lets callers set up A2A's, which leave in the clear.
            origin: The scheme and host that the app sees. By default they are the server's address.
                Without it, MCP's requests are for `localhost`, since an MCP server refuses others.
        """
        if "sealed" in settings or "legacy" in settings:
            raise InvalidConfiguration("a gateway serves sealed calls and no others")
        require_known(settings, Settings)
        if settings.get("capabilities") is None and settings.get("policy") is None:
            settings["capabilities"] = []
        with as_configuration():
            require(callable(app), "the app", "an ASGI app", app)
            require_optional_function("further_capability", further_capability)
            if isinstance(public_card, Mapping):
                public_card = json.dumps(dict(public_card)).encode()
            fields = callee_fields(trusted_issuers, settings)
            fields.sealed = "require"
            fields.gateway = GatewayFields(
                capability=capability,
                user=user,
                many_users=user is None,
                screen=further_capability is not None,
                public_paths=listed("public_paths", public_paths),
                public_card=public_card,
                allow_push_notifications=allow_push_notifications,
            )
            super().__init__(fields, settings, further_capability)
        self._app = app
        self._origin = None if origin is None else Origin.parse(origin)

    async def _live(self, scope: Event, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    async def _serve_public(self, scope: Event, receive: Receive, send: Send) -> None:
        await self._app(public_scope(scope), receive, send)

    def _start(self, scope: Event, task: AdmittedTaskFields, turn: Turn) -> Run:
        origin = self._origin or Origin.by_default(scope, task)
        app = self._app if self._origin else partial(self._with_relative_redirects, origin)
        inner, body = sealed_scope(scope, task, origin), task.payload or b""
        return AppRun(app, inner, body, turn, self._host.observers.failed)

    async def _with_relative_redirects(
        self, origin: Origin, scope: Event, receive: Receive, send: Send
    ) -> None:
        def relocated(name: bytes, value: bytes) -> tuple[bytes, bytes]:
            if name.lower() == b"location":
                value = own_location(value.decode("latin-1"), str(origin)).encode("latin-1")
            return name, value

        async def send_relocated(event: Event) -> None:
            if "headers" in event:
                event = {**event, "headers": [relocated(*header) for header in event["headers"]]}
            await send(event)

        await self._app(scope, receive, send_relocated)
