"""Who the caller is."""

from typing import Unpack

from .. import _native
from .._chain import Chain, ChainLike, Signer, require_signer
from .._errors import require_known, starting_call
from .._native import Peer
from .._shapes import CallCompletion
from .driver import Driver, Host, finish
from .options import MessageOptions, new_task, set_options


class Identity:
    """A delegation chain, and the key of its leaf's subject."""

    __slots__ = ("_chain", "_native", "_signer")

    def __init__(self, chain: ChainLike, signer: Signer) -> None:
        require_signer(signer)
        self._chain = Chain(chain)
        self._signer = signer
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
        driver = Driver(started, Host(sign=self._signer.sign, attest=options.get("attester")))
        return finish(driver.run(CallCompletion.Message)).message

    def __repr__(self) -> str:
        return f"Identity(subject={self._chain.leaf.subject!r})"
