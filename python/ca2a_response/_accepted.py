"""The one outcome that is not an exception."""

import json
from contextlib import suppress
from typing import Any, Literal, NoReturn, Self, TypeVar, final

from ._errors import Assurance
from ._native import LazyJson
from ._shapes import Shape

Proof = TypeVar("Proof", bound="_Proof")


class _Proof:
    """Holding one is proof that the check ran, so it cannot be made, changed, copied or pickled."""

    __slots__ = ("_authentication", "_body")
    _authentication: Shape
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

    @property
    def assurance(self) -> Assurance:
        """What the appraisal established about the peer's key."""
        assurance: Assurance = self._authentication.assurance
        return assurance

    @property
    def measurement(self) -> str | None:
        """The verified measurement, with `hardware` assurance."""
        measurement: str | None = self._authentication.measurement
        return measurement

    @property
    def peer_key(self) -> str:
        """The key that the reply came from, in hex."""
        key: str = self._authentication.peer_key
        return key

    @property
    def request_sha256(self) -> str:
        """The digest of the request that the reply answers, in hex."""
        digest: str = self._authentication.request_sha256
        return digest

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
    __slots__ = ("_items",)
    _items: list[bytes]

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


def _refuse_constant(_name: str) -> NoReturn:
    raise ValueError


def accepted_from(fields: Shape) -> Accepted:
    return _proof_from(Accepted, fields)


def sealed_accepted_from(completion: Shape) -> SealedAccepted:
    accepted = _proof_from(SealedAccepted, completion.accepted)
    accepted._items = completion.items
    return accepted


def _proof_from(kind: type[Proof], fields: Shape) -> Proof:
    proof = object.__new__(kind)
    proof._body = fields.body
    proof._authentication = fields.authentication
    return proof
