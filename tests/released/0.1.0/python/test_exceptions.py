"""Making, catching and pickling each exception, as test doubles and process pools do."""

import pickle
from typing import Any

import pytest

from ca2a_response import (
    CallError,
    ConnectFailed,
    Denied,
    InvalidEvidence,
    InvalidJson,
    InvalidReply,
    InvalidRequest,
    LostReply,
    NotSent,
    UnauthenticatedReply,
)
from ca2a_response.callee import InvalidConfiguration, ReadableDenial
from ca2a_response.reference import UnsupportedReference

DENIAL: dict[str, Any] = {
    "execution": "not_started",
    "status": 403,
    "code": "NO",
    "message": "no",
    "stage": "admission",
    "body_bytes": b'{"error":{"detail":1}}',
    "assurance": "hardware",
    "measurement": "m",
    "peer_key": "k",
    "request_sha256": "d",
}
REASON = {"reason": "r"}
REFUSAL = {"status": 403, "code": "NO", "message": "no", "detail": 1}

CASES: list[tuple[Exception, type[Exception], dict[str, Any]]] = [
    (CallError("s"), Exception, {"execution": "unknown"}),
    (Denied("s", **DENIAL), CallError, DENIAL | {"detail": 1}),
    (Denied(sentence="s", **DENIAL), CallError, DENIAL),
    (UnauthenticatedReply("s", "r"), CallError, REASON | {"unverified_status": None}),
    (UnauthenticatedReply("s", "r", 502), CallError, {"unverified_status": 502}),
    (UnauthenticatedReply(sentence="s", reason="r", unverified_status=502), CallError, REASON),
    (LostReply("s", "r"), CallError, REASON | {"outcome": "lost"}),
    (LostReply(sentence="s", reason="r"), CallError, REASON),
    (NotSent("s", "r"), CallError, REASON | {"execution": "not_started"}),
    (NotSent(sentence="s", reason="r"), CallError, REASON),
    (InvalidJson("s", "r", "$"), ValueError, REASON | {"path": "$"}),
    (InvalidJson(sentence="s", reason="r", path="$"), ValueError, REASON),
    (InvalidRequest("s", "r"), ValueError, REASON),
    (InvalidRequest(sentence="s", reason="r"), ValueError, REASON),
    (InvalidReply("s", "r"), ValueError, REASON),
    (InvalidReply(sentence="s", reason="r"), ValueError, REASON),
    (InvalidEvidence("s", "tcb"), ValueError, {"check": "tcb"}),
    (InvalidEvidence(sentence="s", check="tcb"), ValueError, {"check": "tcb"}),
    (InvalidConfiguration("s"), ValueError, {}),
    (ConnectFailed("s"), Exception, {}),
    (UnsupportedReference("s"), RuntimeError, {}),
    (ReadableDenial(403, "NO", "no", 1), Exception, REFUSAL),
    (ReadableDenial(status=403, code="NO", message="no", detail=1), Exception, REFUSAL),
]


@pytest.mark.parametrize(("error", "base", "attributes"), CASES)
def test_an_exception_survives_pickling(
    error: Exception, base: type[Exception], attributes: dict[str, Any]
) -> None:
    restored = pickle.loads(pickle.dumps(error))
    assert isinstance(restored, base)
    assert (type(restored), str(restored)) == (type(error), str(error))
    assert {name: getattr(restored, name) for name in attributes} == attributes
