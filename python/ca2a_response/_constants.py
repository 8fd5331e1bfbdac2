"""The core's defaults and limits."""

from . import _native

_CONSTANTS = _native.constants()
CALLEE = _native.callee_constants()

DEFAULT_TIMEOUT = _CONSTANTS.default_timeout
MAX_MESSAGE_BYTES: int = _CONSTANTS.max_message_bytes
MAX_REQUEST_BYTES: int = _CONSTANTS.max_request_bytes
IDLE_CONNECTION_LIFETIME = _CONSTANTS.idle_connection_lifetime
MAX_IDLE_CONNECTIONS = _CONSTANTS.max_idle_connections
RECEIPT_WAIT = _CONSTANTS.receipt_wait
