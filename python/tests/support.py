"""Paths and small helpers that the tests share."""

import json
import sys
import threading
import traceback
from contextlib import contextmanager
from pathlib import Path

import pytest

from ca2a_response import CallError

REPOSITORY = Path(__file__).resolve().parents[2]
TESTS = str(Path(__file__).parent)
COMMAND = Path(sys.executable).with_name("ca2a-response")
CANARY = "canary-7f3a"


def public_data():
    folder = REPOSITORY.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the public test files are absent")
    return folder


def vectors(name):
    return json.loads((REPOSITORY / f"tests/vectors/{name}.json").read_text())["cases"]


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
