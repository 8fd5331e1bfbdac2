"""The program in a `Guest`. It runs attesters as any user's program would, on request."""

import logging
import multiprocessing
import os
import sys
import threading
import time
from multiprocessing.connection import Listener

from ca2a_response import attesters

made, warnings = [], []


def make(kind, tsm_path, source):
    endorsements = None if source is None else attesters.Endorsements(**source)
    made.append(kind(tsm_path=tsm_path, endorsements=endorsements))
    return len(made) - 1


def attest(index, binding):
    return made[index](binding)


def attest_in_a_fork(index, binding):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(attest, (index, binding))


def settle():
    """Wait for the threads that are not Python's, and hand over the warnings so far."""
    while set(os.listdir("/proc/self/task")) - {str(t.native_id) for t in threading.enumerate()}:
        time.sleep(0.005)
    return [warnings.pop(0) for _ in range(len(warnings))]


def answer(connection):
    with connection:
        name, arguments = connection.recv()
        try:
            connection.send(globals()[name](*arguments))
        except Exception as error:
            connection.send(error)


class Warnings(logging.Handler):
    def emit(self, record):
        warnings.append(f"{record.levelname}: {record.getMessage()}")


if __name__ == "__main__":
    logging.getLogger("ca2a_response.attesters").addHandler(Warnings())
    with Listener(sys.argv[1], backlog=16) as listener:
        print("ready", flush=True)
        while True:
            threading.Thread(target=answer, args=[listener.accept()]).start()
