"""The `ca2a-response` command under test."""

import os
import sys
from pathlib import Path

# Only this one can serve a Python handler.
WHEEL_COMMAND = Path(sys.executable).with_name("ca2a-response")
BINARY = Path(__file__).resolve().parents[1] / "target/debug/ca2a-response"
COMMAND = {"binary": BINARY, "wheel": WHEEL_COMMAND}[os.environ.get("COMMAND", "binary")]
