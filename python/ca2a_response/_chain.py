"""Delegation chains: reading them, and issuing their credentials."""

import json
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from . import _native
from ._arguments import as_list
from ._errors import InvalidInput, require


class Signer(Protocol):
    """An Ed25519 key that may live elsewhere, such as in an HSM. A `SigningKey` is one.

    A call asks it for one signature, or for two if the call has a grant.
    """

    @property
    def public_key(self) -> str:
        """The public key, in hex."""

    def sign(self, message: bytes, /) -> bytes | Awaitable[bytes]:
        """Return the 64-byte signature. Only `AsyncClient` awaits it."""


def require_signer(signer: object) -> None:
    is_signer = hasattr(signer, "public_key") and hasattr(signer, "sign")
    require(is_signer, "the signer", "a SigningKey or a Signer", signer)


def signature_by(signer: Signer, message: bytes) -> object:
    """Whatever the signer returns, for the core to check."""
    try:
        return signer.sign(message)
    except Exception as error:
        raise InvalidInput("the signer gave no signature", "signer_failed") from error


@dataclass(frozen=True, kw_only=True)
class Credential:
    """One hop of a delegation. Keys and the signature are in hex, and times in Unix seconds."""

    credential_id: str
    issuer: str
    subject: str
    scope: tuple[str, ...]
    depth: int
    parent_id: str | None
    signature: str
    not_before: int | None = None
    not_after: int | None = None


ChainLike: TypeAlias = "Chain | Sequence[Credential | Mapping[str, Any]] | Mapping[str, Any]"


class Chain:
    """One or more credentials, root first.

    Reading a chain checks its form. The callee judges what it says.
    """

    __slots__ = ("_native",)
    _native: _native.Chain

    def __init__(self, credentials: ChainLike) -> None:
        if isinstance(credentials, Chain):
            self._native = credentials._native
        elif isinstance(credentials, list | tuple):
            self._native = _native.Chain([_as_object(hop) for hop in credentials])
        else:
            self._native = _native.Chain(credentials)

    @staticmethod
    def from_json(text: str | bytes) -> "Chain":
        """Read the contents of a chain file: `{"chain": [...]}` or the bare array."""
        return holding(_native.Chain(text))

    def to_json(self) -> str:
        """Return the chain as a canonical JSON array."""
        return self._native.to_json()

    @property
    def credentials(self) -> tuple[Credential, ...]:
        """Every hop, root first."""
        hops = json.loads(self.to_json())
        return tuple(Credential(**hop | {"scope": tuple(hop["scope"])}) for hop in hops)

    @property
    def leaf(self) -> Credential:
        """The last hop, whose subject may use the chain."""
        return self.credentials[-1]

    @staticmethod
    def issue(
        signer: Signer,
        subject: str,
        scope: Iterable[str],
        *,
        credential_id: str | None = None,
        not_before: int | None = None,
        not_after: int | None = None,
    ) -> "Chain":
        """Start a chain in which `signer`, the root, grants `scope` to the key `subject`.

        `not_before` and `not_after` are in Unix seconds. `credential_id` is a fresh one by default.
        """
        return _add_hop(None, signer, subject, scope, credential_id, not_before, not_after)

    def extend(
        self,
        signer: Signer,
        subject: str,
        scope: Iterable[str],
        *,
        credential_id: str | None = None,
        not_before: int | None = None,
        not_after: int | None = None,
    ) -> "Chain":
        """Return a longer chain, in which the leaf's subject passes on some of its scope."""
        return _add_hop(self._native, signer, subject, scope, credential_id, not_before, not_after)

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Chain) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[Any, ...]:
        return Chain.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return f"Chain({list(self.credentials)!r})"


def holding(native: _native.Chain) -> Chain:
    chain = Chain.__new__(Chain)
    chain._native = native
    return chain


def _as_object(hop: object) -> object:
    if not isinstance(hop, Credential):
        return hop
    return {name: v for name, v in vars(hop).items() if v is not None or name == "parent_id"}


def _add_hop(
    parent: _native.Chain | None,
    signer: Signer,
    subject: str,
    scope: Iterable[str],
    credential_id: str | None,
    not_before: int | None,
    not_after: int | None,
) -> Chain:
    require_signer(signer)
    capabilities = as_list("the scope", "capabilities", scope)
    draft = _native.UnsignedCredential(
        parent, signer.public_key, subject, capabilities, credential_id, not_before, not_after
    )
    return holding(draft.finish(signature_by(signer, draft.signing_bytes())))
