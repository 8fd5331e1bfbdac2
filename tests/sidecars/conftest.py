import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / name) for name in ("", "agents", "callee", "peer")]
from deployment import Deployment  # noqa: E402


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Deployment(tmp_path, stack)
