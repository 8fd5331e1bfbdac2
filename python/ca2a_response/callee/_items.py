"""Reading and closing whatever `Sealed` holds, without blocking the event loop."""

import asyncio
import contextvars
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from ._sealed import Item, Sealed

_END = object()


class Items(Protocol):
    async def __anext__(self) -> Any: ...
    async def aclose(self) -> None: ...


def is_whole(sealed: Sealed) -> bool:
    """Whether all of the output has been made."""
    return isinstance(sealed._result, Item) or type(sealed._result) in (list, tuple)


def needs_thread(sealed: Sealed) -> bool:
    return not (is_whole(sealed) or isinstance(sealed._result, AsyncIterable))


def items_of(sealed: Sealed) -> Items:
    result = sealed._result
    if isinstance(result, Item):
        return _AsyncItems(_each([result]))
    if isinstance(result, AsyncIterable):
        return _AsyncItems(result)
    return _BlockingItems(result) if needs_thread(sealed) else _AsyncItems(_each(result))


async def _each(items: Iterable[object]) -> AsyncIterator[object]:
    for item in items:
        yield item


class _AsyncItems:
    def __init__(self, source: AsyncIterable[object]) -> None:
        self._source = source
        self._iterator: AsyncIterator[object] | None = None

    async def __anext__(self) -> object:
        if self._iterator is None:
            self._iterator = aiter(self._source)
        return await anext(self._iterator)

    async def aclose(self) -> None:
        for aclose in _methods("aclose", self._iterator, self._source):
            await aclose()


class _BlockingItems:
    """One thread does all, so thread-local state lasts, and `close` waits for a running `next`."""

    def __init__(self, source: Iterable[object]) -> None:
        self._source = source
        self._iterator: Iterator[object] | None = None
        self._context = contextvars.copy_context()
        self._thread = ThreadPoolExecutor(1, "ca2a-response")

    async def __anext__(self) -> object:
        if (item := await self._in_thread(self._next)) is _END:
            raise StopAsyncIteration
        return item

    async def aclose(self) -> None:
        closing = self._in_thread(self._close)
        self._thread.shutdown(wait=False)
        await asyncio.shield(closing)

    def _in_thread(self, function: Callable[[], object]) -> asyncio.Future[object]:
        return asyncio.wrap_future(self._thread.submit(self._context.run, function))

    def _next(self) -> object:
        try:
            if self._iterator is None:
                self._iterator = iter(self._source)
            return next(self._iterator)
        except StopIteration:
            return _END

    def _close(self) -> None:
        for close in _methods("close", self._iterator, self._source):
            close()


def _methods(name: str, iterator: object, source: object) -> list[Callable[[], Any]]:
    owners = [source] if iterator is source else [iterator, source]
    return [getattr(owner, name) for owner in owners if hasattr(owner, name)]
