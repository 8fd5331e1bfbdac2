"""The sealed profile's vectors. The second implementation makes and confirms each of them."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "peer"))

from . import calls, framing, http_heads, output, receipts, terms, verdicts
from .setup import shared


def sections():
    groups = calls, terms, framing, output, verdicts, receipts
    cases = [case for group in groups for case in group.cases()]
    http_cases = [*http_heads.cases(), *receipts.http_cases()]
    return {**shared(cases + http_cases), "cases": cases, "http_cases": http_cases}
