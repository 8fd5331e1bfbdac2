"""One sealed HTTP request's run through an ASGI app."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from .._shapes import DeliveryAnswer, HeaderFields, InnerResponseFields
from ._connection import Event, Receive, Send
from ._functions import FAILED, Report, handled
from ._run import Run
from ._turns import Turn

App: TypeAlias = Callable[[Event, Receive, Send], Awaitable[None]]


class AppRun(Run):
    """The app is never cancelled. It is told when the caller leaves, as by any server.

    Its tasks never write for themselves, because an app may cancel one in the middle of a `send`.
    """

    def __init__(self, app: App, scope: Event, body: bytes, turn: Turn, report: Report) -> None:
        self._app = app
        self._scope = scope
        self._unread = [body]
        self._status: int | None = None
        self._held: list[DeliveryAnswer] = []
        self._shows_its_end = False
        self._has_whole_response = False
        self._has_refused_output = False
        self._wants_more = asyncio.Event()
        self._is_over = asyncio.Event()
        super().__init__(turn, report)

    async def next_answer(self) -> DeliveryAnswer:
        if self._answers.empty():
            self._wants_more.set()
        return await super().next_answer()

    def stop(self) -> None:
        self._wants_more.set()
        self._is_over.set()
        super().stop()

    async def _work(self) -> DeliveryAnswer:
        try:
            await self._app(self._scope, self._receive, self._send)
        except Exception:
            if self._has_refused_output:
                return FAILED
            raise
        if self._has_whole_response:
            self._release()
            return handled(None)
        if self._is_stopped:
            return FAILED
        raise RuntimeError("the app returned before its response was whole")

    async def _receive(self) -> Event:
        if self._unread:
            return {"type": "http.request", "body": self._unread.pop(), "more_body": False}
        await self._is_over.wait()
        return {"type": "http.disconnect"}

    async def _send(self, event: Event) -> None:
        has_begun = self._status is not None
        if event["type"] == "http.response.start" and not has_begun:
            self._begin(event)
        elif event["type"] == "http.response.body" and has_begun and not self._has_whole_response:
            await self._write(event.get("body", b""), event.get("more_body", False))
        else:
            raise RuntimeError("the app sent an ASGI message that is unknown or out of order")

    def _begin(self, event: Event) -> None:
        self._status = event["status"]
        headers = [
            HeaderFields(name=name.decode("latin-1"), value=value.decode("latin-1"))
            for name, value in event.get("headers", ())
        ]
        self._shows_its_end = (
            self._scope["method"] == "HEAD"
            or self._status in (204, 304)
            or any(header.name.lower() == "content-length" for header in headers)
        )
        response = InnerResponseFields(status=event["status"], headers=headers)
        self._held.append(DeliveryAnswer.Response(response=response))
        # Starlette and its like answer an exception with a 500, which may hold a traceback, and
        # then raise it again. So a 500 in one piece goes out only if the app returns.
        if self._status != 500:
            self._release()

    async def _write(self, piece: bytes | bytearray | memoryview, has_more: bool) -> None:
        if has_more and self._is_stopped:
            self._has_refused_output = True
            raise BrokenPipeError("the caller has left")
        is_head_held = bool(self._held)
        if piece and self._scope["method"] != "HEAD":
            # The app may use its buffer again once the last `send` has returned.
            own = bytes(piece) if isinstance(piece, bytearray | memoryview) else piece
            self._held.append(DeliveryAnswer.Item(bytes=own))
        if has_more:
            if self._held:
                self._release()
                self._wants_more.clear()
                await self._wants_more.wait()
            return
        self._has_whole_response = True
        self._is_over.set()
        if is_head_held:
            return
        self._release()
        # Middleware may end a body that broke off as if it were whole, and raise at any time
        # afterwards. So unless the core can check its length, the verdict waits for the app.
        if self._shows_its_end:
            self._answers.put_nowait(handled(None))

    def _release(self) -> None:
        for answer in self._held:
            self._answers.put_nowait(answer)
        self._held.clear()
