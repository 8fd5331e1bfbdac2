"""Authenticated replies for cA2A (confidential agent-to-agent) calls.

A caller appraises an agent and sends it a delegated task. This package proves that the reply came
from the appraised key and answers that one request, and says what is known when it does not. The
proof is a MAC that both ends can compute: it convinces the live caller and nobody else. For a third
party, a sealed call can ask for a receipt.

Inputs of 16 KiB and more are checked and hashed without the GIL.
"""

from . import callee, danger, evidence, receipts, reference
from ._chain import Chain, Credential, Signer
from ._client.accepted import Accepted, LegacyReply, SealedAccepted
from ._client.asynchronous import AsyncClient
from ._client.blocking import Client
from ._client.handshake import Handshake
from ._client.identity import Identity
from ._client.stream import AsyncSealedStream, SealedStream
from ._constants import MAX_MESSAGE_BYTES
from ._errors import (
    CallError,
    Denied,
    InvalidEvidence,
    InvalidInput,
    InvalidJson,
    InvalidReply,
    InvalidRequest,
    LostReply,
    NotSent,
    UnauthenticatedReply,
)
from ._http.transport import ConnectFailed, HttpReply, HttpRequest, HttpStream
from ._native import (
    VERSION,
    ChannelKey,
    Peer,
    PendingResponse,
    Reply,
    Responder,
    SigningKey,
    canonicalize,
)
from ._offer import Binding, Evidence, Offer
from ._trust import Trust

__version__ = VERSION

__all__ = [
    "MAX_MESSAGE_BYTES",
    "Accepted",
    "AsyncClient",
    "AsyncSealedStream",
    "Binding",
    "CallError",
    "Chain",
    "ChannelKey",
    "Client",
    "ConnectFailed",
    "Credential",
    "Denied",
    "Evidence",
    "Handshake",
    "HttpReply",
    "HttpRequest",
    "HttpStream",
    "Identity",
    "InvalidEvidence",
    "InvalidInput",
    "InvalidJson",
    "InvalidReply",
    "InvalidRequest",
    "LegacyReply",
    "LostReply",
    "NotSent",
    "Offer",
    "Peer",
    "PendingResponse",
    "Reply",
    "Responder",
    "SealedAccepted",
    "SealedStream",
    "Signer",
    "SigningKey",
    "Trust",
    "UnauthenticatedReply",
    "callee",
    "canonicalize",
    "danger",
    "evidence",
    "receipts",
    "reference",
]

# Tracebacks and pickles then name the public module, which will not move.
for _name in __all__:
    if isinstance(_exported := globals()[_name], type) and issubclass(_exported, Exception):
        _exported.__module__ = __name__
