"""The TPM attester, on swtpm."""

import hashlib
import json
import os
import signal
import subprocess
import threading
import tty
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, TCPServer
from types import SimpleNamespace

import pytest
from ca2a_runtime.tee.base import AttestationReport
from ca2a_verify.tpm import verify_tpm_report
from command import COMMAND

from ca2a_response import NotSent
from ca2a_response.attesters import AttesterError, TpmAttester
from ca2a_response.evidence import verify_tpm

from . import SyntheticTpm
from .pki import issue, pem
from .stand_ins import serving
from .test_attesters import BINDING, assert_attests_either_end
from .tpm import public_pem

UNEXTENDED = f"sha256:{hashlib.sha256(bytes(8 * 32)).hexdigest()}"
QUOTE, PCR_READ = (0x158).to_bytes(4), (0x17E).to_bytes(4)


def certified(public_key):
    """The PEM of the key's chain, and of its root."""
    _, ca, root = SyntheticTpm().chain
    holder = SimpleNamespace(public_key=lambda: public_key)
    return pem(issue("swtpm", holder, ca), ca, root), pem(root)


@pytest.mark.parametrize(
    ("handle", "algorithm"),
    [
        (0x81000010, "rsa2048:rsassa-sha256:null"),
        (0x81000011, "ecc256:ecdsa-sha256:null"),
        (0x81000012, "rsa2048:rsapss-sha256:null"),
    ],
)
def test_a_real_quote_satisfies_us_and_the_reference(parties, tpm, handle, algorithm):
    key = tpm.create_key(handle, algorithm)
    chain, root = certified(key)
    attester = TpmAttester(tcti=tpm.tcti, key_handle=handle, certificates=chain)
    policy = {"version": 1, "trust": "tpm", "measurements": [UNEXTENDED]}
    assert_attests_either_end(parties, attester, policy | {"roots": root})
    key_pem = public_pem(SimpleNamespace(public_key=lambda: key)).decode()
    assert_attests_either_end(parties, attester, policy | {"attestation_keys": key_pem})
    assert attester(BINDING).attestation_key_pem.decode() == key_pem

    fields = dict(vars(attester(BINDING)))
    fields["measurement"] = fields.pop("claimed_measurement")
    report = AttestationReport(public_key=BINDING.public_key, nonce=BINDING.nonce, **fields)
    assert verify_tpm_report(report, BINDING.nonce, trusted_roots_pem=root.encode()) == UNEXTENDED


def test_serve_sends_renewed_certificates_after_a_reload(parties, tpm, tmp_path):
    certificates = tmp_path / "chain.pem"
    chain, root = certified(tpm.key)
    leaf, end, _ = chain.partition("-----END CERTIFICATE-----")
    certificates.write_text(leaf + end)
    serve = [COMMAND, "serve", "--json", "--port=0", "--echo", "--capability=read"]
    serve += [f"--trusted-issuer={parties.key.public_key}", "--attest=tpm", f"--tcti={tpm.tcti}"]
    serve += [f"--tpm-certificates={certificates}"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            policy = {"version": 1, "trust": "tpm", "measurements": [UNEXTENDED], "roots": root}
            with pytest.raises(NotSent, match="the chain check"):
                parties.client(url, policy).connect()
            certificates.write_text(chain)
            process.send_signal(signal.SIGHUP)
            assert b"reloaded" in next(line for line in process.stderr if b"settings" in line)
            assert parties.client(url, policy).connect().assurance == "hardware"
        finally:
            process.terminate()


def test_another_boot_is_refused(parties, tpm):
    chain, root = certified(tpm.key)
    url = parties.agent(attester=TpmAttester(tcti=tpm.tcti, certificates=chain, pcr_selection=[9]))
    unextended = f"sha256:{hashlib.sha256(bytes(32)).hexdigest()}"
    terms = {"roots": root, "pcr_selection": [9], "measurements": [unextended]}
    client = parties.client(url, {"version": 1, "trust": "tpm", **terms})
    client.connect()
    tpm.run("pcrextend", f"9:sha256={'ab' * 32}")
    with pytest.raises(NotSent, match="the measurement check"):
        client.connect()


@pytest.mark.parametrize("algorithm", ["ecc256:ecdsa-sha384:null", "ecc256:ecschnorr-sha256:null"])
def test_a_key_of_another_scheme_is_named(tpm, algorithm):
    tpm.create_key(0x81000013, algorithm)
    try:
        with pytest.raises(AttesterError, match="RSASSA, RSAPSS or ECDSA, and SHA-256"):
            TpmAttester(tcti=tpm.tcti, key_handle=0x81000013)(BINDING)
    finally:
        tpm.run("evictcontrol", "-c", "0x81000013")


def test_a_tpms_fault_is_named(tpm):
    with pytest.raises(AttesterError, match=r"0x81000099 failed: .*nothing at that handle"):
        TpmAttester(tcti=tpm.tcti, key_handle=0x81000099)(BINDING)
    for kind in "device:", "swtpm:path=":
        with pytest.raises(AttesterError, match=r"the TPM at .*/absent: No such file"):
            TpmAttester(tcti=f"{kind}{tpm.folder}/absent")(BINDING)


def test_a_file_is_not_taken_for_a_device(tmp_path):
    (tmp_path / "notes").write_text("precious")
    with pytest.raises(AttesterError, match="not a character device"):
        TpmAttester(tcti=f"device:{tmp_path}/notes")(BINDING)
    assert (tmp_path / "notes").read_text() == "precious"


def verified(attester):
    evidence = attester(BINDING)
    claims = verify_tpm(
        evidence.raw_evidence, evidence.quote_signature, evidence.attestation_key_pem
    )
    assert claims.extra_data == BINDING.digest("tpm").hex()
    assert claims.measurement == evidence.claimed_measurement
    return claims.measurement


@contextmanager
def relay(exchange):
    """Yields the settings for a port at which `exchange` answers each command."""

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                self.request.sendall(exchange(self.request.recv(4096)))

    with serving(TCPServer(("127.0.0.1", 0), Handler)) as server:
        yield f"host=127.0.0.1,port={server.server_address[1]}"


def test_no_program_is_needed(tpm, monkeypatch):
    monkeypatch.setenv("PATH", str(tpm.folder))
    assert verified(TpmAttester(tcti=tpm.tcti)) == UNEXTENDED


# swtpm also understands the framing of Microsoft's simulator.
@pytest.mark.parametrize("name", ["swtpm", "mssim"])
def test_a_simulator_on_a_port(tpm, name):
    with relay(tpm.exchange) as settings:
        assert verified(TpmAttester(tcti=f"{name}:{settings}")) == UNEXTENDED


def test_threads_share_a_device(tpm):
    """The device is a terminal, which like /dev/tpm0 has one command under way at a time."""
    far, near = os.openpty()
    tty.setraw(near)

    def answer():
        with suppress(OSError), open(far, "r+b", buffering=0) as device:
            while command := device.read(4096):
                device.write(tpm.exchange(command))

    threading.Thread(target=answer, daemon=True).start()
    with open(near), ThreadPoolExecutor(4) as threads:
        attester = TpmAttester(tcti=f"device:{os.ttyname(near)}")
        assert set(threads.map(verified, [attester] * 8)) == {UNEXTENDED}


def bare_response(code, size=10):
    return b"\x80\x01" + size.to_bytes(4) + code.to_bytes(4)


def test_a_command_is_repeated_when_the_tpm_asks(tpm):
    refusals = [bare_response(code) for code in (0x908, 0x90A, 0x922)]
    with relay(lambda command: refusals.pop() if refusals else tpm.exchange(command)) as settings:
        assert verified(TpmAttester(tcti=f"swtpm:{settings}")) == UNEXTENDED


@pytest.mark.parametrize("extensions", [2, 3])
def test_a_quote_is_repeated_while_its_pcrs_change(tpm, extensions):
    left = [f"16:sha256={'ab' * 32}"] * extensions

    def exchange(command):
        response = tpm.exchange(command)
        if command[6:10] == QUOTE and response[6:10] == bytes(4) and left:
            tpm.run("pcrextend", left.pop())
        return response

    with relay(exchange) as settings:
        attester = TpmAttester(tcti=f"swtpm:{settings}", pcr_selection=[0, 16])
        if extensions == 3:
            with pytest.raises(AttesterError, match="the PCRs changed"):
                attester(BINDING)
        assert verified(attester) == verified(attester)
    assert not left


def test_a_missing_bank_is_named(tpm):
    none_read = bytes(4) + (1).to_bytes(4) + b"\0\x0b\3" + bytes(3) + bytes(4)

    def exchange(command):
        if command[6:10] == PCR_READ:
            return bare_response(0, 10 + len(none_read)) + none_read
        return tpm.exchange(command)

    with relay(exchange) as settings, pytest.raises(AttesterError, match="SHA-256 bank lacks"):
        TpmAttester(tcti=f"swtpm:{settings}")(BINDING)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (b"", "no answer"),
        (bare_response(0, size=100), "no answer"),
        (bare_response(0, size=2**32 - 1) + bytes(5000), "no answer"),
        (bare_response(0, size=0), "malformed"),
        (bare_response(0), "the TPM's key must"),
        (bare_response(0x101), r"the TPM refused \(code 0x101\)"),
    ],
    ids=["none", "cut", "endless", "sizeless", "empty", "failure"],
)
def test_a_bad_response_is_named(response, cause):
    with relay(lambda _: response) as settings, pytest.raises(AttesterError, match=cause):
        TpmAttester(tcti=f"swtpm:{settings}")(BINDING)


def test_a_silent_device_is_given_up():
    far, near = os.openpty()
    with open(far), open(near), pytest.raises(AttesterError, match=r"no answer.*timed out"):
        TpmAttester(tcti=f"device:{os.ttyname(near)}")(BINDING)
