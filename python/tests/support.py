"""Paths and small helpers that the tests share."""

import json
import re
import socket
import socketserver
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn
from ca2a_runtime.node import PeerNode
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.transport.server import serve

from ca2a_response import CallError
from ca2a_response.callee import Callee

REPOSITORY = Path(__file__).resolve().parents[2]
TESTS = str(Path(__file__).parent)
CANARY = "canary-7f3a"
# Runs a program whose every write to a file fails, as on a full disk.
WITH_NO_ROOM = ("bash", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "bash")

sys.path.append(str(REPOSITORY / "tests"))
from command import COMMAND  # noqa: E402


def public_data():
    folder = REPOSITORY.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the test data in ../shared/data")
    return folder


def vectors(name):
    return json.loads((REPOSITORY / f"tests/vectors/{name}.json").read_text())["cases"]


def code_blocks(page, language):
    text = (REPOSITORY / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_command(*arguments, under=()):
    """Runs `ca2a-response` to its end. Returns its `status`, and what it wrote: `out` and `err`."""
    line = [*under, COMMAND, *map(str, arguments)]
    result = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    out, err = (text.decode(errors="surrogateescape") for text in (result.stdout, result.stderr))
    return SimpleNamespace(status=result.returncode, out=out, err=err)


def outcome_of(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except CallError as error:
        return error


@contextmanager
def refused(kind, reason, match=None):
    with pytest.raises(kind, match=match) as caught:
        yield caught
    assert caught.value.reason == reason, caught.value


def everything_visible(result):
    """A value or an error in every way that an application or an error reporter prints it."""
    fields = {name: getattr(result, name) for name in dir(result) if not name.startswith("_")}
    texts = [str(result), repr(result), repr(fields)]
    if isinstance(result, BaseException):
        frames = traceback.walk_tb(result.__traceback__)
        ours = [frame for frame, _ in frames if not frame.f_code.co_filename.startswith(TESTS)]
        texts += [repr(frame.f_locals) for frame in ours]
        texts += traceback.format_exception(result)
        linked = (result.__cause__, result.__context__)
        texts += [everything_visible(error) for error in linked if error is not None]
    return "\n".join(texts)


@contextmanager
def serving(server):
    """Run a `socketserver` server, and yield its URL."""
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


@contextmanager
def reference_agent(root_key, **options):
    """A reference server in this process that allows `read`. Yields its URL and its node."""
    node = PeerNode(LocalPolicy.of({"read"}), trusted_root_issuers={root_key}, **options)
    with serving(serve(node, port=0)) as url:
        yield url, node


@contextmanager
def sealed_agent(handler, root_key, **settings):
    """Our own callee in this process, which allows `read`. Yields its URL and its key."""
    app = Callee(handler, trusted_issuers=[root_key], capabilities=["read"], **settings)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}", app.public_key
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def raw_server(handle):
    """Give each connection to `handle(socket, finished)`. `finished` is set when the test ends."""
    finished = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self.request, finished)

    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)) as url:
        try:
            yield url
        finally:
            finished.set()
