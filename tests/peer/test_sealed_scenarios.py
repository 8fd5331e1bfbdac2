"""A right client passes every sealed scenario, and a wrong one is told what it did."""

import json
import math
from functools import partial
from urllib.request import ProxyHandler, Request, build_opener

import certificates
import control
import pytest
import run
import sealed_judge
import sealed_runner
from independent import caller, chunks, terms
from sealed_reply import OUTPUT
from wire import CANARY

SUITE = "sealed-scenarios"
# The others are about kept connections, which the second implementation does not have.
FOR_EVERY_RUNTIME = [name for name, each in control.SCENARIOS[SUITE].items() if "only" not in each]


def ask(url, value=None):
    body = None if value is None else json.dumps(value).encode()
    with build_opener(ProxyHandler({})).open(Request(url, body)) as response:
        return json.load(response)


@pytest.fixture(scope="module")
def control_url(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(control, "RESULTS", tmp_path_factory.mktemp("results"))
        yield control.start(certificates.issue(tmp_path_factory.mktemp("tls")))


def failures(control_url, scenario, arguments=None, report=None):
    """Run a scenario, with each call's arguments and each report overridden by these."""
    state = opened = ask(f"{control_url}/{SUITE}/independent/{scenario}", {})
    client = sealed_runner.Client(opened["client"], ask)
    while state["call"]:
        observed = client.observe(state["call"] | (arguments or {}))
        state = ask(opened["report_url"], observed | (report or {}))
    return "\n".join(state["failures"])


@pytest.mark.parametrize("scenario", FOR_EVERY_RUNTIME)
def test_the_second_implementation_passes(control_url, scenario):
    assert failures(control_url, scenario) == ""
    results = json.loads((control.RESULTS / f"independent.{SUITE}.json").read_text())
    assert results[scenario] is True


@pytest.mark.parametrize(
    ("scenario", "report", "failure"),
    [
        ("accepted-unattested", {"items": []}, "items is 0, not 2"),
        ("accepted-unattested", {"items": ["00", "00"]}, "the items are not"),
        ("accepted-unattested", {"body": '{"accepted": true}'}, "the body is not"),
        ("accepted-unattested", {"request_sha256": "00"}, "request_sha256 is"),
        ("accepted-unattested", {"text": CANARY}, "unverified bytes"),
        ("no-verdict", {"items": ["00"]}, "call 1: items is 1, not 0"),
        ("no-verdict", {"text": OUTPUT}, "output reached an error"),
    ],
)
def test_a_wrong_report_fails(control_url, scenario, report, failure):
    assert failure in failures(control_url, scenario, report=report)


@pytest.mark.parametrize(
    ("arguments", "failure"),
    [
        ({"payload": ""}, "did not get the payload"),
        ({"capability": "write"}, "the head's requested_capability"),
        ({"attest_caller": True}, "the head's caller_offer"),
    ],
)
def test_a_wrong_request_fails(control_url, arguments, failure):
    assert failure in failures(control_url, "accepted-unattested", arguments)


def test_an_unpadded_request_fails(control_url, monkeypatch):
    monkeypatch.setattr(chunks, "padded", lambda plaintext: plaintext)
    assert "not padded" in failures(control_url, "accepted-unattested")


def test_a_reused_key_seed_fails(control_url, monkeypatch):
    monkeypatch.setattr(sealed_runner, "Request", partial(caller.Request, key_seed=bytes(64)))
    assert "repeats a part of an earlier" in failures(control_url, "accepted-unattested")


def test_a_reused_handshake_secret_fails(control_url, monkeypatch):
    monkeypatch.setattr(sealed_runner, "Inquiry", partial(terms.Inquiry, bytes(32)))
    assert "repeats an earlier one's key" in failures(control_url, "no-verdict")


def test_a_client_that_keeps_its_old_terms_fails(control_url, monkeypatch):
    monkeypatch.setattr(terms.Inquiry, "renewed", lambda _, earlier, vouched: earlier)
    assert "does not fit the last terms" in failures(control_url, "no-verdict")


def test_a_client_that_checks_no_mac_fails(control_url, monkeypatch):
    def unchecked(_, callee, vouched):
        return vouched["terms"] | {"callee": callee}

    monkeypatch.setattr(terms.Inquiry, "checked", unchecked)
    assert "handshakes is 0, not 1" in failures(control_url, "renewal-swapped")


@pytest.mark.parametrize(
    ("is_warm", "idle_seconds", "failure"),
    [(True, 0, "renewals is 0, not 1"), (False, math.inf, "renewals is 1, not 0"), (False, 0, "")],
    ids=["too few", "too many", "on a slow machine"],
)
def test_renewals_are_counted(control_url, monkeypatch, is_warm, idle_seconds, failure):
    monkeypatch.setattr(sealed_runner.Client, "is_warm", lambda _: is_warm)
    monkeypatch.setattr(run, "IDLE_SECONDS", idle_seconds)
    found = failures(control_url, "appraisal-reused")
    assert failure in found
    assert bool(found) == bool(failure)


def test_a_connection_left_open_fails(control_url, monkeypatch):
    copies, exchange = [], sealed_runner.Client.exchange

    def leaking(client, *arguments):
        response = exchange(client, *arguments)
        copies.append(client.watchdog.socket.dup())
        return response

    monkeypatch.setattr(sealed_runner.Client, "exchange", leaking)
    monkeypatch.setattr(sealed_judge, "HANG_UP_SECONDS", 0.1)
    assert "kept its connection open" in failures(control_url, "left-early")
    for copy in copies:
        copy.close()
