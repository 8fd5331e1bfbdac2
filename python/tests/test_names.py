"""The package's own lists of names are the core's."""

import json
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from ca2a_response import Accepted, Binding, CallError, Denied
from ca2a_response.callee import Request
from ca2a_response.receipts import Content

NAMES = json.loads((Path(__file__).parents[2] / "tests/conformance/names.json").read_text())

STAGE, _NONE = get_args(get_type_hints(Denied)["stage"])
LITERALS = {
    "assurance": get_type_hints(Accepted.assurance.fget)["return"],
    "execution": get_type_hints(CallError)["execution"],
    "stage": STAGE,
    "role": get_type_hints(Binding)["role"],
    "receipt_content": Content,
    "caller_attestation": get_type_hints(Request)["caller_attestation"],
}


@pytest.mark.parametrize("name", LITERALS)
def test_a_literal_type_has_the_cores_names(name):
    assert sorted(get_args(LITERALS[name])) == sorted(NAMES[name])
