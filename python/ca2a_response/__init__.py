"""Authenticated replies for cA2A (confidential agent-to-agent) calls.

A caller appraises an agent and sends it a delegated task. This package proves that the reply came
from the appraised key and answers that one request, and says what is known when it does not. The
proof is a MAC that both ends can compute: it convinces the live caller and nobody else.
"""

from . import callee, danger, evidence, reference
from ._accepted import Accepted, SealedAccepted
from ._async_client import AsyncClient
from ._chain import Chain, Credential, Signer
from ._client import Client, LegacyReply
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
from ._identity import Identity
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
from ._stream import AsyncSealedStream, SealedStream
from ._transport import ConnectFailed, HttpReply, HttpRequest, HttpStream
from ._trust import Handshake, Trust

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
    "reference",
]

# Tracebacks and pickles then name the public module, which will not move.
for _name in __all__:
    if isinstance(_exported := globals()[_name], type) and issubclass(_exported, Exception):
        _exported.__module__ = __name__
