"""The callee's `revocations` setting."""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from chains import CHAINS, ROOT_SEED
from servers import Denial, call, callee, outcome_of, serving, verdict

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import InvalidConfiguration, Sealed
from ca2a_response.revocation import InvalidRevocation, Snapshot, revoke

REVOKED = Denial("CREDENTIAL_REVOKED", "authentication", "unknown")
EMPTY = Snapshot().to_json().encode()
OF_ANCESTOR = Snapshot([revoke(CHAINS["good"], SigningKey.from_bytes(ROOT_SEED), hop=0)])


@pytest.mark.parametrize("form", [lambda s: s, Snapshot.to_json, lambda s: s.to_json().encode()])
def test_a_revoked_ancestor_ends_the_chain(form):
    for revocations in form(OF_ANCESTOR), lambda: form(OF_ANCESTOR):
        with serving(callee(revocations=revocations)) as url:
            assert verdict(call(url)) == REVOKED


def test_no_later_snapshot_brings_a_credential_back():
    async def source():
        return current

    with serving(callee(revocations=source)) as url:
        current = EMPTY
        assert verdict(call(url)) == "accepted"
        for current in OF_ANCESTOR, EMPTY, b"{", None, 7:
            assert verdict(call(url)) == REVOKED, current


@pytest.mark.parametrize("source", [lambda: b"{", lambda: 1 / 0], ids=["damaged", "raises"])
def test_a_source_that_fails_starts_nothing(source, caplog):
    tasks = []
    with serving(callee(tasks.append, revocations=source)) as url:
        denial = call(url)
    assert verdict(denial) == ("REVOCATION_STATUS_UNKNOWN", "admission", "not_started")
    assert (denial.status, tasks) == (503, [])
    assert "'RefreshRevocations' step failed" in caplog.text


def test_a_source_that_has_never_given_a_snapshot_starts_nothing():
    with serving(callee(revocations=lambda: None)) as url:
        assert call(url).code == "REVOCATION_STATUS_UNKNOWN"


def test_a_stale_snapshot_stops_every_task_until_it_is_renewed():
    app = callee(revocations=Snapshot(as_of=time.time() - 601), max_revocation_staleness=600)
    with serving(app) as url:
        assert call(url).code == "REVOCATION_STATUS_UNKNOWN"
        app.update_revocations(Snapshot())
        assert verdict(call(url)) == "accepted"


def test_a_revocation_during_admission_starts_nothing():
    asked, may_answer, snapshots = threading.Event(), threading.Event(), [EMPTY]

    def policy(request):
        asked.set()
        assert may_answer.wait(120)
        return ["read"]

    app = callee(policy=policy, revocations=lambda: snapshots[-1])
    with serving(app) as url, ThreadPoolExecutor() as pool:
        outcome = pool.submit(call, url)
        assert asked.wait(120)
        snapshots.append(OF_ANCESTOR)
        may_answer.set()
        assert verdict(outcome.result()) == ("CREDENTIAL_REVOKED", "admission", "not_started")


@pytest.mark.parametrize("is_quiet", [False, True], ids=["busy", "quiet"])
@pytest.mark.parametrize("code", ["CREDENTIAL_REVOKED", "CREDENTIAL_EXPIRED"])
def test_a_stream_ends_with_its_credential(code, is_quiet):
    async def items():
        try:
            for _ in range(1 if is_quiet else 1500):
                yield b"item"
                await asyncio.sleep(0.01)
            await asyncio.sleep(15)
        finally:
            closed.set()

    root, key, closed = SigningKey.from_bytes(ROOT_SEED), SigningKey.generate(), threading.Event()
    snapshots = [EMPTY]
    with serving(callee(lambda task: Sealed(items()), revocations=lambda: snapshots[-1])) as url:
        end = int(time.time()) + 3 if code == "CREDENTIAL_EXPIRED" else None
        chain = Chain.issue(root, key.public_key, ["read"], not_after=end)
        client = Client(url, Identity(chain, key), trust=Trust.unattested())
        with client.stream_sealed_task("read") as stream:
            assert next(stream) == b"item"
            snapshots.append(EMPTY if end else Snapshot([revoke(chain, root)]))
            outcome_of(list, stream)
        assert verdict(outcome_of(lambda: stream.accepted)) == (code, "handler", "unknown")
        assert closed.wait(120)


@pytest.mark.parametrize(("ahead", "cause"), [(3600, "in the future"), (10**12, "milliseconds")])
def test_a_snapshot_from_the_future_is_refused(ahead, cause):
    snapshot = json.dumps(json.loads(EMPTY) | {"as_of": int(time.time()) + ahead})
    with pytest.raises(InvalidConfiguration, match=cause):
        callee(revocations=snapshot, max_revocation_staleness=60)
    with pytest.raises(InvalidRevocation, match=cause):
        callee().update_revocations(snapshot)


def test_settings_that_cannot_work():
    for settings in {"revocations": b"{"}, {"revocations": 7}, {"max_revocation_staleness": 5}:
        with pytest.raises(InvalidConfiguration, match=r"snapshot|revocations"):
            callee(**settings)
    with pytest.raises(InvalidRevocation):
        callee().update_revocations(b"[]")
