"""Run a Swift command with the test peer up: with_peer.py COMMAND..."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from ca2a_response import Chain, SigningKey

REPOSITORY = Path(__file__).resolve().parents[3]
WITH_SWIFT = REPOSITORY / "tools/with-swift"

sys.path.append(str(REPOSITORY / "tests/peer"))
import certificates  # noqa: E402
import wire  # noqa: E402


@contextlib.contextmanager
def peer():
    launch = [sys.executable, REPOSITORY / "tests/peer/launch.py"]
    with subprocess.Popen(launch, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())


@contextlib.contextmanager
def agent(program, scope, holder_seed):
    """Our own callee, and a chain that lets the key `holder_seed` call it."""
    root, holder = SigningKey.generate(), SigningKey.from_bytes(bytes.fromhex(holder_seed))
    chain = Chain.issue(root, holder.public_key, scope)
    given = {"chain": chain.to_json(), "root_key": root.public_key}
    launch = [sys.executable, REPOSITORY / program, root.public_key]
    with subprocess.Popen(launch, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline()) | given
        finally:
            process.kill()


@contextlib.contextmanager
def peer_and_agents():
    with peer() as details:
        seed = details["holder_seed"]
        with (
            agent("tests/callee/sealed_agent.py", ["echo", "stream", "pause"], seed) as sealed,
            agent("bindings/tests/gateway.py", ["agent"], seed) as gateway,
        ):
            yield details | {"sealed_agent": sealed, "gateway": gateway}


def echo(http):
    """Answer with the raw bytes that the path's first segment spells in hex."""
    http.send_and_close(bytes.fromhex(urlsplit(http.path).path.split("/")[1]))


# For each test, the connection that each of its requests came on.
CONNECTIONS = defaultdict(list)


def oversee(http, action, connections):
    """Act on a test's connections, from one that is not among them."""
    still_open = [each.connection for each in connections if not each.rfile.closed]
    if action == "close-all":
        for connection in still_open:
            connection.shutdown(socket.SHUT_RDWR)
    http.send(200, str(len(still_open)).encode())


def keep_open(http):
    """Answer /TEST/ACTION with the numbers of that test's connections, unless ACTION is a fault."""
    _, test, action = http.path.split("/")
    seen = CONNECTIONS[test]
    if action in ("count-open", "close-all"):
        oversee(http, action, set(seen))
        return
    seen.append(http)
    distinct = list(dict.fromkeys(seen))
    reply = http.message(200, " ".join(str(distinct.index(each)) for each in seen).encode())
    match action:
        case "hang-up":
            http.send_and_close(b"")
        case "hang-up-if-kept" if http.is_kept:
            http.send_and_close(b"")
        case "reset":
            http.reset()
        case "large":
            http.send(200, bytes(1 << 20))
        case "stall":
            http.wfile.write(reply[:-1])
        case "close-later":
            http.wfile.write(reply)
            time.sleep(0.1)
            http.send_and_close(b"")
        case "stray-later":
            http.wfile.write(reply)
            time.sleep(0.1)
            http.wfile.write(reply)
        case _:
            http.wfile.write(reply)


def main():
    with peer_and_agents() as details:
        details["echo_url"] = f"http://127.0.0.1:{wire.Listener(echo).server_port}"
        listener = wire.Listener(keep_open)
        listener.keep_alive = True
        details["keep_open_url"] = f"http://127.0.0.1:{listener.server_port}"
        details["other_ca_pem"] = certificates.Holder("Another authority").pem.decode()
        settings = {"TEST_PEER": json.dumps(details), "ONLY_CA_FILE": details["ca_file"]}
        return subprocess.call([WITH_SWIFT, *sys.argv[1:]], env=os.environ | settings)


if __name__ == "__main__":
    sys.exit(main())
