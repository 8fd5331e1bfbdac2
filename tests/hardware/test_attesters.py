"""The attesters in whole calls. Every path and address that they use is a stand-in's."""

import hashlib
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from ca2a_runtime.tee.base import AttestationReport
from ca2a_verify.tpm import verify_tpm_report
from cryptography.hazmat.primitives.serialization import Encoding

from ca2a_response import Binding, Denied, NotSent, Trust, _native
from ca2a_response.attesters import (
    AttesterError,
    AzureAttester,
    Endorsements,
    InvalidConfiguration,
    SevSnpAttester,
    TdxAttester,
    TpmAttester,
    _renewed,
)

from . import SyntheticAzure, SyntheticSevSnp, SyntheticTdx, SyntheticTpm, pki
from .pki import issue, pem
from .seeds import CAPTURED, intel_replies
from .stand_ins import ARK, ASK, VCEK, VLEK, certificate_table
from .tpm import public_pem

BINDING = Binding("callee", "09" + "00" * 31, "nonce")
UNEXTENDED = f"sha256:{hashlib.sha256(bytes(8 * 32)).hexdigest()}"
DAY = 24 * 3600


def attester_on(host, configfs, service, **settings):
    configfs.host = host
    service.endorse(host)
    kind = TdxAttester if host.platform == "tdx" else SevSnpAttester
    return kind(tsm_path=configfs.path, endorsements=Endorsements(mirror=service.url, **settings))


def assert_attests_either_end(parties, attester, policy):
    url = parties.agent(
        attester=attester,
        caller_trust=Trust.from_policy(policy),
        require_caller_attestation="hardware",
    )
    client = parties.client(url, policy)
    for send in (client.send_task, client.send_sealed_task):
        reply = send("read", attester=attester)
        assert (reply.assurance, reply.body["caller_attestation"]) == ("hardware", "hardware")
    with pytest.raises(Denied):
        client.send_task("read")


@pytest.mark.parametrize(
    ("host", "requests"),
    [
        (SyntheticSevSnp(carried=True), 2),
        (SyntheticSevSnp(carried=True, product="Genoa"), 2),
        (SyntheticSevSnp(carried=True, product="Turin", version=5), 2),
        (SyntheticTdx(carried=True), 4),
    ],
    ids=["milan", "genoa", "turin", "tdx"],
)
def test_a_guest_fetches_its_endorsements_once(parties, configfs, service, host, requests):
    assert_attests_either_end(parties, attester_on(host, configfs, service), host.policy())
    assert len(service.requests) == requests
    assert not any(configfs.path.iterdir())


@pytest.mark.parametrize(
    ("csp_id", "kinds", "requests"),
    [(None, [VCEK, ASK, ARK], []), ("cloud", [VLEK], ["/vlek/v1/Milan/cert_chain"])],
)
def test_only_what_the_host_lacks_is_fetched(parties, configfs, service, csp_id, kinds, requests):
    host = SyntheticSevSnp(carried=True, csp_id=csp_id)
    configfs.table = certificate_table(dict(zip(kinds, host.chain, strict=False)))
    assert_attests_either_end(parties, attester_on(host, configfs, service), host.policy())
    assert service.requests == requests


@pytest.mark.parametrize("link", range(3), ids=["vcek", "ask", "ark"])
@pytest.mark.parametrize("offset", [4, -1], ids=["structure", "signature"])
def test_a_damaged_certificate_from_the_host_is_fetched(configfs, service, link, offset):
    host = SyntheticSevSnp()
    table = certificate_table(dict(zip([VCEK, ASK, ARK], host.chain, strict=True)))
    der = host.chain[link].certificate.public_bytes(Encoding.DER)
    damaged = bytearray(der)
    damaged[offset] ^= 1
    configfs.table = table.replace(der, damaged)
    evidence = attester_on(host, configfs, service)(BINDING)
    assert evidence.attestation_key_chain_pem.decode() == host.endorsements()


def test_a_guest_may_carry_nothing(parties, configfs):
    configfs.host = SyntheticSevSnp()
    attester = SevSnpAttester(tsm_path=configfs.path, endorsements=None)
    assert_attests_either_end(parties, attester, configfs.host.policy())


def test_an_old_report_needs_its_product_named(configfs, service):
    host = SyntheticSevSnp(version=2)
    with pytest.raises(AttesterError, match="set the product"):
        attester_on(host, configfs, service)(BINDING)
    evidence = attester_on(host, configfs, service, product="milan")(BINDING)
    assert evidence.attestation_key_chain_pem.decode() == host.endorsements()


def test_a_guest_that_moves_gets_its_new_hosts_certificates(configfs, service):
    attester = attester_on(SyntheticSevSnp(), configfs, service)
    attester(BINDING)
    configfs.host = SyntheticSevSnp(host="another")
    service.endorse(configfs.host)
    assert attester(BINDING).attestation_key_chain_pem.decode() == configfs.host.endorsements()


def test_a_missing_or_foreign_driver_is_named(configfs):
    with pytest.raises(AttesterError, match=r"Linux 6\.7"):
        TdxAttester(tsm_path=configfs.path / "absent/report", endorsements=None)(BINDING)
    configfs.host = SyntheticSevSnp()
    with pytest.raises(AttesterError, match="another driver than tdx_guest"):
        TdxAttester(tsm_path=configfs.path, endorsements=None)(BINDING)
    assert not any(configfs.path.iterdir())


@pytest.fixture
def clock(monkeypatch):
    """The attesters' clock. `settle` waits for a renewal in the background."""
    clock = SimpleNamespace(now=time.time())
    renewals = []

    def thread(**options):
        renewals.append(threading.Thread(**options))
        return renewals[-1]

    monkeypatch.setattr(_renewed, "now", lambda: clock.now)
    monkeypatch.setattr(_renewed, "threading", SimpleNamespace(Lock=threading.Lock, Thread=thread))
    clock.settle = lambda: [renewal.join() for renewal in renewals]
    return clock


def test_collateral_is_renewed_before_it_lapses(parties, configfs, service, clock):
    host = SyntheticTdx(carried=True)
    url = parties.agent(attester=attester_on(host, configfs, service))
    parties.client(url, host.policy()).connect()
    stricter = parties.client(url, host.policy() | {"min_tcb_evaluation_data_number": 18})

    service.endorse(SyntheticTdx(editions=(18, 18)))
    clock.now += DAY
    with pytest.raises(NotSent, match="the tcb check"):
        stricter.connect()
    clock.settle()
    assert stricter.send_task("read").assurance == "hardware"
    assert len(service.requests) == 8


@pytest.mark.parametrize("host", [SyntheticSevSnp(), SyntheticTdx()], ids=["sev-snp", "tdx"])
@pytest.mark.parametrize("fault", ["absent", "garbage"])
def test_an_outage_is_outlasted_until_the_lapse(configfs, service, clock, caplog, host, fault):
    attester = attester_on(host, configfs, service)
    carried = attester(BINDING).attestation_key_chain_pem
    service.routes = dict.fromkeys(service.routes, (b"<html>", {})) if fault == "garbage" else {}
    clock.now += DAY
    attester(BINDING)
    clock.settle()
    assert "A renewal failed" in caplog.text

    asked = len(service.requests)
    assert attester(BINDING).attestation_key_chain_pem == carried
    clock.settle()
    assert len(service.requests) == asked

    clock.now += 30 * DAY
    with pytest.raises(AttesterError):
        attester(BINDING)
    asked = len(service.requests)
    with pytest.raises(AttesterError):
        attester(BINDING)
    assert len(service.requests) == asked


@pytest.mark.parametrize(
    "host", [SyntheticSevSnp(expired="vcek"), SyntheticTdx(expired="pck_crl")], ids=["amd", "intel"]
)
def test_lapsed_endorsements_are_not_carried(configfs, service, clock, host):
    attester = attester_on(host, configfs, service)
    with pytest.raises(AttesterError, match=r"no current|expired"):
        attester(BINDING)
    service.endorse(type(host)())
    clock.now += _renewed.RETRY_SECONDS + 1
    assert attester(BINDING).attestation_key_chain_pem


class Unsigned(SyntheticTdx):
    def collateral(self):
        return super().collateral() | {"tcb_info_signature": "00" * 64}


class Unchained(SyntheticTdx):
    def collateral(self):
        return super().collateral() | {"qe_identity_issuer_chain": "junk"}


@pytest.mark.parametrize(
    "source",
    [
        Unsigned(),
        Unchained(),
        SyntheticTdx(expired="signer"),
        SyntheticTdx(fmspc="00bb00000000"),
        SyntheticTdx(vendor="forger"),
    ],
    ids=["signature", "chain", "signer", "fmspc", "root"],
)
def test_a_bad_renewal_replaces_nothing(configfs, service, clock, caplog, source):
    attester = attester_on(SyntheticTdx(), configfs, service)
    carried = attester(BINDING).attestation_key_chain_pem
    paths = list(service.routes)
    service.endorse(source)
    service.routes = dict(zip(paths, service.routes.values(), strict=True))
    clock.now += DAY
    attester(BINDING)
    clock.settle()
    assert "A renewal failed" in caplog.text
    assert attester(BINDING).attestation_key_chain_pem == carried


@pytest.mark.parametrize(
    "options",
    [{"tcb_status": "OutOfDate"}, {"pce_svn": 1}, {"td_attributes": 1}, {"td_attributes": 0}],
)
def test_judging_the_host_is_left_to_the_peer(configfs, service, options):
    assert attester_on(SyntheticTdx(**options), configfs, service)(
        BINDING
    ).attestation_key_chain_pem


def lapse_of(quote, collateral, now):
    tcb_info, qe_identity, pck_crl, root_crl, signers, pck_issuers = intel_replies(collateral)
    replies = [(tcb_info, signers), (qe_identity, signers), (pck_crl, pck_issuers)]
    replies = [(body, chain.decode()) for body, chain in replies]
    return _native.tdx_carry(quote, replies, root_crl, now)[1]


def test_collateral_lapses_with_its_signers(monkeypatch):
    host = SyntheticTdx()
    with monkeypatch.context() as earlier:
        earlier.setattr(pki, "NOW", pki.NOW - timedelta(days=20))
        lapses = host.parties["signer"].certificate.not_valid_after_utc.timestamp()
    assert lapse_of(host.evidence(bytes(64)), host.collateral(), int(time.time())) == lapses


@pytest.mark.skipif(not CAPTURED.is_dir(), reason="needs the test data in ../shared/data")
def test_intels_own_collateral_is_carried():
    cases = json.loads((Path(__file__).parents[1] / "vectors/evidence.json").read_text())["cases"]
    case = next(case for case in cases if case["platform"] == "tdx" and "measurement" in case)
    quote = (CAPTURED / case["evidence"]).read_bytes()
    collateral = json.loads((CAPTURED / case["endorsements"][0]).read_bytes())
    assert 0 < lapse_of(quote, collateral, case["at"]) - case["at"] <= 31 * DAY


@pytest.mark.skipif(not CAPTURED.is_dir(), reason="needs the test data in ../shared/data")
def test_amds_own_chain_is_carried():
    cases = json.loads((Path(__file__).parents[1] / "vectors/evidence.json").read_text())["cases"]
    case = next(case for case in cases if case["platform"] == "sev-snp" and "measurement" in case)
    report, *files = (
        (CAPTURED / path).read_bytes() for path in [case["evidence"], *case["endorsements"]]
    )
    assert _native.sev_snp_carry(report, files, case["at"])[0].count("BEGIN CERTIFICATE") == 3


def certified(public_key):
    """The PEM of the key's chain, and of its root."""
    _, ca, root = SyntheticTpm().chain
    holder = SimpleNamespace(public_key=lambda: public_key)
    return pem(issue("swtpm", holder, ca), ca, root), pem(root)


@pytest.mark.parametrize(
    ("handle", "algorithm"),
    [(0x81000010, "rsa2048:rsassa-sha256:null"), (0x81000011, "ecc256:ecdsa-sha256:null")],
)
def test_a_real_quote_satisfies_us_and_the_reference(parties, tpm, handle, algorithm):
    key = tpm.create_key(handle, algorithm)
    chain, root = certified(key)
    attester = TpmAttester(tcti=tpm.tcti, key_handle=handle, certificates=chain)
    policy = {"version": 1, "trust": "tpm", "measurements": [UNEXTENDED]}
    assert_attests_either_end(parties, attester, policy | {"roots": root})
    key_pem = public_pem(SimpleNamespace(public_key=lambda: key)).decode()
    assert_attests_either_end(parties, attester, policy | {"attestation_keys": key_pem})

    fields = dict(vars(attester(BINDING)))
    fields["measurement"] = fields.pop("claimed_measurement")
    report = AttestationReport(public_key=BINDING.public_key, nonce=BINDING.nonce, **fields)
    assert verify_tpm_report(report, BINDING.nonce, trusted_roots_pem=root.encode()) == UNEXTENDED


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


def test_a_tpms_fault_is_named(tpm, monkeypatch):
    with pytest.raises(AttesterError, match="tpm2_quote failed"):
        TpmAttester(tcti=tpm.tcti, key_handle=0x81000099)(BINDING)
    monkeypatch.setenv("PATH", str(tpm.folder))
    with pytest.raises(AttesterError, match="install tpm2-tools"):
        TpmAttester(tcti=tpm.tcti)(BINDING)


@contextmanager
def azure_vm(hardware, tpm, service):
    """A synthetic paravisor that vouches for swtpm's key. Yields its policy."""
    # swtpm's indices hold 2,048 bytes, which is room for one key.
    vm = SyntheticAzure(hardware=hardware, carried=True, key_ids=["HCLAkPub"])
    hcl_report, signed = vm.paravisor(tpm.key)
    service.endorse(vm.host)
    service.td_quotes[hcl_report[32:1056]] = signed
    with tpm.holding(0x01400001, hcl_report[:2048]):
        yield vm.policy() | {"pcrs": {"4": ["sha256:" + "00" * 32]}}


@pytest.mark.parametrize("hardware", ["sev-snp", "tdx"])
def test_an_azure_vm(parties, tpm, service, hardware):
    endorsements = Endorsements(mirror=service.url)
    attester = AzureAttester(endorsements=endorsements, tcti=tpm.tcti, metadata_url=service.url)
    with azure_vm(hardware, tpm, service) as policy:
        assert_attests_either_end(parties, attester, policy)


def test_a_metadata_service_that_gives_no_quote_is_named(tpm, service):
    with azure_vm("tdx", tpm, service):
        service.td_quotes.clear()
        with pytest.raises(AttesterError, match="sent no quote"):
            AzureAttester(endorsements=None, tcti=tpm.tcti, metadata_url=service.url)(BINDING)


def test_serve_inspect_and_call(parties, command, tpm, service):
    Path("me.key").write_text(parties.key.to_pem())
    Path("chain.json").write_text(parties.identity.chain.to_json())
    attest = ["--attest=azure", f"--tcti={tpm.tcti}"]
    attest += [f"--mirror={service.url}", f"--metadata-url={service.url}"]
    with azure_vm("tdx", tpm, service) as policy:
        Path("roots.pem").write_text(policy["hardware"]["roots"])
        Path("callers.json").write_text(json.dumps(policy))
        serve = [
            *(sys.executable, "-m", "ca2a_response", "serve", "--json", "--port=0", *attest),
            *(f"--trusted-issuer={parties.key.public_key}", "--capability=read"),
            *("--echo", "--caller-policy=callers.json"),
        ]
        with subprocess.Popen(serve, stdout=subprocess.PIPE) as process:
            try:
                agent = json.loads(process.stdout.readline())
                found = command("inspect", agent["url"], "--roots=roots.pem", "--write-policy=p")
                assert found.out["channel_key"] == agent["channel_key"]
                me = ["--key=me.key", "--chain=chain.json", *attest]
                reply = command("call", agent["url"], "read", "--policy=p", *me)
            finally:
                process.terminate()
    assert (reply.status, reply.out["assurance"]) == (0, "hardware")


def test_serve_does_not_start_without_evidence(parties, command, tmp_path):
    root = parties.key.public_key
    serve = ["serve", "--echo", "--port=0", f"--trusted-issuer={root}", "--capability=read"]
    for options, cause in [
        (["--attest=tdx", "--no-endorsements", f"--tsm-path={tmp_path}/no/such"], "cannot attest"),
        ([f"--tsm-path={tmp_path}"], "--tsm-path needs --attest sev-snp or tdx"),
    ]:
        result = command(*serve, *options)
        assert (result.status, cause in result.out["error"]) == (1, True)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Endorsements, {"mirror": "mirror.invalid"}),
        (Endorsements, {"mirror": "http://user:secret@127.0.0.1"}),
        (Endorsements, {"product": "rome"}),
        (TdxAttester, {"endorsements": True}),
        (TpmAttester, {"key_handle": 3}),
        (TpmAttester, {"certificates": b"\x30\x82"}),
        (TpmAttester, {"pcr_selection": [24]}),
    ],
)
def test_a_bad_setting_is_refused_before_any_use(kind, settings):
    with pytest.raises(InvalidConfiguration):
        kind(**settings)
