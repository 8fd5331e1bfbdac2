"""`Callee`: its settings, its routes, and what its functions are given and may answer."""

import asyncio
import logging

import literals
import pytest
from routes import ORIGIN, assert_routes
from support import CHAIN, HOLDER, ROOT, agent, client, serving

from ca2a_response import Binding, ChannelKey, Denied, Evidence, Trust
from ca2a_response.callee import (
    Callee,
    InvalidConfiguration,
    MemoryStore,
    Readable,
    ReadableDenial,
    Request,
    Store,
    Task,
)


class OwnStore:
    def __init__(self) -> None:
        self.inner: Store = MemoryStore()
        self.commands: list[tuple[str, int]] = []

    async def execute(self, command: list[str]) -> list[str]:
        self.commands.append((command[0], len(command)))
        return await self.inner.execute(command)


def test_every_setting() -> None:
    requests: list[Request] = []
    tasks: list[Task] = []
    key, store = ChannelKey.generate(), OwnStore()

    async def policy(request: Request) -> list[str]:
        requests.append(request)
        return ["read"]

    async def handle(task: Task) -> Readable:
        tasks.append(task)
        return Readable(data={"n": 1})

    def attest(binding: Binding) -> Evidence:
        return Evidence("tpm", literals.role(binding))

    trust = Trust.verifier(lambda offer: offer.evidence.claimed_measurement)
    app = Callee(
        handler=handle,
        trusted_issuers=[ROOT.public_key],
        capabilities=None,
        policy=policy,
        max_depth=0,
        attester=attest,
        require_caller_attestation="hardware",
        caller_trust=trust,
        channel_key=key,
        previous_channel_keys=[ChannelKey.generate()],
        challenge_secret=b"s" * 32,
        challenge_lifetime=300.0,
        store=store,
        store_capacity=1 << 20,
        duplicate_wait=1.0,
        read_timeout=100.0,
        legacy=True,
        cors_origins=[ORIGIN],
    )
    with serving(app) as url:
        caller = client(url, trust=trust)
        reply = caller.send_task(
            "read", b"secret", record_id="r-1", parent_record_hash="ab" * 32, attester=attest
        )
        # A store of the user's own knows these commands, with these many words.
        assert store.commands == [("epoch", 2), ("claim", 7), ("keep", 4)]
        with pytest.raises(Denied) as caught:
            caller.send_task("read")
    assert caught.value.code == "ATTESTATION_FAILED"
    assert (reply.measurement, reply.peer_key) == ("callee", key.public_key)
    assert reply.body["readable_data"] == Readable({"n": 1}).data

    [request], [task] = requests, tasks
    for seen in request, task:
        assert isinstance(seen, Request)
        assert (seen.subject, seen.chain, seen.capability) == (HOLDER.public_key, CHAIN, "read")
        assert (seen.record_id, seen.parent_record_hash) == ("r-1", "ab" * 32)
        assert literals.caller_attestation(seen) == "hardware"
        assert seen.caller_measurement == "caller"
    assert (task.payload, task.effective_scope) == (b"secret", ["read"])
    assert task.record_hash == reply.body["record"]["record_hash"]
    assert "metadata" in task.unverified_message
    assert b'"metadata"' in task.unverified_message_bytes


@pytest.mark.parametrize("opened", [False, True])
def test_the_routes(opened: bool) -> None:
    with serving(agent(legacy=True, cors_origins=[ORIGIN]) if opened else agent()) as url:
        assert_routes(url, legacy=opened, cors=opened)


def test_a_handlers_denial_and_failure(caplog: pytest.LogCaptureFixture) -> None:
    def handle(task: Task) -> None:
        if task.payload:
            raise ReadableDenial(418, "NO_COFFEE", "a teapot", {"tea": True})
        raise RuntimeError

    app = Callee(handle, trusted_issuers={ROOT.public_key}, capabilities=("read",))
    with serving(app) as url:
        with pytest.raises(Denied) as denied:
            client(url).send_task("read", b"coffee")
        with pytest.raises(Denied) as failed:
            client(url).send_task("read")
    denial = denied.value
    assert (denial.status, denial.code, denial.message) == (418, "NO_COFFEE", "a teapot")
    assert (denial.detail, denial.stage, denial.execution) == ({"tea": True}, "handler", "unknown")
    assert failed.value.code == "HANDLER_FAILED"
    assert ("ca2a_response.callee", logging.ERROR) in [log[:2] for log in caplog.record_tuples]


def test_rotating_the_key() -> None:
    app, key = agent(), ChannelKey.generate()
    with serving(app) as url:
        caller = client(url, peer_max_age=300)
        old = caller.connect().public_key
        app.rotate_key()
        assert app.public_key != old
        app.rotate_key(key)
        app.rotate_key(key=key)
        assert client(url).connect().public_key == key.public_key
        assert caller.send_task("read").peer_key == old


def test_the_memory_store_runs_the_documented_commands() -> None:
    async def main() -> None:
        store = MemoryStore()
        word, epoch, now = await store.execute(["epoch", "seed"])
        claim = ["claim", "id", "65536", epoch, str(int(now) + 3600), "fingerprint", "a,b"]
        assert word == "epoch"
        assert await store.execute(claim) == ["granted"]
        assert await store.execute(claim) == ["running"]
        assert await store.execute(["keep", "id", "65536", "200 {}"]) == ["done"]
        assert await store.execute(claim) == ["answered", "200 {}"]

    asyncio.run(main())


def test_a_supplied_key_needs_a_store() -> None:
    with pytest.raises(InvalidConfiguration):
        agent(channel_key=ChannelKey.generate())
