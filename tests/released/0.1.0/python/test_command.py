"""The `ca2a-response` command: every subcommand, flag and exit code."""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
import redis
from attesters import MEASUREMENT, attester
from network import forge, https_agent, intercepting, proxy_to, truncate
from routes import ORIGIN, assert_routes
from support import (
    CHAIN,
    HOLDER,
    IDENTITY,
    PATIENCE,
    ROOT,
    STORED,
    TASK,
    agent,
    client,
    fetch,
    serving,
    stored_json,
    unreachable,
)

from ca2a_response import Chain, ChannelKey, Denied, PendingResponse, SigningKey, __version__

PROGRAM = Path(sys.executable).with_name("ca2a-response")
AS_HOLDER = "--key holder.pem --chain chain.json"
SERVE = f"serve --port 0 --trusted-issuer {ROOT.public_key} --capability read"


@pytest.fixture(autouse=True)
def _folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("root.pem").write_text(ROOT.to_pem())
    Path("holder.pem").write_text(HOLDER.to_pem())
    Path("chain.json").write_text(CHAIN.to_json())
    Path("stored").symlink_to(STORED)


def run(line: str, code: int = 0, stdin: bytes = b"") -> str:
    done = subprocess.run([PROGRAM, *line.split()], input=stdin, capture_output=True)
    assert done.returncode == code, done
    return done.stdout.decode()


def run_json(line: str, code: int = 0, stdin: bytes = b"") -> Any:
    [only_line] = run(line + " --json", code, stdin).splitlines()
    return json.loads(only_line)


@contextmanager
def started(line: str) -> Iterator[subprocess.Popen[bytes]]:
    # A test run in the background ignores SIGINT, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([PROGRAM, *line.split(), "--json"], stdout=subprocess.PIPE) as process:
        signal.signal(signal.SIGINT, before)
        try:
            yield process
        finally:
            process.kill()


def first_line(process: subprocess.Popen[bytes]) -> Any:
    assert process.stdout is not None
    return json.loads(process.stdout.readline())


def test_the_program() -> None:
    assert run("--version") == f"ca2a-response {__version__}\n"
    as_module = subprocess.check_output([sys.executable, "-m", "ca2a_response", "--help"])
    assert {b"keygen", b"public-key", b"delegate", b"call", b"serve", b"inspect"} <= set(
        as_module.split()
    )
    assert "--channel" in run("keygen -h")
    assert run("no-such-command", 2) == ""


def test_keygen_and_public_key() -> None:
    signing, channel = run("keygen a.pem"), run_json("keygen --channel b.pem")["public_key"]
    assert signing == SigningKey.parse(Path("a.pem").read_bytes()).public_key + "\n"
    assert channel == ChannelKey.parse(Path("b.pem").read_bytes()).public_key
    assert Path("a.pem").stat().st_mode & 0o777 == 0o600
    assert run("public-key a.pem") == signing
    assert run_json("public-key --channel b.pem")["public_key"] == channel
    assert run_json("keygen a.pem", 1)["reason"] == "invalid_input"
    assert run_json("public-key b.pem", 1)["reason"] == "invalid_key"


def test_delegate() -> None:
    printed = run_json(
        f"delegate --key root.pem --subject {HOLDER.public_key} --scope a b --scope c --id first "
        "--not-before 1970-01-01T00:01Z --not-after 999999 --out first.json"
    )
    leaf = Chain.from_json(Path("first.json").read_bytes()).leaf
    assert (leaf.scope, leaf.not_before, leaf.not_after) == (("a", "b", "c"), 60, 999999)
    assert (printed["credential_id"], printed["subject"]) == ("first", HOLDER.public_key)
    for span, seconds in ("90s", 90), ("2m", 120), ("2h", 7200), ("1d", 86400):
        extended = run(
            f"delegate --key holder.pem --chain first.json --subject {ROOT.public_key} --scope a "
            f"--not-before 100 --valid-for {span}"
        )
        leaf = Chain(json.loads(extended)["chain"]).leaf
        assert (leaf.parent_id, leaf.not_after) == ("first", 100 + seconds)


def test_inspect() -> None:
    sev_snp, tdx = stored_json("policies/sev-snp.json"), stored_json("policies/tdx.json")
    Path("host.pem").write_text(sev_snp["certificates"])
    Path("ark.pem").write_text(sev_snp["roots"])
    Path("collateral.json").write_text(json.dumps(tdx["collateral"]))
    # Synthetic evidence leads to no vendor's root.
    for line in (
        f"stored/evidence/sev-snp.bin --certificates host.pem ark.pem --at {sev_snp['at']}",
        f"stored/evidence/tdx.bin --collateral collateral.json --at {tdx['at']}",
    ):
        assert run_json("inspect " + line, 1)["check"] == "chain"


def test_the_flags_of_a_task() -> None:
    app, tenants = agent(), []

    async def watched(scope: Any, receive: Any, send: Any) -> None:
        if scope.get("method") == "POST":
            tenants.append(dict(scope["headers"]).get(b"x-tenant"))
        await app(scope, receive, send)

    Path("fields.json").write_text('{"parts": []}')
    with serving(watched) as url:
        call = f"call {url} read {AS_HOLDER}"
        reply = run_json(
            f"{call} --pin {app.public_key} --pin 09{'00' * 31} --payload secret --record-id r-1 "
            f"--parent-record-hash {'ab' * 32} --message-fields fields.json --attest-software "
            "--timeout 200 --header x-tenant:a --header x-other:b"
        )
        piped = run_json(f"{call} --unattested --payload-file -", stdin=b"piped")
        table = run(f"{call} --policy stored/policies/unattested.json --payload-file fields.json")
    assert reply["body"]["readable_data"] == {
        "payload": "secret",
        "record_id": "r-1",
        "parent": "ab" * 32,
        "parts": [],
        "caller": "software-only",
    }
    expected = {"outcome": "accepted", "assurance": "pinned", "peer_key": app.public_key}
    assert reply.items() >= (expected | {"measurement": None}).items()
    assert len(reply["request_sha256"]) == 64
    assert piped["body"]["readable_data"]["payload"] == "piped"
    assert table.split()[:2] == ["outcome:", "accepted"]
    assert tenants == [b"a", None, None]


def test_the_flags_of_a_connection(tmp_path: Path) -> None:
    with https_agent(tmp_path) as (url, certificate), proxy_to(url) as (proxy, methods):
        run(
            f"call {url} read {AS_HOLDER} --unattested --ca-file {certificate.name} --proxy {proxy}"
        )
    assert set(methods) == {b"CONNECT"}


def test_the_exit_code_of_each_failed_call(url: str) -> None:
    def call(url: str, capability: str, exit_code: int, **expected: object) -> None:
        printed = run_json(f"call {url} {capability} {AS_HOLDER} --unattested", exit_code)
        assert printed.items() >= expected.items()
        assert printed["message" if exit_code == 3 else "error"]

    call(url, "write", 3, status=403, code="SCOPE_NOT_PERMITTED", stage="admission")
    with intercepting(forge) as url:
        call(url, "read", 4, outcome="unauthenticated", unverified_status=200)
    with intercepting(truncate) as url:
        call(url, "read", 5, outcome="lost", execution="unknown", reason="connection_lost")
    with unreachable() as url:
        call(url, "read", 6, outcome="not_sent", execution="not_started")


def test_an_interrupted_call() -> None:
    arrived = threading.Event()

    async def hold(scope: Any, receive: Any, send: Any) -> None:
        arrived.set()
        await receive()

    with intercepting(hold) as url, started(f"call {url} read {AS_HOLDER} --unattested") as process:
        assert arrived.wait(PATIENCE)
        process.send_signal(signal.SIGINT)
        assert first_line(process).items() >= {"outcome": "lost", "reason": "cancelled"}.items()
        assert process.wait() == 130


def test_serve_with_its_defaults() -> None:
    with started(SERVE) as process:
        assert_routes(first_line(process)["url"], legacy=False, cors=False)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert run_json(f"{SERVE} --channel-key holder.pem", 1)["reason"] == "invalid_key"


def test_serve_with_a_handler_and_more_routes() -> None:
    Path("desk.py").write_text(
        "from ca2a_response.callee import Readable\nhandle = lambda task: Readable(task.capability)"
    )
    line = (
        f"{SERVE} desk:handle --host 127.0.0.1 --capability write --legacy --cors-origin {ORIGIN} "
        f"--trusted-issuer {HOLDER.public_key} --channel-key stored/keys/channel/keygen.pem "
        "--store memory"
    )
    with started(line) as process:
        printed = first_line(process)
        assert printed["channel_key"] == stored_json("keys/expected.json")["channel"]["public_key"]
        assert_routes(printed["url"], legacy=True, cors=True)
        assert client(printed["url"]).send_task("write").body["readable_data"] == "write"


def test_serve_with_attested_callers() -> None:
    policy = "--require-caller-attestation hardware --caller-policy stored/policies/tdx.json"
    with started(f"{SERVE} {policy}") as process:
        caller = client(first_line(process)["url"])
        reply = caller.send_task("read", attester=attester("tdx"))
        with pytest.raises(Denied) as caught:
            caller.send_task("read")
    assert (reply.body["caller_attestation"], caught.value.status) == ("hardware", 412)
    with started(f"{SERVE} --require-caller-attestation any") as process:
        call = f"call {first_line(process)['url']} read {AS_HOLDER} --unattested"
        assert run_json(call, 3)["code"] == "ATTESTATION_FAILED"


def test_a_call_under_a_hardware_policy() -> None:
    with serving(agent(attester=attester("sev-snp"))) as url:
        printed = run_json(f"call {url} read {AS_HOLDER} --policy stored/policies/sev-snp.json")
    assert (printed["assurance"], printed["measurement"]) == ("hardware", MEASUREMENT)


def test_two_workers_in_the_middle_of_a_rotation(redis_url: str) -> None:
    for name in "old", "new", "secret":
        Path(name).write_text(ChannelKey.generate().to_pem())
    worker = f"{SERVE} --store {redis_url} --namespace desk --challenge-secret secret"
    with (
        started(f"{worker} --channel-key old --require-caller-attestation none") as old,
        started(f"{worker} --channel-key new --previous-channel-key old") as new,
    ):
        old_url, new_url = first_line(old)["url"], first_line(new)["url"]
        peer = client(old_url, peer_max_age=300).connect()
        pending = PendingResponse(peer, IDENTITY.build_message(peer, "read"))
        assert pending.verify(*fetch("POST", new_url + TASK, pending.request_bytes)[:2]).body
    with redis.Redis.from_url(redis_url) as server:
        assert server.exists("ca2a-response:v1:{desk}:records") == 1
