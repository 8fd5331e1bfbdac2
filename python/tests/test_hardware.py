"""The hardware policies, on synthetic evidence: each keyword reaches the policy."""

import json

import pytest
from support import reference_agent, refused

from ca2a_response import InvalidInput, NotSent, Trust

OTHER = {"sha384:" + "ee" * 48}
SMT = 1
BUILDERS = {"sev-snp": Trust.sev_snp, "tdx": Trust.tdx, "tpm": Trust.tpm}
SIZES = {"host_data": 32, "family_id": 16, "image_id": 16, "chip_id": 64, "ppid": 16, "xfam": 8}


def another(term):
    return {term: {"ee" * SIZES.get(term, 8 if term == "td_attributes" else 48)}}


def terms_of(provider):
    return {k: v for k, v in provider.policy().items() if k not in ("version", "trust")}


@pytest.mark.parametrize("platform", BUILDERS)
def test_terms_may_be_the_bytes_of_files(client, peer, hardware, platform):
    provider = hardware[platform](claimed_measurement="sha384:claimed")
    terms = terms_of(provider)
    for name in terms.keys() & {"certificates", "roots", "collateral"}:
        text = terms[name] if isinstance(terms[name], str) else json.dumps(terms[name])
        terms[name] = text.replace("\n", "\r\n").encode("utf-8-sig")
    with reference_agent(peer.root_key, provider=provider) as (url, _):
        reply = client(url, trust=BUILDERS[platform](**terms)).send_task("read")
    assert (reply.assurance, reply.measurement) == ("hardware", terms["measurements"][0])


@pytest.mark.parametrize(
    ("platform", "term", "check"),
    [
        ("sev-snp", {"measurements": OTHER}, "measurement"),
        ("sev-snp", {"min_guest_svn": 999}, "guest_svn"),
        ("sev-snp", {"min_tcb": {"milan": {"snp": 255}}}, "tcb"),
        ("sev-snp", {"required_platform_flags": ["tio_enabled"]}, "platform_flags"),
        ("sev-snp", {"forbidden_platform_flags": ["smt_enabled"]}, "platform_flags"),
        ("sev-snp", {"at": 1}, "validity"),
        ("tdx", {"measurements": OTHER}, "measurement"),
        *(("tdx", {f"rtmr{n}": OTHER}, "rtmr") for n in range(4)),
        ("tdx", {"tcb_statuses": ["OutOfDate"]}, "tcb"),
        ("tdx", {"at": 1}, "validity"),
        ("tdx", {"roots": None}, "chain"),
        *(
            (platform, another(term), check)
            for platform, terms, check in [
                (
                    "sev-snp",
                    "host_data family_id image_id id_key_digest author_key_digest",
                    "identity",
                ),
                ("sev-snp", "chip_id csp_id", "host"),
                ("tdx", "mr_config_id mr_owner mr_owner_config", "identity"),
                ("tdx", "td_attributes xfam", "attributes"),
                ("tdx", "ppid", "host"),
            ]
            for term in terms.split()
        ),
        ("sev-snp", {"required_mitigations": {"milan": "0x1"}}, "mitigations"),
        ("tdx", {"min_tcb_evaluation_data_number": 18}, "tcb"),
        ("tpm", {"pcr_selection": range(7)}, "pcr"),
        ("tpm", {"at": 1}, "validity"),
    ],
)
def test_an_unmet_term_refuses(client, peer, hardware, platform, term, check):
    provider = hardware[platform](**{"platform_info": SMT} if platform == "sev-snp" else {})
    trust = BUILDERS[platform](**terms_of(provider) | term)
    with (
        reference_agent(peer.root_key, provider=provider) as (url, _),
        refused(NotSent, "appraisal_failed", f"the {check} check"),
    ):
        client(url, trust=trust).send_task("read")


@pytest.mark.parametrize("platform", ["sev-snp", "tdx"])
def test_a_fleet_on_azure(client, peer, hardware, platform):
    provider = hardware["azure"](hardware=platform, carried=True)
    terms = {
        "hardware": BUILDERS[platform](**terms_of(provider.host)),
        "pcrs": {4: {"sha256:" + "04" * 32}},
    }
    with reference_agent(peer.root_key, provider=provider) as (url, _):
        assert client(url, trust=Trust.azure(**terms)).send_task("read").assurance == "hardware"
        for name, value in {"vm_id": ["x"], "secure_boot": False, "console_enabled": True}.items():
            with refused(NotSent, "appraisal_failed", name):
                client(url, trust=Trust.azure(**terms, **{name: value})).connect()


def test_a_crl_refuses(client, peer, hardware):
    provider = hardware["sev-snp"](crl="revoking")
    with (
        reference_agent(peer.root_key, provider=provider) as (url, _),
        refused(NotSent, "appraisal_failed", "the revocation check"),
    ):
        client(url, trust=Trust.sev_snp(**terms_of(provider))).connect()


@pytest.mark.parametrize(
    "term", [{"measurements": "sha384:" + "ee" * 48}, {"certificates": b"\x30\x82"}]
)
def test_a_bad_term_is_named(hardware, term):
    with refused(InvalidInput, "invalid_policy", next(iter(term))):
        Trust.sev_snp(**terms_of(hardware["sev-snp"]()) | term)
