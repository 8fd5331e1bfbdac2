"""The files that the command reads and writes. Each failure is an `InvalidInput` that names one."""

import io
import os
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .._constants import MAX_MESSAGE_BYTES
from .._errors import InvalidInput

T = TypeVar("T")

PIECE_BYTES = 64 * 1024


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}", error.reason) from None
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror or error}", "invalid_input") from None


def read(path: str, limit: int = MAX_MESSAGE_BYTES) -> bytes:
    """`-` is standard input."""
    with naming(path), open(0 if path == "-" else path, "rb") as file:
        contents = io.BytesIO()
        # `read(limit)` would allocate all of that at once.
        while piece := file.read(PIECE_BYTES):
            contents.write(piece)
            if contents.tell() > limit:
                raise InvalidInput(f"the file has more than {limit:,} bytes", "too_large")
        return contents.getvalue()


def load(path: str, parse: Callable[[bytes], T]) -> T:
    contents = read(path)
    with naming(path):
        return parse(contents)


def trusting(ca_file: str) -> ssl.SSLContext:
    # `create_default_context` would take an empty path for the system's roots.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with naming(ca_file):
        context.load_verify_locations(ca_file)
    return context


def create(path: str, text: str, mode: int = 0o666) -> None:
    """Write a new file, whole or not at all. An existing file or link is left as it is."""
    if path == "-":
        raise InvalidInput("- is not standard output here: name a file", "invalid_input")
    with naming(path):
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        except FileExistsError:
            raise InvalidInput(
                "the file exists, and is never overwritten", "invalid_input"
            ) from None
        try:
            with open(descriptor, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(descriptor)
        except BaseException:
            os.unlink(path)
            raise


def presenting(certificate: str, key: str) -> ssl.SSLContext:
    """A server's TLS settings."""

    def refuse_password() -> bytes:
        sentence = f"{key}: the TLS key is encrypted; decrypt it with `openssl pkey`"
        raise InvalidInput(sentence, "invalid_key")

    for path in certificate, key:
        # OpenSSL does not say which file it could not open.
        with naming(path):
            open(path, "rb").close()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, refuse_password)
    except ssl.SSLError as error:
        is_other_key = error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
        flaw = (
            "the key is not the certificate's" if is_other_key else "not a PEM certificate and key"
        )
        raise InvalidInput(f"{certificate} and {key}: {flaw}", "invalid_input") from None
    return context
