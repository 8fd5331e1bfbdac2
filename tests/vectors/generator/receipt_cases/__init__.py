"""Receipts and lineages. The second implementation makes and judges each, and PyJWT agrees."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "peer"))

from . import chain, content, formats, lineages, signed


def sections():
    groups = formats, signed, chain, content, lineages
    return {"cases": [case for group in groups for case in group.cases()]}
