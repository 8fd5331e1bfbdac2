"""A snapshot of revocations in a file, which is only ever replaced whole."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .._errors import InvalidInput, InvalidRevocation
from ..revocation import MAX_SNAPSHOT_BYTES, Snapshot, Statement
from . import files

LOCK_WAIT = 30
LOCK_POLL = 0.05


def load(path: str) -> Snapshot:
    try:
        return Snapshot.from_json(files.read(path, MAX_SNAPSHOT_BYTES))
    except InvalidRevocation as error:
        raise InvalidRevocation(f"{path}: {error}", error.code) from None


def extend(path: str, statements: Sequence[Statement], *, may_be_new: bool) -> dict[str, object]:
    """Add to the file or make it, date it now, and say what it holds."""
    if path == "-":
        raise InvalidInput("the snapshot must be a file, not standard input", "invalid_input")
    with _replacing(path) as file:
        is_new = not os.path.exists(path)
        if is_new and not may_be_new:
            # An empty list in place of a lost one would let every revoked caller back in.
            sentence = f"{path}: no such file; restore it, or start an empty list with --create"
            raise InvalidInput(sentence, "invalid_input")
        held = Snapshot() if is_new else load(path)
        added = Snapshot(statements)
        # Not the later of the two times, so that this also mends one that lies in the future.
        document = json.loads(held.merge(added).to_json()) | {"as_of": added.as_of}
        contents = (json.dumps(document, indent=2) + "\n").encode()
        with files.naming(path):
            if len(contents) > MAX_SNAPSHOT_BYTES:
                raise InvalidInput(
                    f"it would have more than {MAX_SNAPSHOT_BYTES:,} bytes", "too_large"
                )
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
    return {"as_of": added.as_of, "statements": len(document["revocations"]), "new_file": is_new}


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """Yield a file that then takes the place of `path`, or of what that links to.

    While it exists other writers wait, so that none overwrites a statement that it has not read.
    """
    target = Path(os.path.realpath(path))
    lock = Path(f"{target}.lock")
    file = _acquire(lock)
    try:
        with file:
            yield file
        with files.naming(path):
            if target.exists():
                _copy_access(target, lock)
            lock.replace(target)
    except BaseException:
        lock.unlink()
        raise


def _acquire(lock: Path) -> BinaryIO:
    deadline = time.monotonic() + LOCK_WAIT
    with files.naming(str(lock)):
        while time.monotonic() < deadline:
            with suppress(FileExistsError):
                return lock.open("xb")
            time.sleep(LOCK_POLL)
        sentence = "another command is changing the snapshot; if none is, delete this file"
        raise InvalidInput(sentence, "timeout")


def _copy_access(old: Path, new: Path) -> None:
    """An agent that could read the old file must be able to read the new one."""
    shutil.copymode(old, new)
    if hasattr(os, "chown"):
        owner = old.stat()
        # Anyone may set a group of their own, and only root may set the user.
        with suppress(PermissionError):
            os.chown(new, -1, owner.st_gid)
            os.chown(new, owner.st_uid, -1)
