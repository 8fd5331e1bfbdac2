"""Which of the core's faults an error of the built-in transport is. No text is passed on."""

import errno
import socket
import ssl
import zlib
from collections.abc import Iterator

import httpcore

from .._shapes import FaultName

# OpenSSL's X509_V_ERR codes.
_CERTIFICATE_FAULTS: dict[int, FaultName] = {
    **dict.fromkeys((2, 18, 19, 20, 21), "unknown_authority"),
    **dict.fromkeys((9, 10), "certificate_out_of_date"),
    **dict.fromkeys((62, 64), "wrong_host_name"),
}
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")
_SYSTEM_FAULTS: dict[int | None, FaultName] = {
    errno.ECONNREFUSED: "refused",
    errno.EHOSTUNREACH: "unreachable",
    errno.ENETUNREACH: "unreachable",
    errno.EMFILE: "no_sockets",
    errno.ENFILE: "no_sockets",
}


def classify(error: BaseException, stage: FaultName | None) -> FaultName | None:
    """`stage` is what a failure would be, going only by how far the request got."""
    fault = next(filter(None, map(_fault_of, _origins(error))), stage)
    if stage == "proxy_unreachable" and fault != "no_sockets":
        return "proxy_not_found" if fault == "name_not_found" else stage
    if stage == "proxy_refused" and fault != "proxy_wants_credentials":
        return stage
    # httpcore has the same error for a body that is cut short.
    is_in_body = stage == "other" and fault == "not_http"
    return stage if is_in_body else fault


def _origins(error: BaseException) -> Iterator[BaseException]:
    """The error and all that it wraps. httpcore keeps what it caught as its argument."""
    yield error
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else error.args
    for each in (*inner, error.__cause__):
        if isinstance(each, BaseException):
            yield from _origins(each)


def _fault_of(error: BaseException) -> FaultName | None:
    match error:
        case socket.gaierror():
            return "name_not_found"
        case ssl.SSLCertVerificationError():
            return _CERTIFICATE_FAULTS.get(error.verify_code)
        case ssl.SSLError():
            reason = getattr(error, "reason", None) or ""
            return "not_tls" if reason in _NOT_TLS else "tls_refused" if "ALERT" in reason else None
        case OSError():
            return _SYSTEM_FAULTS.get(error.errno)
        # It wraps the parser's error. For a peer that only hung up, it has a sentence instead.
        case httpcore.RemoteProtocolError(args=[Exception()]):
            return "not_http"
        # httpcore gives the proxy's status nowhere else.
        case httpcore.ProxyError() if str(error).startswith("407 "):
            return "proxy_wants_credentials"
        case zlib.error():
            return "undecodable"
    return None
