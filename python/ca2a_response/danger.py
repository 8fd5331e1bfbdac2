"""What can defeat the contract. An application has no ordinary use for any of it."""

import copy
from typing import TypeVar

from . import _native
from ._client.asynchronous import AsyncClient
from ._client.blocking import Client
from ._constants import DEFAULT_TIMEOUT
from ._errors import starting_call
from ._native import Peer, PendingResponse
from ._shapes import SealedSecretsFields
from ._types import JsonObject

__all__ = ["pending_from_secrets", "vouch_for_peer", "with_sealed_secrets"]

_Client = TypeVar("_Client", Client, AsyncClient)


def vouch_for_peer(
    key: str,
    measurement: str,
    *,
    challenge: str | None = None,
    max_age: float = DEFAULT_TIMEOUT,
) -> Peer:
    """Return a peer with `hardware` assurance on your word alone. Nothing is checked.

    Building a task for it needs the `challenge` of the handshake that you appraised.
    """
    return _native.vouch_for_peer(key, measurement, challenge, max_age)


def pending_from_secrets(
    peer_key: str,
    message: JsonObject,
    *,
    caller_secret: bytes,
    session: bytes,
    timeout: float = DEFAULT_TIMEOUT,
) -> PendingResponse:
    """Return a pending response made from a test vector's fixed secrets.

    Whoever knows `caller_secret` can forge the reply, so the assurance is always `none`.
    """
    with starting_call():
        return _native.pending_from_secrets(peer_key, message, caller_secret, session, timeout)


def with_sealed_secrets(client: _Client, *, handshake_secret: bytes, key_seed: bytes) -> _Client:
    """Return a copy of `client` whose sealed calls use a test vector's fixed secrets.

    They have 32 and 64 bytes. Whoever knows either can read the request and forge the reply, so
    the assurance is always `none`.
    """
    fixed = copy.copy(client)
    fixed._fixed_secrets = SealedSecretsFields(handshake_secret=handshake_secret, key_seed=key_seed)
    return fixed
