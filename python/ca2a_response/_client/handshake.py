"""The handshake alone."""

from typing import NoReturn

from .. import _native
from .._constants import DEFAULT_TIMEOUT
from .._errors import starting_call
from .._http.transport import whole_reply
from .._native import Peer
from .._shapes import CallCompletion, CallStep
from .._trust import Trust, require_trust
from .driver import Driver, Host, finish


class Handshake:
    """One handshake over a transport of your own: GET `path`, then `finish` with the reply.

    The peer expires `max_age` seconds from now.
    """

    __slots__ = ("_call", "_host", "_path", "_read_limit")

    def __init__(self, trust: Trust, max_age: float = DEFAULT_TIMEOUT) -> None:
        with starting_call():
            require_trust(trust)
            self._call, step = _native.Call.handshake(trust._native, max_age)
        assert isinstance(step, CallStep.Http)
        self._path: str = step.request.url
        self._read_limit = step.request.read_limit
        self._host = Host(appraise=trust._verifier)

    @property
    def path(self) -> str:
        """The path and query to append to the agent's base URL."""
        return self._path

    def finish(self, status: int, raw: bytes) -> Peer:
        """Appraise the offer in the reply, once, or raise `NotSent`."""
        try:
            step = self._call.advance(whole_reply(status, raw, self._read_limit))
        finally:
            # Error reporters print the variables of a traceback's frames.
            del raw
        return finish(Driver((self._call, step), self._host).run(CallCompletion.Peer)).peer.handle

    def __reduce__(self) -> NoReturn:
        raise TypeError("a handshake cannot be copied or pickled")
