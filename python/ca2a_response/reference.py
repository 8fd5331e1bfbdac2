"""Run `ca2a-runtime`, the reference implementation, on this package's core.

This module has the surface of `ca2a_runtime.response`, with its signatures and its exceptions.
`install()` puts it under the unmodified reference client and server. The reference is imported
only when one of these names is used.

It is stricter than the reference in five ways:

- A forked child cannot use its parent's pending response.
- The default clock counts the time that the machine slept, and a call fails if any clock runs
  backwards.
- `finish` refuses a status that no caller accepts: anything but 200 and 400 to 599.
- `finish` takes `ca2a_response_stage` out of an `error`, so that passing on another agent's denial
  cannot claim that your own task never ran.
- An exception's cause never quotes the peer. In `verify`, the cause is a `CallError` with the
  `reason`.
"""

import importlib
import inspect
import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

from . import _native
from ._constants import DEFAULT_TIMEOUT, MAX_MESSAGE_BYTES
from ._errors import (
    CallError,
    Denied,
    InvalidInput,
    InvalidJson,
    InvalidReply,
    InvalidRequest,
    NotSent,
)

__all__ = [
    "MAX_BYTES",
    "PROFILE",
    "PendingResponse",
    "ResponseProducer",
    "UnsupportedReference",
    "decode",
    "encode",
    "install",
    "uninstall",
]

PROFILE = _native.PROFILE
MAX_BYTES = MAX_MESSAGE_BYTES

_RESPONSE = "ca2a_runtime.response"
_BORROWED = ("AuthenticatedPeerError", "ResponseAuthenticationFailed", "VerifiedResponse")


class UnsupportedReference(RuntimeError):
    """`ca2a-runtime` is missing, or is not shaped like version 0.4.0. Nothing was changed."""


def __getattr__(name: str) -> Any:
    if name in _BORROWED:
        return _theirs(_RESPONSE, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _theirs(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        sentence = f"found no {module}.{name}; this needs ca2a-runtime 0.4.0"
        raise UnsupportedReference(sentence) from error


def _refuse(cause: Exception | None = None) -> NoReturn:
    sentence = "the exchange could not be authenticated; whether the task ran is unknown"
    raise _theirs(_RESPONSE, "ResponseAuthenticationFailed")(sentence) from cause


def encode(value: Any) -> bytes:
    """Return the canonical JSON of `value`."""
    try:
        return _native.encode_json(value)
    except InvalidJson as error:
        _refuse(error)


def decode(raw: bytes) -> dict[str, Any]:
    """Read a JSON object under the profile's rules."""
    try:
        value = _native.decode_json(raw)
    except (InvalidInput, InvalidJson):
        # Its path quotes the peer, so it is neither the cause nor the context.
        value = None
    if isinstance(value, dict):
        return value
    # Error reporters print the variables of a traceback's frames.
    del raw, value
    _refuse()


class PendingResponse:
    """The caller's half. `peer` is the reference's `VerifiedPeer`, and its assurance is kept."""

    def __init__(
        self,
        peer: Any,
        message: dict[str, Any],
        *,
        timeout: float = DEFAULT_TIMEOUT,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        elapsed = None if clock is time.monotonic else _stopwatch(clock)
        try:
            key = _native.Peer.unattested(peer.public_key)
            if key.public_key != peer.public_key or not isinstance(message, dict):
                _refuse()
            self._pending = (
                _native.PendingResponse(key, message, timeout)
                if elapsed is None
                else _native.pending_with_clock(key, message, timeout, elapsed)
            )
        except (InvalidInput, NotSent) as error:
            if error.reason in ("invalid_input", "clock_fault"):
                raise ValueError(str(error)) from None
            _refuse(error)
        self._assurance = peer.assurance
        self.request_sha256 = self._pending.request_sha256

    @property
    def request_bytes(self) -> bytes:
        """The body to POST."""
        return self._pending.request_bytes

    def verify(self, status: int, raw: bytes) -> Any:
        """Return the reference's `VerifiedResponse`, for an authenticated denial too."""
        try:
            body = self._pending.verify(status, raw).body
        except Denied as denial:
            body = denial.body
        except CallError as error:
            del raw
            _refuse(error)
        verified = _theirs(_RESPONSE, "VerifiedResponse")
        return verified(int(status), body, self.request_sha256, self._assurance)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a pending response cannot be copied or pickled")


def _stopwatch(clock: Callable[[], float]) -> Callable[[], float]:
    """The core's time is never negative, and starts at the first reading."""
    start = clock()
    if not math.isfinite(start):
        raise ValueError("the clock must give a finite time")
    first = [start]
    return lambda: (first.pop() if first else clock()) - start


class ResponseProducer:
    """The callee's half. `private` is an `X25519PrivateKey` of the `cryptography` package."""

    def __init__(self, private: Any, envelope: dict[str, Any]) -> None:
        self._key = _native.ChannelKey.from_bytes(private.private_bytes_raw())
        self._request = encode(envelope)
        self._responder: _native.Responder | None = self._receive()
        self.request_sha256 = self._responder.request_sha256

    @cached_property
    def envelope(self) -> dict[str, Any]:
        """A copy of the envelope, as it was hashed."""
        return decode(self._request)

    def finish(self, status: int, body: dict[str, Any]) -> dict[str, Any]:
        """Return the reply as an object. Like the reference's, it may be called again."""
        responder, self._responder = self._responder or self._receive(), None
        try:
            return decode(_native.answer_verbatim(responder, status, body).bytes)
        except InvalidReply as error:
            _refuse(error)

    def _receive(self) -> _native.Responder:
        try:
            return self._key.receive(self._request)
        except InvalidRequest as error:
            _refuse(error)


# Where the reference's client and server look the profile up.
_SEAMS: dict[tuple[str, str], Any] = {
    ("ca2a_runtime.transport.client", "PendingResponse"): PendingResponse,
    ("ca2a_runtime.transport.server", "decode"): decode,
    (_RESPONSE, "ResponseProducer"): ResponseProducer,
}
_originals: dict[tuple[str, str], Any] = {}


def install() -> None:
    """Make the reference's client and server use this core, or raise `UnsupportedReference`.

    Call it before any call is under way. It replaces `transport.client.PendingResponse`,
    `transport.server.decode` and `response.ResponseProducer`.
    """
    if _originals:
        return
    originals = {seam: _theirs(*seam) for seam in _SEAMS}
    _check_shape(originals)
    _originals.update(originals)
    _assign(_SEAMS)


def uninstall() -> None:
    """Undo `install()`."""
    _assign(_originals)
    _originals.clear()


def _assign(values: dict[tuple[str, str], Any]) -> None:
    for (module, name), value in values.items():
        setattr(importlib.import_module(module), name, value)


def _check_shape(originals: dict[tuple[str, str], Any]) -> None:
    verified = _parameters(_theirs(_RESPONSE, "VerifiedResponse"))
    _theirs(_RESPONSE, "ResponseAuthenticationFailed")
    holds = {
        "PROFILE": _theirs(_RESPONSE, "PROFILE") == PROFILE,
        "MAX_BYTES": _theirs(_RESPONSE, "MAX_BYTES") == MAX_BYTES,
        "VerifiedResponse": verified == ["status", "body", "request_sha256", "peer_assurance"],
    }
    for (module, name), original in originals.items():
        holds[name] = _surface(original) == _surface(_SEAMS[module, name])
    if unknown := [name for name, is_known in holds.items() if not is_known]:
        raise UnsupportedReference(
            f"this ca2a-runtime differs from version 0.4.0 in {', '.join(unknown)}"
        )


def _surface(subject: Any) -> dict[str, list[str]]:
    """The parameters of a function, or of a class and its public methods."""
    methods = inspect.getmembers(subject, inspect.isfunction)
    public = {name: _parameters(method) for name, method in methods if not name.startswith("_")}
    return {"": _parameters(subject), **public}


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters) if callable(function) else []
