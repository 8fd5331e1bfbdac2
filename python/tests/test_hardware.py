"""`Trust.sev_snp` and `Trust.tdx`, on synthetic evidence: each keyword reaches the policy."""

import json

import pytest
from support import reference_agent, refused

from ca2a_response import NotSent, Trust

OTHER = {"sha384:" + "ee" * 48}
SMT = 1
BUILDERS = {"sev-snp": Trust.sev_snp, "tdx": Trust.tdx}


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
    assert (reply.assurance, reply.measurement) == ("hardware", f"sha384:{provider.measurement}")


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
    with refused(NotSent, "invalid_policy", next(iter(term))):
        Trust.sev_snp(**terms_of(hardware["sev-snp"]()) | term)
