"""Running the handler of `ca2a-response serve MODULE:FUNCTION`, whose server is native."""

import asyncio
import io
import logging
import os
import pkgutil
import sys
import threading
import traceback

from .._errors import require
from .._native import Link, log_to_command
from .._shapes import AdmittedTaskFields, DeliveryAnswer
from ._functions import FAILED, Report
from ._handler_run import HandlerRun, Handling
from ._observers import Observers
from ._task import Handler
from ._turns import Turn


class Host:
    """An event loop on a thread of its own. The server calls these methods from another one."""

    def __init__(self, name: str, max_concurrent_tasks: int | None) -> None:
        _share_the_commands_output()
        self._handling = Handling.of(_imported(name), max_concurrent_tasks)
        self.threads = self._handling.threads if self._handling.turn_is_thread else None
        self._report = Observers(None, None, None).failed
        self._tasks: dict[int, _Served] = {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    def start(self, number: int, task: AdmittedTaskFields, link: Link) -> None:
        def end() -> None:
            del self._tasks[number]
            link.end()

        turn = Turn(link.end_turn, end)
        served = _Served(
            HandlerRun(self._handling, task, turn, self._report), turn, link, self._report
        )
        self._tasks[number] = served
        self._loop.call_soon_threadsafe(served.start)

    def resume(self, number: int) -> None:
        if (served := self._tasks.get(number)) is not None:
            self._loop.call_soon_threadsafe(served.has_room.set)

    def stop(self, number: int) -> None:
        if (served := self._tasks.get(number)) is not None:
            self._loop.call_soon_threadsafe(served.stop)


class _Served:
    def __init__(self, run: HandlerRun, turn: Turn, link: Link, report: Report) -> None:
        self._run = run
        self._turn = turn
        self._link = link
        self._report = report
        self.has_room = asyncio.Event()

    def start(self) -> None:
        self._run.start(self._send_item)
        self._ending = asyncio.create_task(self._send_last_answer())

    def stop(self) -> None:
        self._run.stop()
        self.has_room.set()

    async def _send_item(self, item: DeliveryAnswer) -> bool:
        if not self._link.send(item):
            await self.has_room.wait()
            self.has_room.clear()
        return True

    async def _send_last_answer(self) -> None:
        try:
            self._link.send(await self._run.next_answer())
        except Exception as error:
            self._report("Handle", error)
            self._link.send(FAILED)
        finally:
            self._run.stop()
            self._turn.end()


class _CommandLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record).rstrip().encode(errors="backslashreplace").decode()
        log_to_command(record.levelno >= logging.ERROR, text)


def _share_the_commands_output() -> None:
    logger = logging.getLogger("ca2a_response")
    logger.handlers = [_CommandLog(logging.WARNING)]
    # A handler's module may set up the root logger, which would write each line again.
    logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A signal ends the process with no last flush.
        sys.stdout.reconfigure(line_buffering=True)


def _imported(name: str) -> Handler:
    sys.path.insert(0, os.getcwd())
    try:
        handler: Handler = pkgutil.resolve_name(name)
    except Exception as error:
        if not isinstance(error, ImportError | AttributeError | ValueError):
            traceback.print_exc()
        raise
    require(callable(handler), "the handler", "a function", handler)
    return handler
