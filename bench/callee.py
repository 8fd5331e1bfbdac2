"""Our callee and the reference's under one load generator, as contenders for `make bench`.

A call is a handshake and a POST. `callee` is the Python `Callee` under uvicorn, and
`callee-command` is `serve --echo`, where no Python runs. Ours keep their connections and the
reference's keeps none, so `callee-unkept` is the first with a new connection for each request.
"""

import sys
from functools import partial

from delegation import three_hops
from generator import Generator, serve, server, take_async_turns

from ca2a_response import AsyncClient, Identity, Trust
from ca2a_response.callee import Callee, Task

CALLS = 64

REFERENCE = """
import json, sys
from ca2a_runtime.node import PeerNode
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.transport.server import serve
server = serve(PeerNode(LocalPolicy.of({"read"}), trusted_root_issuers={sys.argv[1]}), port=0)
print(json.dumps({"url": f"http://127.0.0.1:{server.server_port}"}), flush=True)
server.serve_forever()
"""


async def accept(task: Task) -> None:
    pass


async def seconds_per_call(url: str, identity: Identity, *, asks_to_close: bool = False) -> float:
    generator = Generator(url, asks_to_close=asks_to_close)
    client = AsyncClient(url, identity, trust=Trust.unattested(), transport=generator)
    # Any outcome but `accepted` raises.
    seconds, _ = await generator.time([client.send_task("read", bytes(256)) for _ in range(CALLS)])
    return seconds / CALLS


def main() -> None:
    root, identity = three_hops("read")
    echo = "serve", "--echo", "--json", "--port=0", "--capability=read", f"--trusted-issuer={root}"
    with (
        server(__file__, "serve", root) as ours,
        server("-m", "ca2a_response", *echo) as command,
        server("-c", REFERENCE, root) as reference,
    ):
        call = partial(seconds_per_call, identity=identity)
        take_async_turns(
            {
                "callee:typical": partial(call, ours),
                "callee-unkept:typical": partial(call, ours, asks_to_close=True),
                "callee-command:typical": partial(call, command),
                "callee-reference:typical": partial(call, reference),
            }
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", root]:
            serve(Callee(accept, trusted_issuers=[root], capabilities=["read"]))
        case _:
            main()
