"""What a policy and a handler are given, and what they may answer."""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

from .. import _native
from .._chain import Chain, holding
from .._client.identity import Identity, granted_identity
from .._shapes import AdmittedTaskFields, ScreenFields, TaskRequestFields
from ._sealed import Sealed

AnyTask = TypeVar("AnyTask", bound="Task")


@dataclass(frozen=True, kw_only=True)
class Request:
    """A request whose chain, holder proof and caller attestation have verified."""

    user: str
    """On whose behalf it asks, in hex: the issuer of the chain's first grant, or else the subject.

    Keep callers apart by this. In a base call it is always the subject.
    """
    subject: str
    """The leaf's subject, in hex: who has proved that it asks for this."""
    capability: str
    record_id: str
    parent_record_hash: str | None
    parent_request_sha256: str | None
    """The digest of the request that led to this one, in the caller's word."""
    caller_attestation: Literal["not_offered", "software-only", "hardware"]
    caller_measurement: str | None
    _chain: _native.Chain = field(repr=False)

    @property
    def chain(self) -> Chain:
        """The verified chain.

        In a base call the holder proof covers only its leaf's ID and subject, so another valid
        chain with the same leaf can be swapped in. Choose a tenant by `user` alone.
        """
        return holding(self._chain)


@dataclass(frozen=True, kw_only=True)
class Task(Request):
    """An admitted task. No other delivery of it reaches a handler."""

    effective_scope: list[str]
    record_hash: str
    """The hash of this hop's provenance record: the next hop's `parent_record_hash`.

    An onward call under `identity` passes it by itself.
    """
    payload: bytes | None = field(repr=False)
    """The opened payload.

    If `ca2a-runtime` sealed it, nothing binds it to its sender, so another delegate can submit it
    under its own proof. This library's callers bind theirs.
    """
    unverified_message_bytes: bytes = field(repr=False)
    sealed: bool = False
    """Whether it came as a sealed call, so that the handler may return `Sealed`."""
    identity: Identity | None = None
    """If the caller gave a grant, the identity with which to call other agents for `user`."""

    @cached_property
    def unverified_message(self) -> dict[str, Any]:
        """The whole A2A message. The holder proof does not cover its `parts`."""
        message: dict[str, Any] = json.loads(self.unverified_message_bytes)
        return message


def request_from(fields: TaskRequestFields) -> Request:
    return Request(
        user=fields.user,
        subject=fields.subject,
        capability=fields.capability,
        record_id=fields.record_id,
        parent_record_hash=fields.parent_record_hash,
        parent_request_sha256=fields.parent_request_sha256,
        caller_attestation=fields.caller_attestation,
        caller_measurement=fields.caller_measurement,
        _chain=fields.chain,
    )


def task_from(fields: AdmittedTaskFields, kind: type[AnyTask]) -> AnyTask:
    return kind(
        **vars(request_from(fields.request)),
        effective_scope=fields.effective_scope,
        record_hash=fields.record_hash,
        payload=fields.payload,
        unverified_message_bytes=fields.unverified_message,
        sealed=fields.sealed,
        identity=None if fields.identity is None else granted_identity(fields.identity),
    )


@dataclass(frozen=True, kw_only=True)
class GatewayRequest:
    """An admitted HTTP request that has not reached a gateway's app yet."""

    user: str
    subject: str
    method: str = field(repr=False)
    target: str = field(repr=False)
    """The path and query, as the caller spelled them."""
    path: str = field(repr=False)
    """The path, percent-decoded, which is what the app routes on."""
    headers: list[tuple[str, str]] = field(repr=False)
    body: bytes = field(repr=False)
    a2a_method: str | None = field(default=None, repr=False)
    """The A2A method that it calls, in any version and binding, by its name in version 1."""
    mcp_tool: str | None = field(default=None, repr=False)
    """The MCP tool that it calls."""


def gateway_request_from(screened: ScreenFields) -> GatewayRequest:
    http = screened.http
    return GatewayRequest(
        user=screened.request.user,
        subject=screened.request.subject,
        method=http.method,
        target=http.target,
        path=http.path,
        headers=[(header.name, header.value) for header in http.headers],
        body=screened.body,
        a2a_method=screened.a2a_method,
        mcp_tool=screened.mcp_tool,
    )


@dataclass(frozen=True)
class Readable:
    """Return this to add `data` to the reply as `readable_data`. Anyone on the path can read it."""

    data: Any


class ReadableDenial(Exception):
    """Raise this to deny a task, with a status from 400 to 599. Anyone on the path can read it."""

    def __init__(self, status: int, code: str, message: str, detail: Any = None) -> None:
        super().__init__(status, code, message, detail)
        self.status = status
        self.code = code
        self.message = message
        self.detail = detail


Result: TypeAlias = Readable | Sealed | None
Handler: TypeAlias = Callable[[Task], Result | Awaitable[Result]]
Policy: TypeAlias = Callable[[Request], Iterable[str] | Awaitable[Iterable[str]]]
FurtherCapability: TypeAlias = Callable[[GatewayRequest], str | Awaitable[str | None] | None]
