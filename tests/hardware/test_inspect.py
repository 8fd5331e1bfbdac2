"""`ca2a-response inspect`, on files in many forms and on agents."""

import dataclasses
import json
from base64 import b64encode, encodebytes, urlsafe_b64encode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from ca2a_response import Evidence, NotSent

from . import SyntheticAzure, SyntheticSevSnp, SyntheticTdx, SyntheticTpm
from .pki import issue, key_of, pem
from .provider import little
from .seeds import CAPTURED
from .stand_ins import ASK, VCEK, certificate_table
from .tpm import public_pem

FORMS = {
    "binary": lambda data: data,
    "hex": lambda data: data.hex("\n", -30).upper().encode(),
    "hex_as_saved": lambda data: f"0x{data.hex()}\r\n".encode("utf-8-sig"),
    "base64": encodebytes,
    "base64url": lambda data: urlsafe_b64encode(data).rstrip(b"="),
}


def attester(host):
    def attest(binding):
        report = host.attest(binding.public_key, binding.nonce, role=binding.role)
        parts = report.raw_evidence, report.quote_signature, report.attestation_key_pem
        return Evidence(host.platform, "claimed", *parts, report.attestation_key_chain_pem)

    return attest


def saved(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def roots_of(host):
    policy = host.policy()
    return "--roots=" + saved("roots.pem", policy.get("hardware", policy)["roots"])


def endorsements_of(host, form=FORMS["binary"]):
    if host.platform == "tdx":
        return "--collateral=" + saved("given", form(json.dumps(host.collateral()).encode()))
    table = certificate_table(dict(zip([VCEK, ASK], host.chain, strict=False)))
    return "--certificates=" + saved("given", form(table))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    "host",
    [SyntheticSevSnp(), SyntheticSevSnp(version=6), SyntheticTdx()],
    ids=["sev-snp", "version 6", "tdx"],
)
def test_each_form_gives_the_same_claims(command, host, form):
    def inspect(evidence, form):
        path = saved("evidence", form(evidence))
        return command("inspect", path, endorsements_of(host, form), roots_of(host))

    evidence = host.evidence(bytes(64))
    plain = inspect(evidence, FORMS["binary"])
    assert (plain.status, plain.out["platform"]) == (0, host.platform)
    buffers = [evidence, evidence.ljust(40_000, b"\0")]
    if host.platform == "sev-snp":
        buffers.append((bytes(4) + little(1184, 28) + evidence).ljust(4000, b"\0"))
    for buffer in buffers:
        assert inspect(buffer, form).out == plain.out


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (SyntheticSevSnp().evidence(bytes(64)) + b"more", "1,184 bytes"),
        (SyntheticTpm().evidence(b""), "a TPM quote"),
        (b"HCLA\2\0\0\0" + bytes(2000), "HCL report"),
        (pem(*SyntheticTpm().chain), "PEM text"),
        ("0300".encode("utf-16"), "UTF-16 text"),
        (b64encode(b"\1\2\3"), "expected an SEV-SNP report"),
        (b"{}", "hcl_report"),
        (b"", "expected an SEV-SNP report"),
    ],
    ids=range(8),
)
def test_another_form_is_named(command, contents, cause):
    result = command("inspect", saved("evidence", contents), endorsements_of(SyntheticSevSnp()))
    assert (result.status, result.out["check"]) == (1, "format")
    assert cause in result.out["error"]


def test_an_outdated_host_is_shown_and_refused(command):
    host = SyntheticTdx(tcb_status="OutOfDate")
    quote = saved("quote", host.evidence(bytes(64)))
    result = command("inspect", quote, endorsements_of(host), roots_of(host), "--write-policy=p")
    assert (result.status, result.out["check"], result.out["tcb_status"]) == (1, "tcb", "OutOfDate")
    assert result.out["measurement"] == host.policy()["measurements"][0]
    assert not Path("p").exists()


@pytest.mark.parametrize(
    ("kind", "options", "neighbour", "check"),
    [
        (SyntheticSevSnp, {"carried": True}, {"host": "another"}, "host"),
        (SyntheticSevSnp, {"carried": True, "csp_id": "ours"}, {"csp_id": "theirs"}, "host"),
        (SyntheticSevSnp, {"launch_tcb": {"snp": 3}}, {"guest_svn": 1}, "guest_svn"),
        (SyntheticSevSnp, {}, {"platform_info": 1}, "platform_flags"),
        (SyntheticSevSnp, {"version": 5, "mitigations": (1, 3)}, {"version": 4}, "mitigations"),
        (SyntheticTdx, {"carried": True}, {"editions": (16, 16)}, "tcb"),
        (SyntheticTdx, {}, {"measurement": "11" * 48}, "measurement"),
        (SyntheticAzure, {"carried": True}, {"vm": {"secure-boot": False}}, "attributes"),
        (SyntheticAzure, {"carried": True, "hardware": "tdx"}, {"selection": [4]}, "pcr"),
        (SyntheticTpm, {"carried": True}, {"measurement": "11" * 32}, "measurement"),
    ],
)
def test_a_written_policy_trusts_only_what_answered(
    command, parties, kind, options, neighbour, check
):
    host = kind(**options)
    url = parties.agent(attester=attester(host))
    given = [] if host.carried else [endorsements_of(host)]
    result = command("inspect", url, roots_of(host), *given, "--write-policy=p")
    assert (result.status, result.out["platform"]) == (0, host.platform)
    assert "trusts whatever answered" in result.err

    policy = Path("p").read_text()
    reply = parties.client(url, policy).send_task("read")
    assert (reply.peer_key, reply.measurement) == (
        result.out["channel_key"],
        result.out["measurement"],
    )
    other = parties.agent(attester=attester(kind(**options | neighbour)))
    with pytest.raises(NotSent, match=f"the {check} check"):
        parties.client(other, policy).connect()


@pytest.mark.parametrize(
    ("host", "untold"),
    [
        (SyntheticSevSnp(), []),
        (SyntheticSevSnp(identity=[0xC0]), []),
        (SyntheticSevSnp(identity=[0xE0]), []),
        (SyntheticSevSnp(identity=[]), ["tenants"]),
        (SyntheticSevSnp(csp_id="cloud"), ["hosts"]),
        (SyntheticSevSnp(csp_id="cloud", host=None, identity=[]), ["tenants", "hosts"]),
        (SyntheticTdx(zeroed=[184, 232, 280]), []),
        (SyntheticTdx(zeroed=[232, 280, 472]), []),
        (SyntheticTdx(zeroed=[184, 232, 280, 472]), ["tenants"]),
        (SyntheticAzure(hardware_options={"identity": []}), []),
        (SyntheticAzure(hardware_options={"csp_id": "cloud"}), ["hosts"]),
        (SyntheticAzure(vm={"secure-boot": True}), ["tenants"]),
        (SyntheticTpm(), []),
    ],
)
def test_what_a_policy_cannot_tell_apart_is_named(command, parties, host, untold):
    url = parties.agent(attester=attester(dataclasses.replace(host, carried=True)))
    inspect = "inspect", url, roots_of(host), "--write-policy=p"
    result = command(*inspect)
    if "tenants" in untold:
        assert (result.status, Path("p").exists()) == (1, False)
        assert (result.out["check"], "--any-tenant" in result.out["error"]) == ("identity", True)
        result = command(*inspect, "--any-tenant")
    assert (result.status, Path("p").exists()) == (0, True)
    assert [whom for whom in ("tenants", "hosts") if f"tell {whom} apart" in result.err] == untold


def test_a_tpms_policy_pins_its_certified_key(command, parties):
    host = SyntheticTpm()
    url = parties.agent(attester=attester(host))
    assert command("inspect", url, roots_of(host), "--write-policy=p").status == 0
    under_the_same_root = parties.agent(
        attester=attester(SyntheticTpm(key_kind="p256", scheme="ecdsa"))
    )
    with pytest.raises(NotSent, match="no trusted attestation key"):
        parties.client(under_the_same_root, Path("p").read_text()).connect()


@pytest.mark.parametrize(
    "named", [None, public_pem(key_of("another", "p256"))], ids=["none", "other"]
)
def test_a_key_that_is_only_named_is_not_pinned(command, parties, named):
    host = SyntheticTpm()
    url = parties.agent(
        attester=lambda binding: dataclasses.replace(
            attester(host)(binding), attestation_key_pem=named
        )
    )
    result = command("inspect", url, roots_of(host), "--write-policy=p")
    assert (result.status, result.out["check"], Path("p").exists()) == (1, "endorsements", False)


@pytest.mark.parametrize(
    "host",
    [
        SyntheticAzure(carried=True, selection=[0]),
        SyntheticAzure(carried=True, selection=range(15)),
        SyntheticTpm(selection=[15]),
        SyntheticTpm(selection=range(7)),
    ],
)
def test_a_quote_of_part_of_the_boot_gets_no_policy(command, parties, host):
    url = parties.agent(attester=attester(host))
    result = command("inspect", url, roots_of(host), "--write-policy=p")
    assert (result.status, result.out["check"], result.out["platform"]) == (1, "pcr", host.platform)
    assert not Path("p").exists()


def test_given_certificates_restrict_an_azure_vms_host(command):
    vm = SyntheticAzure()
    vcek, ask, _ = vm.host.chain
    own = urlsafe_b64encode(vcek.certificate.public_bytes(Encoding.DER)).decode()
    path = saved("evidence", json.dumps(json.loads(vm.evidence(b"")) | {"vcek": own}))

    def inspect(*given):
        return command("inspect", path, roots_of(vm), "--certificates", saved("given", pem(*given)))

    assert (inspect(ask).status, inspect(vcek, ask).status) == (0, 0)
    assert inspect(SyntheticSevSnp(host="another").chain[0], ask).out["check"] == "endorsements"


def test_only_p384_keys_and_asks_under_a_root_are_tried(command):
    host = SyntheticSevSnp()
    vcek, ask, _ = host.chain
    path = saved("evidence", host.evidence(bytes(64)))

    def inspect(*given):
        return command(
            "inspect", path, roots_of(host), "--certificates", saved("given", pem(*given))
        )

    unrooted = issue("ASK-Milan", ask.key, ca=True)
    assert inspect(vcek, unrooted, ask).status == 0
    extensions = [
        (found.oid.dotted_string, found.value.value) for found in vcek.certificate.extensions[1:]
    ]
    rsa_vcek = issue("VCEK-Milan", ask.key, ask, extensions=extensions)
    assert inspect(rsa_vcek, ask).out["check"] == "endorsements"


def test_a_tpm_needs_roots_or_a_key(command, parties):
    host = SyntheticTpm()
    url = parties.agent(attester=attester(host))
    assert command("inspect", url).out["check"] == "endorsements"
    key = saved("key.pem", public_pem(host.chain[0].key))
    assert command("inspect", url, "--attestation-key", key, "--write-policy=p").status == 0
    assert parties.client(url, Path("p").read_text()).connect().assurance == "hardware"


@pytest.mark.parametrize(("flaw", "check"), [("stale_nonce", "binding"), (None, "chain")])
def test_an_agent_that_fails_gets_no_policy(command, parties, flaw, check):
    host = SyntheticSevSnp(carried=True, flaw=flaw)
    roots = [roots_of(host)] if flaw else []
    result = command("inspect", parties.agent(attester=attester(host)), *roots, "--write-policy=p")
    assert (result.status, result.out.keys(), result.out["check"]) == (1, {"check", "error"}, check)
    assert not Path("p").exists()


def test_a_software_agent_is_pinned_only_on_request(command, parties):
    url = parties.agent()
    result = command("inspect", url, roots_of(SyntheticTdx()), "--write-policy=p")
    assert (result.status, result.out["reason"]) == (1, "untrusted_peer")
    result = command("inspect", url, "--write-policy=p")
    assert (result.status, Path("p").exists()) == (1, False)
    assert "--trust-on-first-use" in result.out["error"]

    pin = "inspect", url, "--write-policy=p", "--trust-on-first-use"
    assert "software-only" in command(*pin).err
    assert parties.client(url, Path("p").read_text()).send_task("read").assurance == "pinned"
    assert "never overwritten" in command(*pin).out["error"]


def line_to_verify_a_receipt(parties, url):
    """That of a call under the policy in `p`, which the auditor has too."""
    reply = parties.client(url, Path("p").read_text()).send_sealed_task("read", receipt=True)
    receipt = saved("receipt", reply.receipt.to_json())
    return ["verify-receipt", receipt, "--trusted-issuer", parties.key.public_key]


def test_a_drafted_pin_has_the_signer(command, parties):
    url = parties.agent(receipts=True)
    signer = command("inspect", url, "--write-policy=p", "--trust-on-first-use").out["signer"]
    [call] = command(*line_to_verify_a_receipt(parties, url), "--policy=p").out["calls"]
    assert (call["signer"], call["assurance"]) == (signer, "pinned")


def test_a_drafted_hardware_policy_passes_that_hosts_receipts(command, parties):
    host, other = SyntheticTdx(carried=True), SyntheticSevSnp(carried=True)
    url = parties.agent(attester=attester(host), receipts=True)
    shown = command("inspect", url, roots_of(host), "--write-policy=p").out
    verify = (
        *line_to_verify_a_receipt(parties, url),
        "--policy",
        saved("other", json.dumps(other.policy())),
    )

    [call] = command(*verify, "--policy=p").out["calls"]
    assert (call["signer"], call["measurement"]) == (shown["signer"], shown["measurement"])
    assert (call["assurance"], call["policy"]) == ("hardware", "p")
    # By then its certificates have expired. Each policy has a reason of its own.
    [failure] = command(*verify, "--policy=p", "--at=2200-01-01T00:00Z").out["failures"]
    assert failure["check"] == "signer"
    assert "under other, " in failure["error"]
    assert "under p, " in failure["error"]


@pytest.mark.skipif(not CAPTURED.is_dir(), reason="needs the test data in ../shared/data")
@pytest.mark.parametrize("name", ["snp/evidence-v1", "snp/evidence-v2", "tdx/live-evidence"])
def test_azures_files(command, name):
    given = ["--certificates", *(CAPTURED / f"sev-snp/milan-{role}.pem" for role in ("ask", "ark"))]
    if "tdx" in name:
        given = ["--collateral", CAPTURED / "clouds/azure-tdx/collateral.json"]
    path = CAPTURED / f"clouds/azure-{name}.json"
    result = command("inspect", path, *given, "--at=2026-03-20T00:00Z", "--write-policy=p")
    assert (result.status, result.out["platform"], len(result.out["pcrs"])) == (0, "azure", 24)
    policy = json.loads(Path("p").read_text())
    assert policy["pcrs"]["4"] == [result.out["pcrs"]["4"]]
    assert "at" not in policy["hardware"]
