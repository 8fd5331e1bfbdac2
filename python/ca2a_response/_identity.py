"""Who the caller is."""

from . import _native
from ._chain import Chain, ChainLike, Signer, require_signer
from ._driver import Host, JsonObject, run, task_fields
from ._errors import starting_call
from ._native import Peer
from ._offer import Attester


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
        *,
        record_id: str | None = None,
        parent_record_hash: str | None = None,
        message_fields: JsonObject | None = None,
        attester: Attester | None = None,
    ) -> bytes:
        """Build a task for a `PendingResponse`, with the arguments of `Client.send_task`.

        A callee may take two messages for copies if they have the same peer, capability, record
        ID and parent, and no payload. Make a new handshake to send such a task again.
        """
        with starting_call():
            task = task_fields(
                capability=capability,
                payload=payload,
                record_id=record_id,
                parent_record_hash=parent_record_hash,
                message_fields=message_fields,
                attester=attester,
            )
            started = _native.Call.build_message(self._native, peer, task)
        message: bytes = run(started, Host(sign=self._signer.sign, attest=attester)).bytes
        return message

    def __repr__(self) -> str:
        return f"Identity(subject={self._chain.leaf.subject!r})"
