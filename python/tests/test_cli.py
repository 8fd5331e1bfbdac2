"""The `ca2a-response` command."""

import json
import os
import signal
import socket
import stat
import subprocess
import threading
import time
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace

import pytest
from ca2a_runtime.errors import CA2AError
from support import CANARY, COMMAND, WITH_NO_ROOM, public_data, reference_agent, run_command

from ca2a_response import Chain, ChannelKey, SigningKey


class Exit(IntEnum):
    """The exit codes that docs/cli.md promises."""

    OK = 0
    ERROR = 1
    USAGE = 2
    DENIED = 3
    UNAUTHENTICATED = 4
    LOST = 5
    NOT_SENT = 6
    INTERRUPTED = 130


@pytest.fixture
def run(tmp_path, monkeypatch, peer):
    """Runs the command in a folder that holds `me.key` and `chain.json`."""
    monkeypatch.chdir(tmp_path)
    Path("me.key").write_text(peer.holder_pem)
    Path("chain.json").write_text(json.dumps({"chain": peer.chain}, indent=2))
    return lambda line, *more, **options: run_command(*line.split(), *more, **options)


@pytest.fixture
def call(run, peer):
    def call(options="--unattested", *more, url=peer.reference_url, capability="read"):
        line = f"call {url} {capability} --key me.key --chain chain.json --json {options}"
        result = run(line, *more)
        return SimpleNamespace(exit=result.status, **json.loads(result.out))

    return call


@pytest.mark.parametrize(("option", "kind"), [("", SigningKey), ("--channel", ChannelKey)])
def test_keygen_writes_a_private_file(run, option, kind):
    mask = os.umask(0)
    try:
        made = run(f"keygen new.pem {option}")
    finally:
        os.umask(mask)
    assert stat.S_IMODE(Path("new.pem").stat().st_mode) == 0o600
    assert made.out == kind.parse(Path("new.pem").read_bytes()).public_key + "\n"
    shown = run(f"public-key new.pem --json {option}")
    assert json.loads(shown.out)["public_key"] == made.out.strip()
    assert run(f"public-key new.pem {option}").out == made.out


def test_public_key_shows_an_agents_signer(run):
    Path("agent.pem").write_text((key := ChannelKey.generate()).to_pem())
    assert run("public-key agent.pem --channel").err == f"signer: {key.signer}\n"
    assert run("public-key agent.pem --signer").out == f"{key.signer}\n"
    shown = run("public-key agent.pem --json --write-policy policy.json")
    assert json.loads(shown.out) == {"public_key": key.public_key, "signer": key.signer}
    policy = json.loads(Path("policy.json").read_text())
    assert (policy["keys"], policy["signers"]) == ([key.public_key], [key.signer])
    assert run("public-key me.key --signer").status == Exit.ERROR


def test_nothing_is_overwritten(run, peer):
    Path("link").symlink_to("elsewhere")
    grant = f"delegate --key me.key --subject {peer.root_key} --scope read --out"
    for line in "keygen me.key", "keygen link", f"{grant} me.key":
        result = run(line)
        assert result.status == Exit.ERROR
        assert result.out == ""
        assert "the file exists" in result.err
    assert Path("me.key").read_text() == peer.holder_pem
    assert not Path("elsewhere").exists()


def test_a_failed_write_leaves_no_file(run):
    result = run("keygen new.pem", under=WITH_NO_ROOM)
    assert (result.status, result.out) == (Exit.ERROR, "")
    assert result.err.startswith("ca2a-response: new.pem: File too large")
    assert not Path("new.pem").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_chain_that_cannot_be_printed_is_a_failure(run, peer):
    line = f"delegate --key me.key --subject {peer.root_key} --scope read"
    result = run(line, under=("bash", "-c", 'exec "$@" >/dev/full', "bash"))
    assert result.status == Exit.ERROR
    assert "standard output: No space left" in result.err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_outcome_that_cannot_be_printed_goes_to_standard_error(run, peer):
    line = f"call {peer.reference_url} read --key me.key --chain chain.json --unattested"
    result = run(line, under=("bash", "-c", 'exec "$@" >/dev/full', "bash"))
    assert result.status == Exit.OK
    assert "No space left" in result.err
    assert "accepted" in result.err


def test_a_secret_in_place_of_its_path_is_not_quoted(run):
    pem, digits = SigningKey.generate().to_pem(), "5e" * 32
    root = SigningKey.generate().public_key
    serve = f"serve --echo --capability read --trusted-issuer {root} --tls-key me.key"
    for line, option, secret in [
        ("public-key", "", pem),
        ("keygen new.pem", "--import-hex=", digits),
        (serve, "--tls-cert=", pem),
    ]:
        error = run(line, option + secret).err
        assert "not the key itself" in error
        assert max(secret.split(), key=len) not in error


def test_public_key_writes_both_files_or_neither(run):
    run("keygen agent.pem --channel")
    assert run("public-key agent.pem --write-policy new --public-out me.key").status == Exit.ERROR
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("words", "completion"),
    [("verify-r", "verify-receipt"), ("keygen --imp", "--import-hex"), ("completions z", "zsh")],
)
def test_bash_completes(run, words, completion):
    Path("script").write_text(run("completions bash").out)
    script = f"""
        source ./script
        read -r _ function _ < <(complete -p ca2a-response | grep -o -e '-F .*')
        COMP_WORDS=(ca2a-response {words}) COMP_CWORD={len(words.split())}
        $function ca2a-response "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True) == f"{completion}\n"


@pytest.mark.parametrize("shell", ["elvish", "fish", "powershell", "zsh"])
def test_other_shells_get_a_script(run, shell):
    script = run(f"completions {shell}").out
    assert "max-revocation-staleness" in script
    assert json.loads(run(f"completions {shell} --json").out)["script"].strip() == script.strip()


def test_a_delegated_key_can_call(run, call):
    grant = f"delegate --key me.key --chain chain.json --subject {run('keygen new.pem').out}"
    assert "not in the parent" in run(f"{grant} --scope admin").err
    assert run(f"{grant} --scope read --id hop --valid-for 2h --out new.json").status == Exit.OK
    leaf = Chain(json.loads(Path("new.json").read_text())["chain"]).leaf
    assert leaf.not_after == pytest.approx(time.time() + 7200, abs=600)
    reply = call("--unattested --key new.pem --chain new.json")
    assert reply.body["record"]["credential_id"] == "hop"


def test_delegate_reads_times_and_refuses_ambiguous_ones(run, peer):
    grant = f"delegate --key me.key --subject {peer.root_key} --scope b --scope a"
    leaf = Chain.from_json(
        run(f"{grant} --not-before 1970-01-01T02:00+01:00 --valid-for 1m").out
    ).leaf
    assert leaf.scope == ("a", "b")
    assert leaf.not_before == 3600
    assert leaf.not_after == 3660
    never = run(f"{grant} --not-after 9999-12-31T23:59:59Z")
    assert Chain.from_json(never.out).leaf.not_after == 253_402_300_799
    for ambiguous in "--not-after 2030-01-31", "--not-after 01/02/2030", "--valid-for 5M":
        assert run(f"{grant} {ambiguous}").status == Exit.USAGE


@pytest.mark.parametrize("span", ["5400", "5400s", "90m", "1.5h", "5400000ms"])
def test_a_span_has_several_forms(run, peer, span):
    line = f"delegate --key me.key --subject {peer.root_key} --scope a --not-before 0 --valid-for"
    assert Chain.from_json(run(line, span).out).leaf.not_after == 5400


def test_a_call_must_say_whom_it_trusts(run, peer):
    result = run(f"call {peer.reference_url} read --key me.key --chain chain.json")
    assert result.status == Exit.USAGE
    assert all(option in result.err for option in ("--pin", "--policy", "--unattested"))


def test_accepted(call, peer):
    Path("fields.json").write_text('{"parts": []}', "utf-8-sig")
    reply = call(
        f"--pin {'0a' * 32} --pin {peer.channel_key.upper()} --record-id r-1 --attest-software",
        *("--parent-record-hash", "ab", "--message-fields", "fields.json", "--header", "A: b"),
    )
    assert reply.exit == Exit.OK
    assert reply.outcome == "accepted"
    assert reply.assurance == "pinned"
    record = reply.body["record"]
    assert (record["record_id"], record["parent_record_hash"]) == ("r-1", "ab")
    assert record["caller_attestation"] == "software-only"


def test_the_payload_arrives_byte_for_byte(call, peer):
    def handle(message):
        opened.append((result := original(message)).payload)
        return result

    Path("payload").write_bytes(b"\xef\xbb\xbf\r\n\xff")
    with reference_agent(peer.root_key) as (url, node):
        opened, original, node.handle = [], node.handle, handle
        call("--unattested --payload é", url=url)
        call("--unattested --payload-file payload", url=url)
    assert opened == ["é".encode(), b"\xef\xbb\xbf\r\n\xff"]


def test_denied(call):
    reply = call(capability="write")
    assert reply.exit == Exit.DENIED
    assert reply.outcome == "denied"
    assert reply.execution == "unknown"
    assert reply.status == 403
    assert reply.code == "SCOPE_NOT_PERMITTED"


def test_unauthenticated(call, peer):
    with reference_agent(peer.root_key) as (url, node):
        node.handle_authenticated = lambda _: (200, {"accepted": CANARY})
        reply = call(url=url)
    assert reply.exit == Exit.UNAUTHENTICATED
    assert reply.reason == "malformed_reply"
    assert reply.unverified_status == 200
    assert CANARY not in repr(reply)


def test_lost(call, peer):
    with reference_agent(peer.root_key) as (url, node):
        node.handle_authenticated = lambda _: 1 / 0
        reply = call(url=url)
    assert reply.exit == Exit.LOST
    assert reply.outcome == "lost"
    assert reply.execution == "unknown"


def test_not_sent(call):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        reply = call(url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert reply.exit == Exit.NOT_SENT
    assert reply.reason == "connection_failed"
    assert reply.execution == "not_started"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--key absent", "absent: No such file"),
        ("--key .", ".: Is a directory"),
        ("--key chain.json", "chain.json: the key file does not hold PKCS#8"),
        ("--chain me.key", "me.key: the chain has"),
        ("--payload-file large", "large: the file has more than"),
        ("--ca-file chain.json", "chain.json: "),
        ("--header Authorization", "NAME: VALUE"),
        ("--header A:1 --header a:2", "a new name"),
        ("--timeout nan", "timeout"),
    ],
)
def test_bad_input_names_its_cause(call, options, cause):
    Path("large").write_bytes(bytes(2**20 + 1))
    reply = call(f"--unattested {options}")
    assert reply.exit == Exit.NOT_SENT
    assert reply.outcome == "not_sent"
    assert cause in reply.error


def test_files_as_windows_saves_them(call, peer):
    files = {
        "me.key": peer.holder_pem,
        "chain.json": json.dumps(peer.chain, indent="\t"),
        "policy.json": '{"version": 1,\n"trust": "unattested"}',
    }
    for name, text in files.items():
        Path(name).write_text(text + "\n\n", "utf-8-sig", newline="\r\n")
    assert call("--policy policy.json").exit == Exit.OK


def test_a_peers_text_cannot_drive_the_terminal(run, peer):
    def handle(_):
        raise CA2AError(text, detail=text)

    text = "é\x1b[2J\x9b\x7f\u202e\u2028\r\noutcome: accepted"
    with reference_agent(peer.root_key) as (url, node):
        node.handle = handle
        line = f"call {url} read --key me.key --chain chain.json --unattested"
        readable, as_json = run(line).out, run(f"{line} --json").out
    assert (readable + as_json).replace("\n", "").isprintable()
    assert "é\\u001b[2J" in readable
    assert [row.split() for row in readable.split("\n") if row.startswith("outcome")] == [
        ["outcome:", "denied"]
    ]
    assert json.loads(as_json)["message"] == text


def test_control_c_prints_the_outcome(run, peer):
    def stall(_):
        process.send_signal(signal.SIGINT)
        finished.wait()
        return 200, {}

    finished = threading.Event()
    # An ignored SIGINT, as a shell's background job has, would be inherited.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with reference_agent(peer.root_key) as (url, node):
        node.handle_authenticated = stall
        line = f"call {url} read --key me.key --chain chain.json --unattested --json"
        process = subprocess.Popen([COMMAND, *line.split()], stdout=-1, stderr=-1)
        out, err = process.communicate()
        finished.set()
    reply = json.loads(out)
    assert process.returncode == Exit.INTERRUPTED
    assert err == b""
    assert (reply["outcome"], reply["reason"]) == ("lost", "cancelled")


def test_a_closed_pipe_keeps_the_exit_code(run, peer):
    reader, writer = os.pipe()
    os.close(reader)
    line = f"call {peer.reference_url} write --key me.key --chain chain.json --unattested"
    with open(writer) as pipe:
        result = subprocess.run([COMMAND, *line.split()], stdout=pipe, stderr=subprocess.PIPE)
    assert result.returncode == Exit.DENIED
    assert result.stderr == b""


@pytest.mark.parametrize("platform", ["sev-snp", "tdx"])
def test_a_hardware_policy(call, peer, hardware, platform):
    provider = hardware[platform]()
    Path("policy.json").write_text(json.dumps(provider.policy()))
    with reference_agent(peer.root_key, provider=provider) as (url, _):
        reply = call("--policy policy.json", url=url)
    assert (reply.assurance, reply.measurement) == ("hardware", f"sha384:{provider.measurement}")
    assert call("--policy policy.json").reason == "untrusted_peer"


def test_inspect_sev_snp(run):
    def inspect(guest, vcek):
        files = [folder / name for name in (vcek, "milan-ask.pem", "milan-ark.pem")]
        report = folder / f"{guest}-report.bin"
        return run("inspect --json --at 1780272000", report, "--certificates", *files)

    folder = public_data() / "sev-snp"
    assert json.loads(inspect("milan", "milan-vcek.pem").out)["product"] == "milan"
    refusal = inspect("milan-debug", "milan-debug-vcek.der")
    assert refusal.status == Exit.ERROR
    assert json.loads(refusal.out)["check"] == "debug"


def test_inspect_tdx(run):
    folder = public_data() / "tdx"
    files = folder / "v4-quote.bin", "--collateral", folder / "v4-collateral.json"
    assert "UpToDate" in run("inspect --at 2025-07-01T00:00Z", *files).out
    assert "the validity check" in run("inspect", *files).err


def test_a_failed_connection_names_the_flag_to_check(call):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = call("--unattested --proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert "to the proxy (check --proxy)" in result.error
    assert call("--unattested --proxy http://127.0.0.1:0").error.startswith("--proxy has a port")
