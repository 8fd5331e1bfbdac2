"""Attesters under a service that limits its rate. It is a stand-in, on loopback."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import formatdate

import pytest

from ca2a_response.attesters import AttesterError, AzureAttester

from . import SyntheticSevSnp, SyntheticTdx, pki
from .test_attesters import BINDING, attester_on, azure_vm

NOW = int(time.time())


def busy(retry_after=None, status=429):
    return status, {} if retry_after is None else {"Retry-After": retry_after}


@pytest.fixture
def pauses(kernel):
    """The seconds of each of the guest's pauses, which take no time."""
    kernel.now = NOW
    return kernel.pauses


def whole(pauses):
    """Without the fraction that is added at random."""
    return [int(pause) for pause in pauses]


def test_attesters_that_start_together_all_get_their_certificates(guest, service, pauses):
    host = SyntheticSevSnp()
    attesters = [attester_on(host, guest, service) for _ in range(3)]
    service.refusals = iter([busy(1)] * 2)
    with ThreadPoolExecutor(3) as threads:
        offers = list(threads.map(lambda attester: attester(BINDING), attesters))
    assert whole(pauses) == [1, 1]
    assert {offer.attestation_key_chain_pem.decode() for offer in offers} == {host.endorsements()}
    assert len(service.requests) == 3 * 2 + 2


@pytest.mark.parametrize("host", [SyntheticSevSnp(), SyntheticTdx()], ids=["amd", "intel"])
@pytest.mark.parametrize(
    ("refusals", "expected"),
    [
        ([busy(10), busy(7)], [10, 7]),
        ([busy(formatdate(NOW + 30, usegmt=True))], [30]),
        ([busy(5, status=503)], [5]),
        ([busy(0), busy(formatdate(NOW - 30, usegmt=True))], [1, 1]),
        ([busy()], [1]),
        ([busy("soon")], [1]),
        ([busy(60), busy()], [60, 10]),
    ],
    ids=["seconds", "date", "503", "past", "absent", "unreadable", "absent later"],
)
def test_a_pause_is_as_long_as_asked(guest, service, pauses, host, refusals, expected):
    service.refusals = iter(refusals)
    assert attester_on(host, guest, service)(BINDING).attestation_key_chain_pem
    assert whole(pauses) == expected
    assert guest.settle().count("will be asked again") == 1


@pytest.mark.parametrize("refusal", [busy(status=503), busy(1, status=404)])
def test_another_failure_is_not_waited_for(guest, service, pauses, refusal):
    service.refusals = iter([refusal])
    with pytest.raises(AttesterError, match=f"status {refusal[0]}"):
        attester_on(SyntheticSevSnp(), guest, service)(BINDING)
    assert (pauses, len(service.requests)) == ([], 1)


def test_a_request_waits_two_minutes_at_most(guest, service, pauses):
    service.refusals = itertools.repeat(busy(10))
    with pytest.raises(AttesterError, match="status 429"):
        attester_on(SyntheticSevSnp(), guest, service)(BINDING)
    assert whole(pauses) == [10] * 11


@pytest.mark.parametrize(("asked", "kept"), [(600, 600), (2**64 - 1, 3600)])
def test_a_long_pause_fails_at_once_and_is_kept(guest, service, pauses, asked, kept):
    attester = attester_on(SyntheticSevSnp(), guest, service)
    service.refusals = iter([busy(asked)])

    def attest_after(seconds):
        guest.kernel.now = NOW + seconds
        return attester(BINDING)

    for seconds in (0, kept - 1):
        with pytest.raises(AttesterError, match="busy for another"):
            attest_after(seconds)
    assert (pauses, len(service.requests)) == ([], 1)
    assert attest_after(kept + 1).attestation_key_chain_pem


def test_a_certificate_that_was_issued_during_the_pause_is_current(guest, service, monkeypatch):
    issued = pki.NOW + timedelta(seconds=60)
    guest.kernel.now = int(pki.NOW.timestamp())
    monkeypatch.setattr(pki, "dates", lambda _: (issued, issued + timedelta(days=30)))
    service.refusals = iter([busy(60)])
    assert attester_on(SyntheticSevSnp(), guest, service)(BINDING).attestation_key_chain_pem


def test_azures_metadata_service_is_waited_for(tpm, service, caplog):
    attester = AzureAttester(endorsements=None, tcti=tpm.tcti, metadata_url=service.url)
    with azure_vm("tdx", tpm, service):
        service.refusals = iter([busy(2)])
        started = time.monotonic()
        assert attester(BINDING).raw_evidence
    assert time.monotonic() - started >= 2
    assert "will be asked again in 2 s" in caplog.text
