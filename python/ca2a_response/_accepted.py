"""The one outcome that is not an exception."""

from typing import Any, Literal, NoReturn, final

from ._errors import Assurance
from ._native import LazyJson
from ._shapes import Shape


@final
class Accepted:
    """The appraised peer says that it accepted this request.

    Holding one is proof that the check ran, so it cannot be made, changed, copied or pickled.
    """

    __module__ = "ca2a_response"
    __slots__ = ("_authentication", "_body")
    _authentication: Shape
    _body: LazyJson

    def __new__(cls) -> "Accepted":
        raise TypeError("only a reply that verifies makes an Accepted")

    def __init_subclass__(cls) -> NoReturn:
        raise TypeError("Accepted cannot be subclassed")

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
        return f"Accepted(assurance={self.assurance!r}, request_sha256={self.request_sha256!r})"


def accepted_from(fields: Shape) -> Accepted:
    accepted = object.__new__(Accepted)
    accepted._body = fields.body
    accepted._authentication = fields.authentication
    return accepted
