"""Who answered which request."""

from ._shapes import AuthenticationFields
from ._types import Assurance


class Authenticated:
    """What an acceptance and a denial both have. It is the caller's own finding."""

    __slots__ = ()
    _authentication: AuthenticationFields

    @property
    def assurance(self) -> Assurance:
        """What the appraisal established about the peer's key."""
        return self._authentication.assurance

    @property
    def measurement(self) -> str | None:
        """The verified measurement, with `hardware` assurance."""
        return self._authentication.measurement

    @property
    def peer_key(self) -> str:
        """The key that the reply came from, in hex."""
        return self._authentication.peer_key

    @property
    def request_sha256(self) -> str:
        """The digest of the request that the reply answers, in hex."""
        return self._authentication.request_sha256
