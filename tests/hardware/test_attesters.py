"""The attesters in whole calls. Every path and address that they use is a stand-in's."""

import hashlib
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from command import COMMAND
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ca2a_response import Binding, Denied, NotSent, Trust
from ca2a_response.attesters import (
    AttesterError,
    AzureAttester,
    Endorsements,
    InvalidConfiguration,
    SevSnpAttester,
    TdxAttester,
    TpmAttester,
)

from . import PROVIDERS, SyntheticAzure, SyntheticSevSnp, SyntheticTdx, pki
from .seeds import CAPTURED
from .stand_ins import ARK, ASK, VCEK, VLEK, certificate_table

BINDING = Binding("callee", "09" + "00" * 31, "nonce")
DAY = 24 * 3600


def attester_on(host, guest, service, **settings):
    guest.kernel.host = host
    service.endorse(host)
    kind = TdxAttester if host.platform == "tdx" else SevSnpAttester
    return guest.attester(kind, {"mirror": service.url, **settings})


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
        (SyntheticSevSnp(carried=True, product="Turin", version=6), 2),
        (SyntheticTdx(carried=True), 4),
    ],
    ids=["milan", "genoa", "turin", "version 6", "tdx"],
)
def test_a_guest_fetches_its_endorsements_once(parties, guest, service, host, requests):
    assert_attests_either_end(parties, attester_on(host, guest, service), host.policy())
    assert len(service.requests) == requests
    assert not any(guest.kernel.tsm_path.iterdir())


@pytest.mark.parametrize(
    ("csp_id", "kinds", "requests"),
    [(None, [VCEK, ASK, ARK], []), ("cloud", [VLEK], ["/vlek/v1/Milan/cert_chain"])],
)
def test_only_what_the_host_lacks_is_fetched(parties, guest, service, csp_id, kinds, requests):
    host = SyntheticSevSnp(carried=True, csp_id=csp_id)
    guest.kernel.table = certificate_table(dict(zip(kinds, host.chain, strict=False)))
    assert_attests_either_end(parties, attester_on(host, guest, service), host.policy())
    assert service.requests == requests


@pytest.mark.parametrize("link", range(3), ids=["vcek", "ask", "ark"])
@pytest.mark.parametrize("offset", [4, -1], ids=["structure", "signature"])
def test_a_damaged_certificate_from_the_host_is_fetched(guest, service, link, offset):
    host = SyntheticSevSnp()
    table = certificate_table(dict(zip([VCEK, ASK, ARK], host.chain, strict=True)))
    der = host.chain[link].certificate.public_bytes(Encoding.DER)
    damaged = bytearray(der)
    damaged[offset] ^= 1
    guest.kernel.table = table.replace(der, damaged)
    evidence = attester_on(host, guest, service)(BINDING)
    assert evidence.attestation_key_chain_pem.decode() == host.endorsements()


def test_a_guest_may_carry_nothing(parties, guest):
    guest.kernel.host = SyntheticSevSnp()
    attester = guest.attester(SevSnpAttester, None)
    assert_attests_either_end(parties, attester, guest.kernel.host.policy())


def test_an_old_report_needs_its_product_named(guest, service):
    host = SyntheticSevSnp(version=2)
    with pytest.raises(AttesterError, match="set the product"):
        attester_on(host, guest, service)(BINDING)
    evidence = attester_on(host, guest, service, product="milan")(BINDING)
    assert evidence.attestation_key_chain_pem.decode() == host.endorsements()


def test_a_guest_that_moves_gets_its_new_hosts_certificates(guest, service):
    attester = attester_on(SyntheticSevSnp(), guest, service)
    attester(BINDING)
    guest.kernel.host = SyntheticSevSnp(host="another")
    service.endorse(guest.kernel.host)
    assert attester(BINDING).attestation_key_chain_pem.decode() == guest.kernel.host.endorsements()


def test_a_missing_or_foreign_driver_is_named(guest):
    with pytest.raises(AttesterError, match=r"Linux 6\.7"):
        TdxAttester(tsm_path=guest.kernel.tsm_path / "absent/report", endorsements=None)(BINDING)
    guest.kernel.host = SyntheticSevSnp()
    with pytest.raises(AttesterError, match="another driver than tdx_guest"):
        guest.attester(TdxAttester, None)(BINDING)
    assert not any(guest.kernel.tsm_path.iterdir())


def test_collateral_is_renewed_before_it_lapses(parties, guest, service):
    host = SyntheticTdx(carried=True)
    url = parties.agent(attester=attester_on(host, guest, service))
    parties.client(url, host.policy()).connect()
    stricter = parties.client(url, host.policy() | {"min_tcb_evaluation_data_number": 18})

    service.endorse(SyntheticTdx(editions=(18, 18)))
    guest.kernel.now += DAY
    with pytest.raises(NotSent, match="the tcb check"):
        stricter.connect()
    guest.settle()
    assert stricter.send_task("read").assurance == "hardware"
    assert len(service.requests) == 8


def endorse_early(service, host):
    """Adds `host`'s collateral as the early one, beside the standard one."""
    standard = service.routes
    service.endorse(host)
    (tcb_path, tcb_info), (qe_path, qe_identity), *_ = service.routes.items()
    early = {f"{tcb_path}&update=early": tcb_info, f"{qe_path}?update=early": qe_identity}
    service.routes = standard | early


def test_early_collateral_meets_a_floor_that_the_standard_does_not(parties, guest, service):
    host = SyntheticTdx(carried=True)
    standard = parties.agent(attester=attester_on(host, guest, service))
    early = parties.agent(attester=attester_on(host, guest, service, tcb_update="early"))
    endorse_early(service, SyntheticTdx(editions=(18, 18)))
    patched = host.policy() | {"min_tcb_evaluation_data_number": 18}
    with pytest.raises(NotSent, match=r"the tcb check.*`early`"):
        parties.client(standard, patched).connect()
    assert parties.client(early, patched).send_task("read").assurance == "hardware"


@pytest.mark.parametrize("host", [SyntheticSevSnp(), SyntheticTdx()], ids=["sev-snp", "tdx"])
@pytest.mark.parametrize("fault", ["absent", "garbage"])
def test_an_outage_is_outlasted_until_the_lapse(guest, service, host, fault):
    attester = attester_on(host, guest, service)
    carried = attester(BINDING).attestation_key_chain_pem
    service.routes = dict.fromkeys(service.routes, (b"<html>", {})) if fault == "garbage" else {}
    guest.kernel.now += DAY
    attester(BINDING)
    assert "WARNING: A renewal failed" in guest.settle()

    asked = len(service.requests)
    assert attester(BINDING).attestation_key_chain_pem == carried
    guest.settle()
    assert len(service.requests) == asked

    guest.kernel.now += 30 * DAY
    with pytest.raises(AttesterError):
        attester(BINDING)
    asked = len(service.requests)
    with pytest.raises(AttesterError):
        attester(BINDING)
    assert len(service.requests) == asked


@pytest.mark.parametrize(
    "host", [SyntheticSevSnp(expired="vcek"), SyntheticTdx(expired="pck_crl")], ids=["amd", "intel"]
)
def test_lapsed_endorsements_are_not_carried(guest, service, host):
    attester = attester_on(host, guest, service)
    with pytest.raises(AttesterError, match=r"no current|expired"):
        attester(BINDING)
    service.endorse(type(host)())
    with pytest.raises(AttesterError, match=r"no current|expired"):
        attester(BINDING)
    guest.kernel.now += 11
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
def test_a_bad_renewal_replaces_nothing(guest, service, source):
    attester = attester_on(SyntheticTdx(), guest, service)
    carried = attester(BINDING).attestation_key_chain_pem
    paths = list(service.routes)
    service.endorse(source)
    service.routes = dict(zip(paths, service.routes.values(), strict=True))
    guest.kernel.now += DAY
    attester(BINDING)
    assert "WARNING: A renewal failed" in guest.settle()
    assert attester(BINDING).attestation_key_chain_pem == carried


@pytest.mark.parametrize(
    "options",
    [{"tcb_status": "OutOfDate"}, {"pce_svn": 1}, {"td_attributes": 1}, {"td_attributes": 0}],
)
def test_judging_the_host_is_left_to_the_peer(guest, service, options):
    assert attester_on(SyntheticTdx(**options), guest, service)(BINDING).attestation_key_chain_pem


def test_collateral_lapses_with_its_signers(guest, service, monkeypatch):
    host = SyntheticTdx()
    with monkeypatch.context() as earlier:
        earlier.setattr(pki, "NOW", pki.NOW - timedelta(days=20))
        lapses = host.parties["signer"].certificate.not_valid_after_utc.timestamp()
    attester = attester_on(host, guest, service)
    carried = attester(BINDING).attestation_key_chain_pem
    service.routes = {}
    guest.kernel.now = int(lapses) - 1
    assert attester(BINDING).attestation_key_chain_pem == carried
    guest.kernel.now += 1
    with pytest.raises(AttesterError, match="status 404"):
        attester(BINDING)


def captured(platform, guest):
    """A host that gives captured evidence, at a time when that was valid, and its endorsements."""
    cases = json.loads((Path(__file__).parents[1] / "vectors/evidence.json").read_text())["cases"]
    case = next(case for case in cases if case["platform"] == platform and "measurement" in case)
    evidence, *files = (
        (CAPTURED / path).read_bytes() for path in [case["evidence"], *case["endorsements"]]
    )
    guest.kernel.now = case["at"]
    return SimpleNamespace(platform=platform, evidence=lambda _: evidence), files


@pytest.mark.skipif(not CAPTURED.is_dir(), reason="needs the test data in ../shared/data")
def test_intels_own_collateral_is_carried(guest, service):
    host, [file] = captured("tdx", guest)
    host.collateral = lambda: json.loads(file)
    host.fmspc = json.loads(host.collateral()["tcb_info"])["fmspc"].lower()
    attester = attester_on(host, guest, service)
    assert attester(BINDING).attestation_key_chain_pem
    guest.kernel.now += 31 * DAY
    with pytest.raises(AttesterError, match="expired"):
        attester(BINDING)


@pytest.mark.skipif(not CAPTURED.is_dir(), reason="needs the test data in ../shared/data")
def test_amds_own_chain_is_carried(guest, service):
    guest.kernel.host, files = captured("sev-snp", guest)
    guest.kernel.table = b"\n".join(files)
    evidence = guest.attester(SevSnpAttester, {"mirror": service.url})(BINDING)
    assert evidence.attestation_key_chain_pem.count(b"BEGIN CERTIFICATE") == 3


def test_a_forked_child_keeps_the_endorsements(guest, service):
    attester = attester_on(SyntheticTdx(), guest, service)
    carried = attester(BINDING).attestation_key_chain_pem
    assert attester.in_a_fork(BINDING).attestation_key_chain_pem == carried
    assert len(service.requests) == 4


def test_a_forked_child_does_not_wait_for_its_parents_fetch(guest, service):
    attester = attester_on(SyntheticSevSnp(), guest, service)
    asked, may_answer = threading.Event(), threading.Event()

    def hold_the_first():
        if not asked.is_set():
            asked.set()
            may_answer.wait()

    service.refusals = iter(hold_the_first, "never")
    with ThreadPoolExecutor(1) as threads:
        parent = threads.submit(attester, BINDING)
        asked.wait()
        try:
            assert attester.in_a_fork(BINDING).attestation_key_chain_pem
        finally:
            may_answer.set()
        parent.exception()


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


def test_azures_report_is_kept_and_its_pcrs_are_fresh(tpm, service):
    attester = AzureAttester(endorsements=None, tcti=tpm.tcti, metadata_url=service.url)
    with azure_vm("sev-snp", tpm, service):
        before = json.loads(attester(BINDING).raw_evidence)
    tpm.run("pcrextend", f"23:sha256={'ab' * 32}")
    after = json.loads(attester(BINDING).raw_evidence)
    assert after["hcl_report"] == before["hcl_report"]
    extended = hashlib.sha256(bytes.fromhex(before["tpm_quote"]["pcrs"][23] + "ab" * 32))
    assert after["tpm_quote"]["pcrs"] == [*before["tpm_quote"]["pcrs"][:23], extended.hexdigest()]


def test_a_metadata_service_that_gives_no_quote_is_named(tpm, service):
    with azure_vm("tdx", tpm, service):
        service.td_quotes.clear()
        with pytest.raises(AttesterError, match="sent no quote"):
            AzureAttester(endorsements=None, tcti=tpm.tcti, metadata_url=service.url)(BINDING)


def test_serve_inspect_and_call(parties, command, tpm, service):
    Path("me.key").write_text(parties.key.to_pem())
    Path("chain.json").write_text(parties.identity.chain.to_json())
    attest = ["--attest=azure", f"--tcti={tpm.tcti}"]
    attest += [f"--mirror={service.url}", f"--metadata-url={service.url}", "--tcb-update=early"]
    with azure_vm("tdx", tpm, service) as policy:
        endorse_early(service, SyntheticTdx(editions=(18, 18)))
        policy["hardware"]["min_tcb_evaluation_data_number"] = 18
        Path("roots.pem").write_text(policy["hardware"]["roots"])
        Path("callers.json").write_text(json.dumps(policy))
        serve = [
            *(COMMAND, "serve", "--json", "--port=0", *attest),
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


@pytest.mark.parametrize("platform", ["sev-snp", "tdx", "tpm"])
def test_call_attests_its_machine(parties, command, kernel, service, tpm, platform):
    if platform == "tpm":
        key = tpm.key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        policy = {"version": 1, "trust": "tpm", "attestation_keys": key, "pcr_selection": [1, 2]}
        policy["measurements"] = [f"sha256:{hashlib.sha256(bytes(64)).hexdigest()}"]
        options = [
            f"--tcti={tpm.tcti}",
            "--tpm-key-handle=0x81000003",
            "--tpm-pcr=2",
            "--tpm-pcr=1",
        ]
    else:
        kernel.host = PROVIDERS[platform](carried=True)
        service.endorse(kernel.host)
        service.refusals = iter([(429, {"Retry-After": 3})])
        policy = kernel.host.policy()
        options = [f"--tsm-path={kernel.tsm_path}", f"--mirror={service.url}"]
    url = parties.agent(
        caller_trust=Trust.from_policy(policy), require_caller_attestation="hardware"
    )
    Path("me.key").write_text(parties.key.to_pem())
    Path("chain.json").write_text(parties.identity.chain.to_json())
    call = ["call", url, "read", "--key=me.key", "--chain=chain.json", "--unattested"]
    reply = command(*call, f"--attest={platform}", *options, env=kernel.environment)
    assert (reply.status, reply.out["body"]["caller_attestation"]) == (0, "hardware")
    assert ("will be asked again in 3 s" in reply.err) == (platform != "tpm")


def test_serve_does_not_start_without_evidence(parties, command, tmp_path):
    root = parties.key.public_key
    serve = ["serve", "--echo", "--port=0", f"--trusted-issuer={root}", "--capability=read"]
    for options, cause in [
        (["--attest=tdx", "--no-endorsements", f"--tsm-path={tmp_path}/no/such"], "cannot attest"),
        (["--attest=sev-snp", "--tcb-update=early"], "--tcb-update needs --attest tdx or azure"),
        ([f"--tsm-path={tmp_path}"], "--tsm-path needs --attest sev-snp or tdx"),
    ]:
        result = command(*serve, *options)
        assert (result.status, cause in result.out["error"]) == (1, True)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Endorsements, {"mirror": "mirror.invalid"}),
        (Endorsements, {"mirror": "http://user:secret@127.0.0.1"}),
        (Endorsements, {"mirror": "http://127.0.0.1/?update=early"}),
        (Endorsements, {"product": "rome"}),
        (Endorsements, {"tcb_update": "late"}),
        (AzureAttester, {"endorsements": None, "metadata_url": "http://127.0.0.1?a=b"}),
        (TdxAttester, {"endorsements": True}),
        (TpmAttester, {"key_handle": 3}),
        (TpmAttester, {"certificates": b"\x30\x82"}),
        (TpmAttester, {"pcr_selection": [24]}),
        (TpmAttester, {"pcr_selection": [-1]}),
        (TpmAttester, {"pcr_selection": []}),
        (TpmAttester, {"key_handle": "0x81000003"}),
        (TpmAttester, {"tcti": "tabrmd"}),
        (TpmAttester, {"tcti": "swtpm:port=many"}),
        (TpmAttester, {"tcti": "swtpm:hots=localhost"}),
    ],
)
def test_a_bad_setting_is_refused_before_any_use(kind, settings):
    with pytest.raises(InvalidConfiguration):
        kind(**settings)
