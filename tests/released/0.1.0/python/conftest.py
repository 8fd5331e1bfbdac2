import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from support import PATIENCE, agent, serving

REDIS_SERVER = Path(__file__).resolve().parents[4] / "tools/redis-server"


@pytest.fixture(scope="session")
def url() -> Iterator[str]:
    with serving(agent(legacy=True)) as url:
        yield url


@pytest.fixture
def redis_url() -> Iterator[str]:
    # A socket's path must be short, which pytest's folders are not.
    with TemporaryDirectory() as folder:
        path = Path(folder, "socket")
        options = ["--port", "0", "--unixsocket", str(path), "--save", "", "--dir", folder]
        with subprocess.Popen([REDIS_SERVER, *options], stdout=subprocess.DEVNULL) as server:
            try:
                deadline = time.monotonic() + PATIENCE
                while not listens(path):
                    assert server.poll() is None, "the server exited"
                    assert time.monotonic() < deadline, "the server never listened"
                    time.sleep(0.02)
                yield f"unix://{path}"
            finally:
                server.kill()


def listens(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
