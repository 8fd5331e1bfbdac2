"""A long stream from our callee, and the same over plain HTTP, as contenders for `make bench`.

Each figure is the seconds for one item. Both servers send the items of one async generator, which
never waits, so that it hides none of their work. This file is also the program of both servers.
"""

import sys
from collections.abc import AsyncIterator
from functools import partial

from delegation import three_hops
from generator import Generator, serve, server, take_async_turns
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

from ca2a_response import AsyncClient, HttpRequest, Identity, Trust
from ca2a_response.callee import Callee, Sealed, Task

STREAMS = {"64KiB": [bytes(range(256)) * 256] * 512, "tokens": [b" word"] * 4096}


async def items(work: bytes | None) -> AsyncIterator[bytes]:
    assert work is not None
    for item in STREAMS[work.decode()]:
        yield item


async def handle(task: Task) -> Sealed:
    return Sealed(items(task.payload))


async def respond(request: Request) -> StreamingResponse:
    return StreamingResponse(items(await request.body()))


async def sealed(url: str, identity: Identity, work: str) -> float:
    generator = Generator(url)
    client = AsyncClient(url, identity, trust=Trust.unattested(), transport=generator)
    await generator.time([client.connect()])
    seconds, [reply] = await generator.time([client.send_sealed_task("read", work)])
    assert list(reply.items) == STREAMS[work]
    return seconds / len(STREAMS[work])


async def plain(url: str, work: str) -> float:
    generator, request = Generator(url), HttpRequest("POST", f"{url}/", {}, work.encode())
    seconds, [reply] = await generator.time([generator(request)])
    assert reply.body == b"".join(STREAMS[work])
    return seconds / len(STREAMS[work])


def main() -> None:
    root, identity = three_hops("read")
    with server(__file__, "sealed", root) as ours, server(__file__, "plain") as theirs:
        take_async_turns(
            {f"stream:{work}": partial(sealed, ours, identity, work) for work in STREAMS}
            | {f"stream-plain:{work}": partial(plain, theirs, work) for work in STREAMS}
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sealed", root]:
            serve(Callee(handle, trusted_issuers=[root], capabilities=["read"], sealed="require"))
        case ["plain"]:
            serve(Starlette(routes=[Route("/", respond, methods=["POST"])]))
        case _:
            main()
