"""A handler's private output."""

import json
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any, Self, TypeAlias, final

Item: TypeAlias = bytes | bytearray | memoryview | str
Stream: TypeAlias = Iterable[Item] | AsyncIterable[Item]


@final
class Sealed:
    """Return this to give output that only the caller can read, if `task.sealed`.

    `result` is bytes or a str, or a sync or async iterable of them. Each item goes out when it is
    made, and the next is not asked for until the connection has room.

    A sync iterable is read in one thread of its own, so it may block, but it is slower than an
    async one. A stream that raises, or yields anything else, ends in a denial at the stage
    `handler`. When the caller leaves or is denied, an async stream is cancelled where it waits and
    gets `aclose`. A sync one gets `close` once its current item is made.

    An async stream's own task writes its items. If a time limit around a `yield` cancels that task
    in the middle of a write, the caller gets `lost`.
    """

    __slots__ = ("_result",)

    def __init__(self, result: Item | Stream) -> None:
        # Iterating over a mapping would send its keys.
        if isinstance(result, Mapping) or not isinstance(result, Iterable | AsyncIterable):
            expected = "bytes, a str or an iterable of them; for other values there is Sealed.json"
            raise TypeError(f"Sealed takes {expected}")
        self._result = result

    @classmethod
    def json(cls, value: Any) -> Self:
        """One item of ordinary JSON, which may hold any finite float."""
        return cls(json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")))

    def __repr__(self) -> str:
        return "Sealed(...)"
