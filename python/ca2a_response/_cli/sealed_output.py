"""Writing a sealed call's output to standard output as it comes."""

import codecs
import os
import sys
from collections.abc import Iterable

from .output import escaped


def write_items(items: Iterable[bytes]) -> None:
    """Raw to a pipe or a file, and escaped to a terminal. A failed write is an `OSError`."""
    if sys.stdout.isatty():
        _write_escaped(items)
    else:
        for item in items:
            _write(item)


def _write_escaped(items: Iterable[bytes]) -> None:
    # A character may be split between items.
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    is_mid_line = False
    try:
        for item in items:
            if text := decoder.decode(item):
                _write_text(text)
                is_mid_line = not text.endswith("\n")
    finally:
        # The outcome follows on the same terminal.
        if (rest := decoder.decode(b"", final=True)) or is_mid_line:
            _write_text(rest + "\n")


def _write_text(text: str) -> None:
    _write(escaped(text, keep="\n\t").encode(sys.stdout.encoding, "backslashreplace"))


def _write(data: bytes) -> None:
    # Unbuffered, so that nothing is left to fail again at exit.
    unwritten = memoryview(data)
    while unwritten:
        unwritten = unwritten[os.write(sys.stdout.fileno(), unwritten) :]
