"""The agent that floods.py floods, at default settings. node/flooded.js is its twin."""

import itertools
import os
import sys
import time
from collections.abc import Iterator

from generator import serve

from ca2a_response import Binding, Evidence
from ca2a_response.callee import Callee, Sealed, Task

_reports = itertools.count()


def handle(task: Task) -> Sealed | None:
    return Sealed(_ticks()) if task.capability == "stream" else None


def attest(binding: Binding) -> Evidence:
    """The reports take the seconds in REPORT_SECONDS by turns."""
    times = os.environ["REPORT_SECONDS"].split()
    time.sleep(float(times[next(_reports) % len(times)]))
    return Evidence.software_only()


def _ticks() -> Iterator[bytes]:
    while True:
        yield b"tick"
        time.sleep(1)


if __name__ == "__main__":
    serve(Callee(handle, trusted_issuers=sys.argv[1:], capabilities=["work"], attester=attest))
