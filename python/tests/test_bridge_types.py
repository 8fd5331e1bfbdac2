"""A wrong name at the bridge fails the type check."""

from mypy import api

PROGRAM = """\
from ca2a_response._shapes import CallAnswer, DeliveryStep, HeaderFields, InterruptionFields

def right(step: DeliveryStep) -> object:
    header = HeaderFields(name="a", value="b")
    interruption = InterruptionFields(fault="timeout", maybe_sent=True)
    return step.kind == "Write", CallAnswer.End(), header.name, interruption

def wrong(step: DeliveryStep, header: HeaderFields) -> None:
    step.kind == "Wriet"  # type: ignore[comparison-overlap]
    CallAnswer.Ned()  # type: ignore[attr-defined]
    HeaderFields(name="a", value="b", bogus=1)  # type: ignore[call-arg]
    header.nmae  # type: ignore[attr-defined]
    InterruptionFields(fault="timeuot", maybe_sent=True)  # type: ignore[arg-type]
"""


def test_a_wrong_step_field_or_name_is_an_error():
    # Under --strict, a comment that ignores no error is itself one.
    report, _, status = api.run(["--strict", "--command", PROGRAM])
    assert status == 0, report
