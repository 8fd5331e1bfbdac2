"""Who the caller is."""

from collections.abc import Callable
from typing import Unpack

from .. import _native
from .._chain import Chain, ChainLike, Signer, holding, require_signer
from .._errors import InvalidInput, require, require_known, starting_call
from .._native import Peer
from .._shapes import CallCompletion
from .driver import Driver, Host, finish
from .options import MessageOptions, new_task, set_options


class Identity:
    """A delegation chain, and the key of its leaf's subject.

    A handler gets one with a grant, as `task.identity`. That one's key stays inside the library.
    """

    __slots__ = ("_chain", "_native", "_sign")
    _sign: Callable[[bytes], object] | None

    def __init__(self, chain: ChainLike, signer: Signer) -> None:
        require_signer(signer)
        self._chain = Chain(chain)
        self._sign = signer.sign
        self._native = _native.Identity(self._chain._native, signer)

    @property
    def chain(self) -> Chain:
        """The chain that this identity presents."""
        return self._chain

    def build_message(
        self,
        peer: Peer,
        capability: str,
        payload: bytes | str | None = None,
        **options: Unpack[MessageOptions],
    ) -> bytes:
        """Build a task for a `PendingResponse`, with the arguments of `Client.send_task`.

        A callee may take two messages for copies if they have the same peer, capability, record
        ID and parent, and no payload. Make a new handshake to send such a task again.
        """
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        require_known(options, MessageOptions)
        with starting_call():
            set_options(task, options)
            started = _native.Call.build_message(self._native, peer, task)
        driver = Driver(started, Host(sign=self._sign, attest=options.get("attester")))
        return finish(driver.run(CallCompletion.Message)).message

    def __repr__(self) -> str:
        return f"Identity(subject={self._chain.leaf.subject!r})"


def granted_identity(native: _native.Identity) -> Identity:
    identity = Identity.__new__(Identity)
    identity._chain, identity._native, identity._sign = holding(native.chain), native, None
    return identity


def chosen_identity(identity: Identity | None) -> Identity:
    """The one given in place of a client's own. Falling back to that would make all users one."""
    if identity is None:
        sentence = (
            "the identity is None, as a task's is without a grant; "
            "to call as the client itself, leave it out"
        )
        raise InvalidInput(sentence, "invalid_input")
    require(isinstance(identity, Identity), "the identity", "an Identity", identity)
    return identity
