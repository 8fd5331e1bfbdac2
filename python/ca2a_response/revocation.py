"""Withdraw a credential before it expires, and check a chain offline.

Keys are in hex, and times in Unix seconds. The formats and the codes are the reference's.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, final

from . import _native
from ._arguments import as_list, whole_seconds
from ._chain import Chain, ChainLike, Signer, require_signer, signature_by
from ._errors import ChainRefused, InvalidRevocation, require
from ._shapes import ChainCheckFields, RevokeFields, SnapshotFields, StatementFields

__all__ = [
    "MAX_SNAPSHOT_BYTES",
    "ChainRefused",
    "InvalidRevocation",
    "Snapshot",
    "Statement",
    "VerifiedChain",
    "revoke",
    "verify_chain",
]

MAX_SNAPSHOT_BYTES: int = _native.MAX_SNAPSHOT_BYTES


@final
@dataclass(frozen=True, kw_only=True)
class Statement:
    """A revoker's signed word that one credential is withdrawn. `revoke` makes one."""

    revoked_digest: str
    revoker: str
    issued_at: int
    _json: str = field(repr=False)

    @staticmethod
    def from_json(text: str | bytes) -> "Statement":
        """Read a statement and verify its signature, or raise `InvalidRevocation`."""
        return _statement_from(_native.read_statement(text))

    def to_json(self) -> str:
        """Return the statement as canonical JSON."""
        return self._json


def revoke(
    chain: ChainLike, signer: Signer, *, hop: int | None = None, issued_at: float | None = None
) -> Statement:
    """Withdraw the chain's leaf, or credential number `hop`, the root being 0.

    `signer` must have issued that credential or one above it. `issued_at` is by default now.
    """
    require_signer(signer)
    options = RevokeFields(revoker=signer.public_key, hop=hop, issued_at=whole_seconds(issued_at))
    draft = _native.UnsignedStatement(Chain(chain)._native, options)
    return _statement_from(draft.finish(signature_by(signer, draft.signing_bytes())))


@final
class Snapshot:
    """Verified statements, and the time `as_of` at which they were last brought up to date.

    That time is by default now.
    """

    __slots__ = ("_native",)
    _native: _native.Snapshot

    def __init__(self, statements: Iterable[Statement] = (), *, as_of: float | None = None) -> None:
        require(isinstance(statements, Iterable), "the statements", "a list", statements)
        texts = []
        for statement in statements:
            require(isinstance(statement, Statement), "each statement", "a Statement", statement)
            texts.append(statement.to_json())
        self._native = _native.Snapshot(
            SnapshotFields(statements=texts, as_of=whole_seconds(as_of))
        )

    @staticmethod
    def from_json(text: str | bytes) -> "Snapshot":
        """Read the contents of a snapshot file. Any bad statement raises `InvalidRevocation`."""
        return _holding(_native.Snapshot.from_json(text))

    def to_json(self) -> str:
        """Return the snapshot as canonical JSON, with the oldest statement first."""
        return self._native.to_json()

    @property
    def as_of(self) -> int:
        """When it was last brought up to date, by its supplier's word."""
        return self._native.as_of

    @property
    def statements(self) -> tuple[Statement, ...]:
        """Each statement once, in no stated order."""
        return tuple(map(_statement_from, self._native.statements()))

    def merge(self, other: "Snapshot") -> "Snapshot":
        """Return the statements of both snapshots, as of the later of their times."""
        require(isinstance(other, Snapshot), "the other snapshot", "a Snapshot", other)
        return _holding(self._native.merge(other._native))

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Snapshot) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return f"<Snapshot as of {self.as_of}>"


@final
@dataclass(frozen=True, kw_only=True)
class VerifiedChain:
    """A chain passed. `revocations_as_of` is the time of the snapshot, if there was one."""

    revocations_as_of: int | None

    @property
    def revocation_checked(self) -> bool:
        """Whether there was a snapshot. If not, the chain may have been revoked."""
        return self.revocations_as_of is not None


def verify_chain(
    chain: ChainLike,
    *,
    trusted_issuers: Iterable[str],
    at: float | None = None,
    max_depth: int | None = None,
    revocations: Snapshot | None = None,
    max_revocation_staleness: float | None = None,
) -> VerifiedChain:
    """Check a chain by a callee's rules, or raise `ChainRefused`.

    With `at`, it is judged at that time, and later statements do not count. `max_depth` is by
    default 8. `max_revocation_staleness` requires a snapshot no more than that many seconds old.
    """
    require(isinstance(revocations, Snapshot | None), "revocations", "a Snapshot", revocations)
    options = ChainCheckFields(
        trusted_issuers=as_list("the trusted issuers", "keys", trusted_issuers),
        at=whole_seconds(at),
        max_depth=max_depth,
        max_revocation_staleness=whole_seconds(max_revocation_staleness),
    )
    snapshot = None if revocations is None else revocations._native
    as_of = _native.verify_chain(Chain(chain)._native, options, snapshot)
    return VerifiedChain(revocations_as_of=as_of)


def _statement_from(fields: StatementFields) -> Statement:
    return Statement(
        revoked_digest=fields.revoked_digest,
        revoker=fields.revoker,
        issued_at=fields.issued_at,
        _json=fields.json,
    )


def _holding(native: _native.Snapshot) -> Snapshot:
    snapshot = Snapshot.__new__(Snapshot)
    snapshot._native = native
    return snapshot
