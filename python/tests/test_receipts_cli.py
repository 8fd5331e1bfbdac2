"""`ca2a-response call` with a grant and a receipt, and `verify-receipt`."""

import json
import os
import re
import stat
import subprocess
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from support import COMMAND, code_blocks, run_command, sealed_agent
from test_cli import Exit

from ca2a_response import Chain, ChannelKey, Client, SigningKey, Trust, canonicalize
from ca2a_response.callee import MemoryStore, ReadableDenial, Sealed
from ca2a_response.receipts import Receipt
from ca2a_response.revocation import Snapshot, revoke

ROOT, USER = SigningKey.generate(), SigningKey.generate()
HOSTILE = "x\x1b[2J\nread: accepted\u202e"
CHAIN = Chain.issue(ROOT, USER.public_key, ["read", "write", HOSTILE])
# Already clamped, as the signer's derivation takes it.
SECRET = b"@" * 32
AGENT = ChannelKey.from_bytes(SECRET)


@pytest.fixture(scope="module")
def started():
    agent = SimpleNamespace()

    def handle(task):
        agent.tasks.append(task)
        return agent.handle(task)

    settings = {"channel_key": AGENT, "store": MemoryStore(), "receipts": True}
    with sealed_agent(handle, ROOT.public_key, **settings) as (agent.url, _):
        yield agent


@pytest.fixture
def agent(started):
    started.tasks, started.handle = [], lambda task: Sealed("an answer")
    return started


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("me.pem").write_text(USER.to_pem())
    Path("chain.json").write_text(CHAIN.to_json())
    for name, key in ("policy", AGENT), ("other", ChannelKey.generate()):
        Path(f"{name}.pem").write_text(key.to_pem())
        run_command("public-key", f"{name}.pem", "--write-policy", name)
    return run_command


@pytest.fixture
def call(run, agent):
    def call(*options, usual="--sealed --policy policy --receipts kept"):
        line = f"call {agent.url} read --key me.pem --chain chain.json --json {usual}"
        result = run(*line.split(), *options)
        return SimpleNamespace(exit=result.status, **json.loads(result.err or result.out))

    return call


@pytest.fixture
def verify(run):
    def verify(*arguments, policies=("policy",), as_json=True):
        options = [f"--policy={each}" for each in policies] + ["--json"] * as_json
        result = run("verify-receipt", "--trusted-issuer", ROOT.public_key, *options, *arguments)
        return SimpleNamespace(exit=result.status, **json.loads(result.out)) if as_json else result

    return verify


def saved(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def checks_failed(audit):
    assert (audit.exit, audit.verified) == (Exit.ERROR, False)
    return [failure["check"] for failure in audit.failures]


@pytest.mark.parametrize(("option", "seconds"), [("--timeout=90", 90), ("--grant-for=2h", 7200)])
def test_a_grant_lasts_for_the_call_or_as_stated(call, agent, option, seconds):
    before = int(time.time())
    assert call("--grant=read", "--grant=write", option).exit == Exit.OK
    grant = agent.tasks[0].identity.chain.leaf
    assert (list(grant.scope), grant.subject) == (["read", "write"], AGENT.signer)
    assert before <= grant.not_after - seconds <= time.time()


def test_nothing_is_granted_or_saved_unasked(call, agent):
    assert not hasattr(call(usual="--sealed --policy policy"), "receipt")
    assert agent.tasks[0].identity is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--policy policy --grant read", "--grant needs --sealed"),
        ("--policy policy --receipts kept", "--receipts needs --sealed"),
        ("--sealed --unattested --grant read", "a grant needs a trust policy"),
        ("--sealed --policy policy --grant admin", "scope"),
        ("--sealed --policy policy --grant-for 1h", "needs a grant"),
        ("--sealed --policy policy --without-salt payload", "needs --receipts"),
        ("--sealed --policy policy --receipts me.pem", "--receipts: me.pem: Not a directory"),
        ("--sealed --policy policy --receipts me.pem/below", "Not a directory"),
        ("--sealed --policy policy --receipts=", "name a folder"),
    ],
)
def test_a_mistake_sends_nothing(call, agent, options, cause):
    result = call(usual=options)
    assert (result.exit, agent.tasks) == (Exit.NOT_SENT, [])
    assert cause in result.error


def test_a_receipt_is_named_by_its_request_and_is_private(call):
    mask = os.umask(0)
    try:
        result = call()
    finally:
        os.umask(mask)
    [file] = Path("kept").iterdir()
    assert str(file) == result.receipt == f"kept/{result.request_sha256}.json"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]


@pytest.mark.parametrize(
    ("left_out", "salts"),
    [([], ("payload", "output", "body")), (["payload", "body"], ("output",)), (["all"], ())],
)
def test_salts_can_be_left_out(call, left_out, salts):
    result = call("--payload=a question", *(f"--without-salt={name}" for name in left_out))
    assert Receipt.from_json(Path(result.receipt).read_bytes()).salts == salts


def test_a_denial_has_its_receipt(call, verify, agent):
    def handle(task):
        raise ReadableDenial(402, "NO_FUNDS", "not today")

    agent.handle = handle
    result = call()
    body = saved("body", json.dumps(result.body, indent=2).encode("utf-8-sig"))
    [facts] = verify(result.receipt, "--body-file", body).calls
    assert (result.exit, facts["outcome"], facts["code"]) == (Exit.DENIED, "denied", "NO_FUNDS")
    assert facts["checked"] == ["body"]
    assert "read: denied with NO_FUNDS 402, started" in verify("kept", as_json=False).out


def test_a_failed_save_hides_no_outcome(call, agent):
    agent.handle = lambda task: os.rmdir("kept")
    result = call()
    assert (result.exit, result.outcome, result.receipt) == (Exit.OK, "accepted", None)
    assert "No such file" in result.receipt_error


def test_no_file_is_overwritten(call, agent):
    def handle(task):
        # Only an onward call shows a handler the digest that the receipt will be named by.
        if task.parent_request_sha256 is None:
            client.send_sealed_task("read", identity=task.identity)
        else:
            saved(f"kept/{task.parent_request_sha256}.json", "another's")

    client, agent.handle = Client(agent.url, None, trust=Trust.pinned_key(AGENT.public_key)), handle
    result = call("--grant=read")
    assert (result.exit, result.receipt) == (Exit.OK, None)
    assert "File exists" in result.receipt_error
    assert [each.read_text() for each in Path("kept").iterdir()] == ["another's"]


def test_contents_are_checked_against_the_first_receipt(call, verify):
    first, _ = call("--payload=pay 5").receipt, call("--payload=pay 6")
    contents = "--output-file", saved("out", "an answer"), "--payload-file", saved("in", "pay 5")
    audit = verify(first, "kept", *contents)
    assert (audit.exit, audit.verified) == (Exit.OK, True)
    checked = {tuple(each["files"]): each["checked"] for each in audit.calls}
    assert (checked.pop((first,)), *checked.values()) == (["payload", "output"], [])

    for other in "pay 5000000", "":
        assert checks_failed(verify(first, "--payload-file", saved("in", other))) == ["content"]
    assert "name its file first" in verify("kept", *contents).error
    assert "missing: No such file" in verify(first, "--output-file=missing").error


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="needs /proc")
def test_a_large_output_is_never_held_whole(call, agent):
    def peak_after(mebibytes):
        process.stdin.write(bytes(mebibytes << 20))
        process.stdin.flush()
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10

    agent.handle = lambda task: Sealed(bytes(1 << 20) for _ in range(16))
    line = f"verify-receipt {call().receipt} --trusted-issuer {ROOT.public_key} --output-file -"
    command = [COMMAND, *line.split(), "--policy=other", "--policy=policy", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        early, late = peak_after(1), peak_after(15)
        audit = json.loads(process.communicate()[0])
    assert audit["calls"][0]["checked"] == ["output"]
    assert late - early < 2 << 20


@pytest.mark.parametrize("policies", [("policy", "other"), ("other", "policy")])
def test_one_policy_is_enough_and_the_failure_under_that_one_is_reported(call, verify, policies):
    receipt = call().receipt
    assert verify(receipt, policies=policies).calls[0]["policy"] == "policy"
    assert checks_failed(verify(receipt, policies=["other"])) == ["signer"]
    forged = saved(
        "forged", json.dumps(json.loads(Path(receipt).read_text()) | {"proof": "0" * 128})
    )
    audit = verify(receipt, forged, policies=policies)
    assert (checks_failed(audit), len(audit.calls)) == (["proof"], 1)


def test_what_cannot_be_audited_does_not_pass(call, verify):
    receipt, anyone = call().receipt, saved("anyone", '{"version": 1, "trust": "unattested"}')
    refusal = verify(receipt, policies=["policy", anyone])
    assert (refusal.exit, refusal.reason) == (Exit.ERROR, "invalid_policy")
    assert refusal.error.startswith("anyone: ")
    asks_a_host = saved("asks", '{"version": 1, "trust": "verifier"}')
    assert verify(receipt, policies=["policy", asks_a_host]).reason == "invalid_policy"
    assert "not milliseconds" in verify(receipt, "--at=1900000000000").error
    os.mkdir("empty")
    assert "has no *.json file" in verify("empty").error
    for contents in b"", b"[" * 100_000, b" " * 2_000_000:
        assert checks_failed(verify(saved("bad", contents))) == ["format"]


def test_a_folder_gives_each_receipt_once(call, verify):
    receipt = call().receipt
    saved("kept/._copied.json", b"\0")
    saved("kept/notes.txt", "no receipt")
    audit = verify(f"./{receipt}", "kept/", "kept")
    assert (audit.verified, [each["files"] for each in audit.calls]) == (True, [[receipt]])


def test_revocation_is_judged_at_the_time_of_the_call(call, verify):
    def revocations(*statements, as_of=None):
        return "--revocations", saved("revoked", Snapshot(statements, as_of=as_of).to_json())

    receipt, now = call().receipt, time.time()
    before, after = (revoke(CHAIN, ROOT, issued_at=now + seconds) for seconds in (-600, 5))
    assert checks_failed(verify(receipt, *revocations(before))) == ["chain"]
    assert verify(receipt, *revocations(after)).verified

    assert "Not checked: revocation, since" in verify(receipt, as_json=False).out
    assert "revocation after" in verify(receipt, *revocations(as_of=now - 600), as_json=False).out
    assert "revocation" not in verify(receipt, *revocations(), as_json=False).out


def test_the_tree(call, verify, agent):
    def handle(task):
        if task.subject == task.user:
            for name in "second", "third":
                reply = client.send_sealed_task("read", identity=task.identity, receipt=True)
                saved(name, reply.receipt.to_json())

    client, agent.handle = Client(agent.url, None, trust=Trust.pinned_key(AGENT.public_key)), handle
    first = call("--grant=read", f"--grant={HOSTILE}")
    copy = saved(
        "copy", Receipt.from_json(Path(first.receipt).read_bytes()).without_salts().to_json()
    )
    shown = verify("second", "third", first.receipt, copy, as_json=False)
    lines = shown.out.splitlines()
    assert [line.partition(",")[0] for line in lines if ", started " in line] == [
        "read: accepted",
        "|-- read: accepted",
        "`-- read: accepted",
    ]
    assert f"|   user:     {USER.public_key}" in lines
    assert f"|   granted:  read {json.dumps(HOSTILE)}" in lines
    assert "4 of 4 receipt(s) verified." in lines
    assert (shown.status, "UNPROVEN" in shown.out) == (Exit.OK, False)

    alone = verify("second", as_json=False).out
    assert f"parent:   {first.request_sha256} (UNPROVEN)" in alone
    assert f"sent by:  {AGENT.signer}" in alone


@pytest.mark.usefixtures("run")
def test_the_examples_in_the_docs(agent, monkeypatch):
    monkeypatch.setenv("PATH", str(COMMAND.parent), prepend=os.pathsep)
    os.rename("me.pem", "caller.pem")
    os.rename("policy", "policy.json")
    saved("root.pub", ROOT.public_key)
    [call] = (block for block in code_blocks("docs/cli.md", "sh") if "receipts" in block)
    [audit] = code_blocks("docs/receipts.md", "sh")
    script = call.replace("https://agent.example", agent.url) + audit
    output = subprocess.check_output(["bash", "-ec", script], text=True)
    assert Path("answer.txt").read_text() == "an answer"
    assert "    granted:  write\n" in output


def test_two_answers_to_one_request_fail_the_audit(call, verify):
    receipt = call().receipt
    file = json.loads(Path(receipt).read_text())
    header, claims, _ = file["jws"].split(".")
    claims = json.loads(urlsafe_b64decode(claims + "==")) | {"output": "00" * 32}
    signed = header.encode() + b"." + urlsafe_b64encode(canonicalize(claims)).rstrip(b"=")
    seed = HKDF(SHA256(), 32, None, b"ca2a-response/agent signer/v1").derive(SECRET)
    signature = urlsafe_b64encode(Ed25519PrivateKey.from_private_bytes(seed).sign(signed))
    other = saved(
        "second", json.dumps(file | {"jws": (signed + b"." + signature).decode().rstrip("=")})
    )

    assert verify(other).verified
    audit = verify(receipt, other)
    assert (checks_failed(audit), [each["conflict"] for each in audit.calls]) == ([], [True, True])
    assert "CONFLICT" in verify(receipt, other, as_json=False).out
