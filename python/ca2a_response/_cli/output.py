"""What the command prints, and its exit codes."""

import json
import os
import sys
from collections.abc import Mapping
from typing import TextIO

from .._client.accepted import Accepted
from .._errors import CallError

FAILED = 1
OUTCOME_CODES = {"accepted": 0, "denied": 3, "unauthenticated": 4, "lost": 5, "not_sent": 6}
INTERRUPTED = 130

ONE_LINE = 80

# An outcome has some of these, and they print in this order.
FIELDS = (
    "outcome",
    "execution",
    "reason",
    "unverified_status",
    "status",
    "code",
    "message",
    "stage",
    "assurance",
    "measurement",
    "peer_key",
    "request_sha256",
    "body",
)


def describe(outcome: Accepted | CallError) -> dict[str, object]:
    fields = {name: getattr(outcome, name) for name in FIELDS if hasattr(outcome, name)}
    return fields | {"error": str(outcome)} if "reason" in fields else fields


def report(fields: Mapping[str, object], as_json: bool, file: TextIO | None = None) -> None:
    """Print `fields` as one line of JSON, or as a table of those that have a value."""
    if as_json:
        return show(json.dumps(fields), file)
    present = {name: value for name, value in fields.items() if value is not None}
    width = max(map(len, present)) + 2
    rows = (
        f"{name + ':':<{width}}" + f"\n{'':<{width}}".join(_lines(value))
        for name, value in present.items()
    )
    return show("\n".join(rows), file)


def report_failure(error: Exception, as_json: bool, **codes: str) -> None:
    if as_json:
        show(json.dumps({"error": str(error), **codes}))
    else:
        print(f"ca2a-response: {escaped(str(error))}", file=sys.stderr)


def warn(sentence: str) -> None:
    show(f"ca2a-response: warning: {escaped(sentence)}", sys.stderr)


def show(text: str, file: TextIO | None = None) -> None:
    file = file or sys.stdout
    if file is None:  # It was closed before we started.
        return
    try:
        # Where output is unbuffered, `print` would write the line and its end separately.
        file.write(f"{text}\n")
        file.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. The exit code still tells the outcome.
        os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())


def _lines(value: object) -> list[str]:
    if isinstance(value, str):
        return [escaped(value)]
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > ONE_LINE:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    return [escaped(line) for line in text.split("\n")]


def escaped(text: str, keep: str = "") -> str:
    """Nothing but `keep` may start a line, move the cursor or reverse the text."""
    return "".join(c if c.isprintable() or c in keep else json.dumps(c)[1:-1] for c in text)
