"""`ca2a-response revoke` and `verify-chain`."""

import json
import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from ca2a_runtime.cli import main as reference_main
from support import COMMAND, WITH_NO_ROOM, run_command

from ca2a_response import Chain, SigningKey
from ca2a_response.revocation import Snapshot

ROOT, AGENT, WORKER = (SigningKey.generate() for _ in range(3))
PARENT = Chain.issue(ROOT, AGENT.public_key, ["read", "write"], credential_id="parent")
CHAIN = PARENT.extend(AGENT, WORKER.public_key, ["read"], credential_id="leaf")

FILE = Path("revoked.json")
REFRESH = f"revoke --revocations {FILE} --refresh"
REVOKE = f"revoke --revocations {FILE} --chain chain.json --create --key root.pem"
VERIFY = f"verify-chain --chain chain.json --trusted-issuer {ROOT.public_key}"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chain.json").write_text(CHAIN.to_json())
    Path("root.pem").write_text(ROOT.to_pem())
    Path("worker.pem").write_text(WORKER.to_pem())


@pytest.fixture
def run():
    def run(line, status=0, **options):
        result = run_command(*line.split(), "--json", **options)
        assert result.status == status, result
        assert not list(Path().glob("*.lock"))
        return json.loads(result.out)

    return run


def held():
    return Snapshot.from_json(FILE.read_bytes())


def test_a_chain_passes_until_it_is_revoked_for_us_and_for_the_reference(run, capsys):
    def reference():
        line = f"verify-chain --chain chain.json --trusted-root-issuer {ROOT.public_key}"
        reference_main([*line.split(), "--revocations", str(FILE)])
        return json.loads(capsys.readouterr().out)

    assert run(VERIFY) == {
        "verified": True,
        "hops": 2,
        "subject": WORKER.public_key,
        "scope": ["read"],
        "revocation_checked": False,
        "revocations_as_of": None,
    }
    as_of = run(f"revoke --revocations {FILE} --create")["as_of"]
    checked = run(f"{VERIFY} --revocations {FILE} --max-revocation-staleness 1h")
    assert checked["revocation_checked"]
    assert checked["revocations_as_of"] == reference()["revocation_as_of"] == as_of

    for option, name, hop in ("", "leaf", 1), ("--hop 0", "parent", 0):
        revoked = run(f"{REVOKE} {option}")
        assert (revoked["revoked"], revoked["statements"]) == (name, 2 - hop)
        refusal = run(f"{VERIFY} --revocations {FILE}", 1)
        assert (refusal["verified"], refusal["hop"]) == (False, hop)
        assert refusal["code"] == reference()["code"] == "CREDENTIAL_REVOKED"
    assert run(f"{VERIFY} --revocations {FILE} --at {as_of - 1}")["verified"]


def test_each_limit_of_the_check_is_applied(run):
    assert run(f"{VERIFY} --max-depth 0", 1)["code"] == "DELEGATION_DEPTH_EXCEEDED"
    assert run(f"{VERIFY} --max-revocation-staleness 1h", 1)["code"] == "REVOCATION_STATUS_UNKNOWN"
    assert "not milliseconds" in run(f"{VERIFY} --at 1900000000000", 1)["error"]
    assert "No such file" in run(f"{VERIFY} --revocations {FILE}", 1)["error"]


@pytest.mark.parametrize(("ahead", "cause"), [(3600, "in the future"), (10**12, "milliseconds")])
def test_a_snapshot_from_the_future_is_not_fresh(run, ahead, cause):
    FILE.write_text(json.dumps({"as_of": int(time.time()) + ahead, "revocations": []}))
    refusal = run(f"{VERIFY} --revocations {FILE} --max-revocation-staleness 1m", 1)
    assert (refusal["code"], cause in refusal["error"]) == ("REVOCATION_STATUS_UNKNOWN", True)


@pytest.mark.parametrize("as_of", [1, 2**50])
def test_a_refresh_sets_the_time_and_keeps_all_else(run, as_of):
    assert run(REVOKE)["new_file"]
    statements, start = held().statements, int(time.time())
    Path("real.json").write_text(json.dumps(json.loads(FILE.read_text()) | {"as_of": as_of}))
    FILE.unlink()
    FILE.symlink_to("real.json")
    FILE.chmod(0o640)

    assert not run(REFRESH)["new_file"]
    assert held().statements == statements
    assert start <= held().as_of <= time.time()
    assert FILE.is_symlink()
    assert stat.S_IMODE(FILE.stat().st_mode) == 0o640


@pytest.mark.parametrize("damage", [lambda text: "", lambda text: text[:-9], str.upper])
def test_a_damaged_snapshot_is_refused_and_left_alone(run, damage):
    run(REVOKE)
    FILE.write_text(damaged := damage(FILE.read_text()))
    for line in REVOKE, REFRESH, f"{VERIFY} --revocations {FILE}":
        failure = run(line, 1)
        assert failure["code"] == "INVALID_REVOCATION"
        assert failure["error"].startswith(f"{FILE}: ")
    assert FILE.read_text() == damaged


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (REVOKE.replace("root.pem", "worker.pem"), "cannot revoke credential 1"),
        (REVOKE.removesuffix(" --key root.pem"), "needs --key"),
        (f"{REVOKE} --hop 2", "no credential 2"),
        (f"{REFRESH} --key root.pem", "nothing is revoked"),
        ("revoke --refresh --revocations lost.json", "lost.json: no such file"),
        (REVOKE.replace("--create", ""), "start an empty list with --create"),
        ("revoke --refresh --revocations -", "not standard input"),
        ("revoke --refresh --revocations missing/revoked.json", "No such file"),
    ],
)
def test_a_mistake_writes_nothing(run, line, cause):
    before = set(Path().iterdir())
    assert cause in run(line, 1)["error"]
    assert set(Path().iterdir()) == before


def test_revoke_with_nothing_to_do_is_a_wrong_command_line():
    result = run_command("revoke", "--revocations", str(FILE))
    assert result.status == 2
    assert "--chain" in result.err


def test_a_write_that_fails_loses_nothing(run):
    run(REVOKE)
    before = FILE.read_bytes()
    assert "File too large" in run(f"{REVOKE} --hop 0", 1, under=WITH_NO_ROOM)["error"]
    assert FILE.read_bytes() == before


def test_control_c_leaves_no_lock():
    os.mkfifo(FILE)
    command = [COMMAND, *REVOKE.split()]
    # The pipe opens once the command, which then holds the lock, starts to read it.
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, FILE.open("wb"):
        assert Path(f"{FILE}.lock").exists()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert not Path(f"{FILE}.lock").exists()


def test_a_link_to_a_new_snapshot_stays_a_link(run):
    os.mkdir("links")
    os.symlink(f"../{FILE}", "links/revoked.json")
    assert run(REVOKE.replace(str(FILE), "links/revoked.json"))["new_file"]
    assert (os.path.islink("links/revoked.json"), len(held().statements)) == (True, 1)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_snapshot_keeps_its_owner(run):
    run(REVOKE)
    os.chown(FILE, 1234, 5678)
    run(REFRESH)
    assert (FILE.stat().st_uid, FILE.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_snapshot_is_not_taken_from_those_who_read_it(run):
    def refresh():
        return run_command(*REFRESH.split(), under=("setpriv", "--bounding-set=-chown"))

    run(REVOKE)
    FILE.chmod(0o640)
    os.chown(FILE, 0, 5678)
    assert "not in that group" in refresh().err
    assert (FILE.stat().st_gid, Path(f"{FILE}.lock").exists()) == (5678, False)
    os.chown(FILE, 1234, os.getegid())
    assert "now yours" in refresh().err


@pytest.mark.parametrize(
    "line",
    [
        f"{REVOKE} --chain chain.json",
        f"{REVOKE} --hop 0 --hop 1",
        f"{VERIFY} --chain chain.json",
        f"{VERIFY} --revocations a --revocations b",
        "serve --revocations a --revocations b",
    ],
)
def test_a_second_value_never_hides_a_revocation(line):
    result = run_command(*line.split())
    assert (result.status, FILE.exists()) == (2, False)
    assert "cannot be used multiple times" in result.err


def test_commands_at_once_keep_each_others_statements():
    names = [f"{number}.json" for number in range(8)]
    for name in names:
        Path(name).write_text(Chain.issue(ROOT, AGENT.public_key, ["read"]).to_json())
    lines = [REVOKE.replace("chain.json", name).split() for name in names]
    commands = [subprocess.Popen([COMMAND, *line]) for line in lines]
    assert {command.wait() for command in commands} == {0}
    assert len(held().statements) == len(names)
