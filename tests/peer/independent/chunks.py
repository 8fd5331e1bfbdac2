"""The chunks that carry a request or a reply."""

from cryptography.exceptions import InvalidTag
from pyhpke import OpenError

from .errors import Cut, Refused, require

CONTENT_TYPE = "application/vnd.ca2a-response.sealed"
MAX_PLAINTEXT, TAG_BYTES, PADDING_UNIT = 16_384, 16, 256
FINAL = b"final"
VARINT_WIDTHS = (1, 2, 4, 8)


def varint(value, width=None):
    width = width or next(w for w in VARINT_WIDTHS if value < 1 << (8 * w - 2))
    return (VARINT_WIDTHS.index(width) << (8 * width - 2) | value).to_bytes(width)


def split(plaintext, size=MAX_PLAINTEXT):
    return [plaintext[at : at + size] for at in range(0, len(plaintext), size)]


def padded(plaintext):
    return plaintext + bytes(-len(plaintext) % PADDING_UNIT)


def seal(cipher, plaintext, width=None, aad=b""):
    ciphertext = cipher.seal(plaintext, aad)
    return varint(len(ciphertext), width) + ciphertext


def seal_final(cipher, width=None, aad=FINAL, plaintext=b""):
    return varint(0, width) + cipher.seal(plaintext, aad)


def seal_all(cipher, plaintexts, width=None):
    """A chunk for each plaintext, then the final one."""
    return [*(seal(cipher, text, width) for text in plaintexts), seal_final(cipher, width)]


def read_exactly(body, size):
    # `http.client` waits for more input even when asked for none.
    data = body.read(size) if size else b""
    if len(data) < size:
        raise Cut
    return data


def read_varint(body):
    (first,) = read_exactly(body, 1)
    rest = read_exactly(body, VARINT_WIDTHS[first >> 6] - 1)
    return int.from_bytes(bytes([first & 0x3F]) + rest)


def open_all(cipher, body):
    """Yield each chunk's plaintext, and end once the final chunk has opened."""
    while length := read_varint(body):
        require(TAG_BYTES < length <= MAX_PLAINTEXT + TAG_BYTES, "malformed_reply")
        yield open_one(cipher, read_exactly(body, length), b"")
    open_one(cipher, read_exactly(body, TAG_BYTES), FINAL)


def open_one(cipher, ciphertext, aad):
    try:
        return cipher.open(ciphertext, aad)
    except (InvalidTag, OpenError):
        raise Refused("bad_mac") from None
