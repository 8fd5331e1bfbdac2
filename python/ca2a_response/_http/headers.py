"""HTTP headers, between the form that ASGI and httpx have and the core's."""

from collections.abc import Iterable
from typing import TypeAlias

from .._shapes import HeaderFields

Headers: TypeAlias = list[tuple[bytes, bytes]]


def header_shapes(headers: Iterable[tuple[bytes, bytes]]) -> list[HeaderFields]:
    return [
        HeaderFields(name=name.lower().decode("latin-1"), value=value.decode("latin-1"))
        for name, value in headers
    ]


def header_pairs(headers: Iterable[HeaderFields]) -> Headers:
    return [(header.name.encode("latin-1"), header.value.encode("latin-1")) for header in headers]
