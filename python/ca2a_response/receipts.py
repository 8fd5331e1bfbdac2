"""Verify receipts offline, and join them into trees of calls.

A verified receipt shows that a subject, acting for a user, asked for a capability, and what an
agent says that it answered. It does not show that work was done, or that the user made the request.
"""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Literal, NoReturn, Protocol, Self, TypeAlias, final

from . import _native
from ._arguments import as_list, whole_seconds
from ._constants import MAX_MESSAGE_BYTES
from ._errors import InvalidReceipt, require
from ._offer import offer_from
from ._receipt import Content, Receipt
from ._shapes import FactsFields, ReceiptCheckFields
from ._trust import Trust, require_trust
from ._types import Assurance
from .revocation import Snapshot

__all__ = ["Content", "Facts", "InvalidReceipt", "Receipt", "lineage", "verify_receipt"]

# The bridge copies each piece of a content.
_PIECE_SIZE = 256 * 1024


class _File(Protocol):
    def read(self, size: int, /) -> bytes: ...


_Whole: TypeAlias = bytes | bytearray | memoryview | str
_Source: TypeAlias = _Whole | _File | Iterable[_Whole]


@final
@dataclass(frozen=True, init=False)
class Facts:
    """What a verified receipt shows. Only `verify_receipt` makes one.

    Keys and digests are in hex. The other texts are the caller's or the agent's, so escape them.
    """

    user: str
    """On whose behalf the call was made. Unless it is the subject, it signed only a grant."""
    subject: str
    """Who signed the request."""
    capability: str
    record_id: str
    request_sha256: str
    parent_request_sha256: str | None
    """The request that it claims to follow from. Only `lineage` says whether it does."""
    parent_record_hash: str | None
    """The previous hop's `record_hash`, in the caller's word."""
    granted_scope: list[str] | None
    """What the caller granted to the agent."""
    signer: str
    """The agent."""
    assurance: Assurance
    """Why that signer is trusted."""
    measurement: str | None
    """The verified measurement, with `hardware` assurance."""
    issued_at: int
    """When the task started, in Unix seconds on the agent's clock."""
    outcome: Literal["accepted", "denied"]
    status: int
    """200, or a denial's status."""
    code: str | None
    """A denial's code."""
    http_status: int | None
    """The status of the response, if the task was an HTTP request that got one."""
    checked: list[Content]
    """The contents that were given, all of which matched."""
    revocations_as_of: int | None
    """The snapshot's time. Unless that is `issued_at` or later, the chain may have been revoked."""

    def __new__(cls, *_: object, **__: object) -> Self:
        raise TypeError("only a receipt that verifies makes Facts")

    def __reduce__(self) -> NoReturn:
        raise TypeError("Facts cannot be copied or pickled")


def verify_receipt(
    receipt: Receipt | str | bytes,
    *,
    trust: Trust,
    trusted_issuers: Iterable[str],
    payload: _Source | None = None,
    request: _Source | None = None,
    output: _Source | None = None,
    response: _Source | None = None,
    body: _Source | None = None,
    revocations: Snapshot | None = None,
    at: float | None = None,
    max_depth: int | None = None,
) -> Facts:
    """Return what a receipt shows, or raise `InvalidReceipt`.

    Each content that is given is checked. It is bytes, a str, a file that is open in binary mode,
    or an iterable of pieces, and may have any size.

    Args:
        receipt: A `Receipt`, or the contents of its file.
        trust: Pins the agent's key and signer, or appraises hardware. A verifier cannot be async.
        trusted_issuers: The keys that may be the chain's root.
        payload: The task's payload, or an HTTP request's body.
        request: An HTTP request's `Receipt.request_record`.
        output: The output's items, joined, or an HTTP response's body.
        response: An HTTP request's `Receipt.response_record`.
        body: The outcome's `body_bytes`.
        revocations: Without it, revocation is not checked.
        at: The Unix time at which hardware evidence is judged: by default now.
        max_depth: The greatest depth of a credential: by default 8.
    """
    require_trust(trust)
    require(isinstance(revocations, Snapshot | None), "revocations", "a Snapshot", revocations)
    options = ReceiptCheckFields(
        trusted_issuers=as_list("the trusted issuers", "keys", trusted_issuers),
        at=whole_seconds(at),
        max_depth=max_depth,
    )
    snapshot = None if revocations is None else revocations._native
    verification = _native.Verification(_file_of(receipt), trust._native, options, snapshot)
    _ask_verifier(verification, trust)
    _add_content(verification, "payload", payload)
    _add_content(verification, "request", request)
    _add_content(verification, "output", output)
    _add_content(verification, "response", response)
    _add_content(verification, "body", body)
    return _facts_from(verification.finish())


def lineage(facts: Iterable[Facts]) -> list[int | Literal["unproven"] | None]:
    """For each receipt, the index of the one under whose grant it was made.

    None means that it claims no parent. "unproven" means that it claims one which is not here, or
    whose grant it was not made under. Nothing shows that a lineage is complete.
    """
    require(isinstance(facts, Iterable), "the facts", "a list", facts)
    links = []
    for each in facts:
        require(isinstance(each, Facts), "each of the facts", "a result of verify_receipt", each)
        links.append(vars(each)["_link"])
    return ["unproven" if parent.is_unproven else parent.index for parent in _native.lineage(links)]


def _file_of(receipt: Receipt | str | bytes) -> bytes:
    """The core judges a text that is too long or not UTF-8, as it would the same bytes."""
    text = receipt.to_json() if isinstance(receipt, Receipt) else receipt
    if isinstance(text, str):
        return text[: MAX_MESSAGE_BYTES + 1].encode(errors="surrogatepass")
    return text


def _ask_verifier(verification: _native.Verification, trust: Trust) -> None:
    if (offer := verification.offer_to_appraise()) is None:
        return
    assert trust._verifier is not None
    try:
        if inspect.iscoroutine(measurement := trust._verifier(offer_from(offer))):
            measurement.close()
            raise TypeError("verify_receipt cannot call an async function")
        verification.approve_signer(measurement)
    except Exception as error:
        # Nothing was approved, so the core refuses.
        try:
            verification.finish()
        except InvalidReceipt as refusal:
            raise refusal from error


def _add_content(verification: _native.Verification, name: Content, source: _Source | None) -> None:
    if source is None:
        return
    # A content that turns out to be empty is checked too.
    verification.add_content(name, b"")
    for part in _parts(name, source):
        require(isinstance(part, _Whole), f"each piece of the {name}", "bytes or a str", part)
        for start in range(0, len(part), _PIECE_SIZE):
            verification.add_content(name, part[start : start + _PIECE_SIZE])


def _parts(name: Content, source: _Source) -> Iterator[_Whole]:
    if isinstance(source, _Whole):
        yield source
    elif hasattr(source, "read"):
        # Iterating would read a line at a time, however long.
        while part := source.read(_PIECE_SIZE):
            yield part
    else:
        is_stream = isinstance(source, Iterable) and not isinstance(source, Mapping)
        require(is_stream, f"the {name}", "bytes, a str, a file or an iterable of pieces", source)
        yield from source


def _facts_from(verified: FactsFields) -> Facts:
    known = vars(verified) | vars(verified.link)
    facts = object.__new__(Facts)
    vars(facts).update({each.name: known[each.name] for each in fields(Facts)}, _link=verified.link)
    return facts
