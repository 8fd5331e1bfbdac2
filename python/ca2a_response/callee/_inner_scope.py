"""What a gateway's app is told of a request, and of who made it."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .. import _native
from .._errors import InvalidConfiguration
from .._shapes import AdmittedTaskFields, AppRequestFields
from ._connection import Event
from ._task import Task, task_from


@dataclass(frozen=True, kw_only=True)
class GatewayTask(Task):
    """A gateway's `scope["auth"]`: the task that carried the request."""

    @property
    def scopes(self) -> list[str]:
        """The effective scope, under the name that Starlette's `requires` reads."""
        return self.effective_scope


@dataclass(frozen=True)
class GatewayUser:
    """A gateway's `scope["user"]`. Its name is the task's `user`, or empty on a public path."""

    identity: str = ""

    @property
    def display_name(self) -> str:
        return self.identity

    @property
    def is_authenticated(self) -> bool:
        return bool(self.identity)


@dataclass(frozen=True)
class _NoTask:
    scopes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str

    @classmethod
    def parse(cls, origin: object) -> "Origin":
        if isinstance(origin, str) and origin.isascii():
            scheme, _, host = origin.removesuffix("/").partition("://")
            if scheme in ("http", "https") and _is_host(host):
                return cls(scheme, host)
        example = "such as https://agent.example"
        raise InvalidConfiguration(f"the origin is a scheme and a host in ASCII, {example}")

    @classmethod
    def by_default(cls, outer: Event, task: AdmittedTaskFields) -> "Origin":
        """Not the request's `Host`, which anyone on the path can change."""
        scheme = outer.get("scheme", "http")
        address, port = outer.get("server") or (None, None)
        if address not in ("127.0.0.1", "::1") and _is_for_mcp(task):
            # Python's MCP server also insists on a port.
            return cls(scheme, f"localhost:{port or (443 if scheme == 'https' else 80)}")
        host = f"[{address}]" if ":" in str(address) else address
        return cls(scheme, "localhost" if port is None else f"{host}:{port}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"


def _is_for_mcp(task: AdmittedTaskFields) -> bool:
    http = task.http
    assert http is not None
    request = AppRequestFields(method=http.method, target=http.target, headers=http.headers)
    return _native.is_mcp_request(request)


def _is_host(host: str) -> bool:
    try:
        parts = urlsplit(f"//{host}")
        return bool(parts.hostname) and parts.netloc == host and parts.port != 0 and "@" not in host
    except ValueError:
        return False


def sealed_scope(outer: Event, task: AdmittedTaskFields, origin: Origin) -> dict[str, Any]:
    http, root_path = task.http, outer.get("root_path", "").rstrip("/")
    assert http is not None
    raw_path, _, query = http.target.encode().partition(b"?")
    headers = [(b"host", origin.host.encode())]
    headers += [(header.name.encode(), header.value.encode("latin-1")) for header in http.headers]
    if task.payload or http.method not in ("GET", "HEAD"):
        headers.append((b"content-length", b"%d" % len(task.payload or b"")))
    auth = task_from(task, GatewayTask)
    return {
        "type": "http",
        # From 2.4 on, Starlette would not listen for a disconnect while its stream is quiet.
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "method": http.method,
        "scheme": origin.scheme,
        "root_path": root_path,
        "path": root_path + http.path,
        "raw_path": root_path.encode() + raw_path,
        "query_string": query,
        "headers": headers,
        "client": outer.get("client"),
        "server": outer.get("server"),
        "state": outer.get("state", {}),
        "user": GatewayUser(auth.user),
        "auth": auth,
        # An app with authentication of its own, such as OAuth, replaces the two above.
        "ca2a_task": auth,
    }


def public_scope(outer: Event) -> dict[str, Any]:
    headers = [
        (name, value)
        for name, value in outer["headers"]
        if not _native.is_identity_header(name.decode("latin-1"))
    ]
    return {**outer, "headers": headers, "user": GatewayUser(), "auth": _NoTask()}
