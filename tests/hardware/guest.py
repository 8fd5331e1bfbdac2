"""A stand-in for a confidential VM: a process whose configfs and clock the tests control."""

import os
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer

HERE = Path(__file__).parent


class Kernel(ThreadingUnixStreamServer):
    """Answers kernel.c, in each process that has `environment`.

    As in configfs, a new folder in `tsm_path` has attributes, and reading `outblob` gets evidence
    from `host`. The time of day is `now`. A sleep only adds to that, and is noted in `pauses`.
    """

    daemon_threads = True

    def __init__(self, folder):
        library = folder / "kernel.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "kernel.c"], check=True)
        super().__init__(str(folder / "kernel"), _SystemCall)
        preload = {"LD_PRELOAD": str(library), "STAND_IN_KERNEL": self.server_address}
        self.environment = os.environ | preload
        self.boot(folder / "report")

    def boot(self, tsm_path):
        self.tsm_path, self.host, self.table = tsm_path, None, b""
        self.now, self.pauses = int(time.time()), []
        tsm_path.mkdir()

    def made(self, path):
        entry, host = Path(path), self.host
        if entry.parent != self.tsm_path:
            return

        def answer():
            # The folder may be removed before anything is read.
            with suppress(FileNotFoundError), (entry / "outblob").open("wb") as outblob:
                inblob = (entry / "inblob").read_bytes()
                assert len(inblob) == 64
                outblob.write(host.evidence(inblob))

        is_amd = host.platform == "sev-snp"
        (entry / "provider").write_text("sev_guest\n" if is_amd else "tdx_guest\n")
        if is_amd:
            (entry / "auxblob").write_bytes(self.table)
        os.mkfifo(entry / "outblob")
        threading.Thread(target=answer, daemon=True).start()

    def removing(self, path):
        if Path(path).parent == self.tsm_path:
            for attribute in Path(path).iterdir():
                attribute.unlink()

    def time(self, _):
        return int(self.now * 10**9)

    def sleep(self, seconds):
        self.pauses.append(float(seconds))
        self.now += float(seconds)


class _SystemCall(StreamRequestHandler):
    def handle(self):
        verb, _, argument = self.rfile.readline().decode().rstrip("\n").partition(" ")
        self.wfile.write(struct.pack("q", getattr(self.server, verb)(argument) or 0))


class Guest:
    """Calls the functions of guest_main.py, which runs on `kernel`."""

    def __init__(self, kernel, address):
        self.kernel, self.address = kernel, address

    def call(self, name, *arguments):
        with Client(self.address) as connection:
            connection.send((name, arguments))
            result = connection.recv()
        if isinstance(result, Exception):
            raise result
        return result

    def attester(self, kind, source):
        """`source` has the keywords of its `Endorsements`, or is `None`."""
        index = self.call("make", kind, self.kernel.tsm_path, source)

        def attest(binding):
            return self.call("attest", index, binding)

        attest.in_a_fork = lambda binding: self.call("attest_in_a_fork", index, binding)
        return attest

    def settle(self):
        """Wait for a renewal in the background. Returns what was logged since the last time."""
        return "\n".join(self.call("settle"))


@contextmanager
def running_guest():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, Kernel(Path(folder)) as kernel:
        threading.Thread(target=kernel.serve_forever, args=[0.01], daemon=True).start()
        address = f"{folder}/guest"
        line = [sys.executable, "-P", HERE / "guest_main.py", address]
        with subprocess.Popen(line, env=kernel.environment, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout.readline() == b"ready\n"
                yield Guest(kernel, address)
            finally:
                process.kill()
                kernel.shutdown()
