"""The snapshot file that `serve` follows."""

import os
import threading
import time
from collections.abc import Callable

from .._errors import InvalidInput, InvalidRevocation
from ..callee import ReadableDenial
from ..revocation import MAX_SNAPSHOT_BYTES
from . import files
from .logs import logger

# A file can change again within one tick of its timestamps, so a young one is read each time.
SETTLING_SECONDS = 2


class RevocationsFile:
    _update: Callable[[bytes], None]

    def __init__(self, path: str) -> None:
        if path == "-":
            raise InvalidInput("--revocations needs a file that can be read again", "invalid_input")
        self._path = path
        self._version: object = None
        self._contents: bytes | None = None
        self._flaw: str | None = None
        self._complaint: str | None = None
        self._lock = threading.Lock()

    def follow(self, update: Callable[[bytes], None]) -> None:
        """Pass the file to `update` now, when it must be good, and after each change."""
        self._update = update
        self._read_if_changed()

    def refresh(self) -> None:
        """A file that is missing or damaged may have lost a statement, so it denies every task."""
        with self._lock:
            try:
                self._read_if_changed()
            except InvalidInput as error:
                if self._complaint != str(error):
                    self._complaint = str(error)
                    logger.warning("%s; every task is denied until it is mended", error)
                # Unlike another error, this is not logged again for each task.
                raise ReadableDenial(503, "REVOCATION_STATUS_UNKNOWN", "no snapshot") from None
            self._complaint = None

    def _read_if_changed(self) -> None:
        with files.naming(self._path):
            status = os.stat(self._path)
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if version != self._version:
            is_settled = time.time() - status.st_ctime > SETTLING_SECONDS
            self._take(files.read(self._path, MAX_SNAPSHOT_BYTES))
            self._version = version if is_settled else None
        if self._flaw is not None:
            raise InvalidInput(f"{self._path}: {self._flaw}", "invalid_input")

    def _take(self, contents: bytes) -> None:
        if contents != self._contents:
            try:
                self._update(contents)
                self._flaw = None
            except InvalidRevocation as error:
                self._flaw = str(error)
            self._contents = contents
