"""Fetching endorsements from a mirror, which is a stand-in on loopback."""

import socket
import ssl
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ca2a_response.attesters import (
    AttesterError,
    AzureAttester,
    Endorsements,
    InvalidConfiguration,
    SevSnpAttester,
)

from . import SyntheticSevSnp, SyntheticTdx
from .pki import issue, key_of, pem
from .stand_ins import Service, serving
from .test_attesters import BINDING, attester_on, azure_vm


def test_a_private_authority_is_trusted_only_on_request(tpm, tmp_path):
    root = issue("mirror's root", key_of("mirror's root", "p256"), ca=True)
    name = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    extensions = [(name.oid.dotted_string, name.public_bytes())]
    leaf = issue("mirror", key_of("mirror", "p256"), root, extensions=extensions)
    secret = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (tmp_path / "mirror.pem").write_bytes(secret + pem(leaf).encode())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "mirror.pem")

    def attest(ssl_context):
        source = Endorsements(mirror=mirror.url, ssl_context=ssl_context)
        return AzureAttester(endorsements=source, tcti=tpm.tcti, metadata_url=mirror.url)(BINDING)

    with serving(Service(tls)) as mirror, azure_vm("sev-snp", tpm, mirror):
        assert attest(ssl.create_default_context(cadata=pem(root))).attestation_key_chain_pem
        with pytest.raises(AttesterError, match="from an unknown CA"):
            attest(None)


def test_a_context_with_no_authority_is_refused(service):
    with pytest.raises(InvalidConfiguration, match="cafile or cadata"):
        Endorsements(mirror=service.url, ssl_context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


def test_the_root_crl_may_be_elsewhere(guest, service):
    attester = attester_on(SyntheticTdx(), guest, service, root_crl_url=f"{service.url}/crl?of=a é")
    service.routes["/crl?of=a%20%C3%A9"] = service.routes.pop("/sgx/certification/v4/rootcacrl")
    assert attester(BINDING).attestation_key_chain_pem


def test_a_redirect_is_not_followed(guest, service):
    service.refusals = iter([(302, {"Location": f"{service.url}/elsewhere"})])
    with pytest.raises(AttesterError, match="status 302"):
        attester_on(SyntheticSevSnp(), guest, service)(BINDING)
    assert len(service.requests) == 1


def test_a_reply_over_the_limit_is_refused(guest, service):
    attester = attester_on(SyntheticSevSnp(), guest, service)
    service.routes = dict.fromkeys(service.routes, (bytes(2**20 + 1), {}))
    with pytest.raises(AttesterError, match="more than 1 MiB"):
        attester(BINDING)


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "more than 10 s")])
def test_a_mirror_that_does_not_answer_is_named(guest, listens, cause):
    guest.kernel.host = SyntheticSevSnp()
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        mirror = f"http://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(AttesterError, match=f"{mirror}/vcek/.*{cause}"):
            guest.attester(SevSnpAttester, {"mirror": mirror})(BINDING)
