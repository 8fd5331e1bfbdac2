"""The `ca2a-response` command. It is native, and comes back here only to run a handler."""

import os
import signal
import sys
from typing import TYPE_CHECKING

from ._native import run_command

if TYPE_CHECKING:
    from .callee._serving import Host


def main() -> int:
    # Python's own handler of Ctrl-C could not run until the command returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    hosts: list[Host] = []

    def load(name: str, max_concurrent_tasks: int | None) -> "Host":
        from .callee._serving import Host

        hosts.append(Host(name, max_concurrent_tasks))
        return hosts[-1]

    status = run_command(sys.argv, load)
    if any(host.is_busy for host in hosts):
        # Python would wait for a handler's thread, which nothing can stop.
        os._exit(status)
    return status
