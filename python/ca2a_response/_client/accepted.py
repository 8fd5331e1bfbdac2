"""What a call returns. Every other outcome is an exception."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NoReturn, Self, TypeVar, final

from .._authenticated import Authenticated
from .._native import LazyJson
from .._receipt import Receipt, receipt_from
from .._shapes import AcceptedFields, LegacyFields, SealedFields

Proof = TypeVar("Proof", bound="_Proof")


class _Proof(Authenticated):
    """Holding one is proof that the check ran, so it cannot be made, changed, copied or pickled."""

    __slots__ = ("_authentication", "_body")
    _body: LazyJson

    def __new__(cls) -> Self:
        raise TypeError("only a reply that verifies makes an Accepted")

    @property
    def outcome(self) -> Literal["accepted"]:
        """Always `accepted`."""
        return "accepted"

    @property
    def body(self) -> dict[str, Any]:
        """What the peer said."""
        return self._body.object

    @property
    def body_bytes(self) -> bytes:
        """The body as canonical JSON."""
        return self._body.bytes

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Accepted cannot be copied or pickled")

    def __repr__(self) -> str:
        fields = f"assurance={self.assurance!r}, request_sha256={self.request_sha256!r}"
        return f"{type(self).__name__}({fields})"


@final
class Accepted(_Proof):
    """The appraised peer says that it accepted this request.

    Holding one is proof that the check ran, so it cannot be made, changed, copied or pickled.
    """

    __module__ = "ca2a_response"
    __slots__ = ()

    def __init_subclass__(cls) -> NoReturn:
        raise TypeError("Accepted cannot be subclassed")


@final
class SealedAccepted(_Proof):
    """All that an `Accepted` has, and the whole output of a sealed call."""

    __module__ = "ca2a_response"
    __slots__ = ("_items", "_receipt")
    _items: list[bytes]
    _receipt: Receipt | None

    def __init_subclass__(cls) -> NoReturn:
        raise TypeError("SealedAccepted cannot be subclassed")

    @property
    def items(self) -> list[bytes]:
        """Each item, as the handler gave it."""
        return self._items.copy()

    @property
    def output(self) -> bytes:
        """The items, joined."""
        return b"".join(self._items)

    @property
    def receipt(self) -> Receipt | None:
        """Proof for a third party, if the call asked for it."""
        return self._receipt

    def text(self) -> str:
        """The output as text. If it is not UTF-8, this raises `ValueError`."""
        # The decoders' own errors hold their input.
        with suppress(ValueError):
            return self.output.decode()
        raise ValueError("the output is not UTF-8")

    def json(self) -> Any:
        """The output as ordinary JSON, floats included. Anything else raises `ValueError`."""
        with suppress(ValueError, RecursionError):
            return json.loads(self.text(), parse_constant=_refuse_constant)
        raise ValueError("the output is not JSON")


@dataclass(frozen=True)
class LegacyReply:
    """What came back from the legacy endpoint. Anyone on the path could have written it."""

    unverified_status: int
    unverified_body_bytes: bytes = field(repr=False)

    @cached_property
    def unverified_body(self) -> dict[str, Any]:
        """The body, which is a JSON object."""
        body: dict[str, Any] = json.loads(self.unverified_body_bytes)
        return body


def legacy_reply_from(reply: LegacyFields) -> LegacyReply:
    return LegacyReply(reply.unverified_status, reply.unverified_body)


def _refuse_constant(_name: str) -> NoReturn:
    raise ValueError


def accepted_from(fields: AcceptedFields) -> Accepted:
    return _proof_from(Accepted, fields)


def sealed_accepted_from(reply: SealedFields) -> SealedAccepted:
    accepted = _proof_from(SealedAccepted, reply.accepted)
    accepted._items = reply.items
    accepted._receipt = receipt_from(reply.receipt)
    return accepted


def _proof_from(kind: type[Proof], fields: AcceptedFields) -> Proof:
    proof = object.__new__(kind)
    proof._body = fields.body
    proof._authentication = fields.authentication
    return proof
