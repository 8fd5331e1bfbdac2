"""The sealed profile's vectors. The second implementation makes and confirms each of them."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "peer"))

from . import calls, framing, http_heads, output, verdicts
from .setup import shared


def sections():
    cases = [case for group in (calls, framing, output, verdicts) for case in group.cases()]
    http_cases = list(http_heads.cases())
    return {**shared(cases + http_cases), "cases": cases, "http_cases": http_cases}
