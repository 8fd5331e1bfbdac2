"""The records inside the chunks, and the JSON inside the records."""

import json

from ca2a_runtime.response import ResponseAuthenticationFailed
from ca2a_runtime.response import encode as canonical

from .errors import Refused, require

HEAD, PROOF, DATA, HTTP, VERDICT = range(1, 6)
NULL = type(None)
KIB, MIB = 1 << 10, 1 << 20
LIMITS = {HEAD: 256 * KIB, PROOF: 64, DATA: 64 * MIB, HTTP: 256 * KIB, VERDICT: MIB}
HEAD_MEMBERS = {
    "callee": [str],
    "signer": [str],
    "session": [str],
    "challenge": [str],
    "delegation_chain": [list],
    "requested_capability": [str],
    "record_id": [str],
    "parent_record_hash": [str, NULL],
    "caller_offer": [dict, NULL],
    "grant": [dict, NULL],
    "parent_request_sha256": [str, NULL],
    "receipt": [dict, NULL],
}
HTTP_MEMBERS = {"method": [str], "target": [str], "headers": [list]}
RESPONSE_MEMBERS = {"status": [int], "headers": [list]}


def prefix(kind, length):
    return bytes([kind]) + length.to_bytes(4)


def record(kind, content):
    """`content` is bytes, or a value to write as canonical JSON."""
    content = content if isinstance(content, bytes) else canonical(content)
    return prefix(kind, len(content)) + content


def parse(content, members):
    """A canonical JSON object with exactly `members`, which maps each name to its types."""
    try:
        value = json.loads(content.decode())
        require(canonical(value) == content, "invalid_json")
    except (ValueError, ResponseAuthenticationFailed):
        raise Refused("invalid_json") from None
    require(isinstance(value, dict) and value.keys() == members.keys(), "malformed_reply")
    require(all(type(value[name]) in types for name, types in members.items()), "malformed_reply")
    return value


class Reader:
    """Reads records from an iterator of plaintexts, wherever those happen to end."""

    def __init__(self, plaintexts):
        self.plaintexts, self.buffer = plaintexts, bytearray()

    def next_prefix(self):
        """The next record's type and length, or None at the end."""
        while not (rest := self.buffer.lstrip(b"\0")):
            self.buffer = bytearray(next(self.plaintexts, b""))
            if not self.buffer:
                return None
        self.buffer = rest
        return self.take(1)[0], int.from_bytes(self.take(4))

    def take(self, size):
        while len(self.buffer) < size:
            plaintext = next(self.plaintexts, None)
            require(plaintext, "malformed_reply")
            self.buffer += plaintext
        taken = bytes(self.buffer[:size])
        del self.buffer[:size]
        return taken
