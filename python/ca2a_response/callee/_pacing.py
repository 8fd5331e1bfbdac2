"""Starting a burst's large requests one after another.

A server reads a little of each body by turns, so none would end before all had nearly arrived.
Together they would fill the core's budget for unknown senders. Unread, they wait in the kernel.
"""

import asyncio

# A server reads about this much of a body whether or not it is asked to.
READ_AHEAD_BYTES = 64 << 10

_last_in_line: dict[asyncio.AbstractEventLoop, asyncio.Future[None]] = {}


async def wait_to_start(content_length: str | None) -> None:
    """It waits only for turns of the event loop, so a slow sender holds nobody up."""
    if not _is_large(content_length):
        return
    loop = asyncio.get_running_loop()
    ahead = _last_in_line.get(loop)
    own = _last_in_line[loop] = loop.create_future()
    try:
        if ahead is not None:
            await asyncio.wait([ahead])
        await asyncio.sleep(0)
    finally:
        own.set_result(None)
        if _last_in_line.get(loop) is own:
            del _last_in_line[loop]


def _is_large(content_length: str | None) -> bool:
    try:
        return int(content_length or 0) > READ_AHEAD_BYTES
    except ValueError:
        return False
