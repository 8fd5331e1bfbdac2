"""`ca2a-response call --sealed`, as a process with a pipe or a terminal."""

import hashlib
import itertools
import json
import os
import pty
import signal
import subprocess
import threading
import tty
from contextlib import suppress

import pytest
from support import COMMAND, sealed_agent
from test_cli import Exit

from ca2a_response.callee import Sealed

HOSTILE = [b"\x1b", b"[2J\xc3", b"\xa9\ta\r\n\xe2\x80", b"\xae\xc2", b"\x9b\xff\xe2"]


@pytest.fixture
def call(tmp_path, peer):
    """Starts the command against an agent that runs `handle`."""

    def call(handle, *options, stdout=subprocess.PIPE):
        handlers.append(handle)
        line = f"call {url} read --key me.key --chain chain.json --pin {key} --sealed --json"
        return subprocess.Popen(
            [COMMAND, *line.split(), *options], cwd=tmp_path, stdout=stdout, stderr=subprocess.PIPE
        )

    (tmp_path / "me.key").write_text(peer.holder_pem)
    (tmp_path / "chain.json").write_text(json.dumps(peer.chain))
    handlers = []
    with sealed_agent(lambda task: handlers.pop()(task), peer.chain[0]["issuer"]) as (url, key):
        yield call


def ending(process):
    out, err = process.communicate()
    return out, json.loads(err.splitlines()[-1])["outcome"], process.returncode


def test_a_pipe_gets_raw_output_as_it_comes(call):
    def items():
        yield b"first"
        assert has_read.wait(120)
        yield from HOSTILE

    has_read = threading.Event()
    process = call(lambda task: Sealed(items()))
    assert os.read(process.stdout.fileno(), 5) == b"first"
    has_read.set()
    assert ending(process) == (b"".join(HOSTILE), "accepted", Exit.OK)


def test_a_terminal_gets_it_escaped(call):
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    process = call(lambda task: Sealed(HOSTILE), stdout=terminal)
    os.close(terminal)
    assert ending(process) == (None, "accepted", Exit.OK)
    shown = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):
        while piece := file.read(1024):
            shown += piece
    assert shown.decode() == "\\u001b[2Jé\ta\\r\n\\u202e\\u009b\\xff\\xe2\n"


def test_output_that_is_not_whole_has_an_exit_code(call):
    def items():
        yield b"some"
        raise RuntimeError

    assert ending(call(lambda task: Sealed(items()))) == (b"some", "denied", Exit.DENIED)


def test_a_closed_pipe_ends_it_cleanly(call):
    with call(lambda task: Sealed(itertools.repeat(bytes(1000)))) as process:
        assert process.stdout.read(1) == b"\0"
        process.stdout.close()
        assert json.loads(process.stderr.read())["reason"] == "cancelled"
    assert process.returncode == Exit.LOST


def test_control_c_is_heard_while_nobody_reads_the_output(call):
    # An ignored SIGINT, as a shell's background job has, would be inherited.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with call(lambda task: Sealed(itertools.repeat(bytes(1 << 20)))) as process:
        assert process.stdout.read(1) == b"\0"
        process.send_signal(signal.SIGINT)
        outcome = json.loads(process.stderr.read())
    assert (outcome["outcome"], outcome["reason"]) == ("lost", "cancelled")
    assert process.returncode == Exit.INTERRUPTED


def test_control_c_while_the_payload_is_read_sends_nothing(call, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.mkfifo(tmp_path / "payload")
    tasks = []
    process = call(tasks.append, "--payload-file", "payload")
    with open(tmp_path / "payload", "wb"):
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert (process.returncode, tasks) == (Exit.INTERRUPTED, [])


def test_a_full_disk_is_not_success(call):
    with open("/dev/full", "wb") as full:
        assert ending(call(lambda task: Sealed("a"), stdout=full)) == (None, "lost", Exit.LOST)


def test_a_large_payload_file(call, tmp_path):
    (tmp_path / "document").write_bytes(document := os.urandom(5_000_000))
    process = call(
        lambda task: Sealed(hashlib.sha256(task.payload).digest()), "--payload-file", "document"
    )
    assert ending(process) == (hashlib.sha256(document).digest(), "accepted", Exit.OK)


@pytest.mark.parametrize(
    ("option", "outcome", "code"),
    [
        ("--message-fields=chain.json", "not_sent", Exit.NOT_SENT),
        ("--idle-timeout=0", "not_sent", Exit.NOT_SENT),
        ("--max-output-bytes=2", "unauthenticated", Exit.UNAUTHENTICATED),
    ],
)
def test_its_options(call, option, outcome, code):
    assert ending(call(lambda task: Sealed("abc"), option)) == (b"", outcome, code)
