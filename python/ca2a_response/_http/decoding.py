"""Undoing a reply's content coding, in pieces of bounded size."""

import zlib
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from .._native import content_coding
from .._shapes import CodingName

# The next piece of a body, or None at its end.
ReadPiece: TypeAlias = Callable[[], Awaitable[bytes | None]]

PIECE_BYTES = 64 * 1024

# zlib's `wbits` for each coding that the core may name.
_WINDOW_BITS: dict[CodingName, int] = {"gzip": zlib.MAX_WBITS | 16, "deflate": zlib.MAX_WBITS}


def decoding(header: str | None, read_raw: ReadPiece) -> ReadPiece:
    bits = _WINDOW_BITS.get(content_coding(header or ""))
    if bits is None:
        return read_raw
    decoder = zlib.decompressobj(bits)

    async def read() -> bytes | None:
        raw: bytes | None = decoder.unconsumed_tail
        while not decoder.eof:
            if raw is None:
                raise EOFError
            if piece := decoder.decompress(raw, PIECE_BYTES):
                return piece
            if not decoder.eof:
                raw = await read_raw()
        return None

    return read
