"""A synthetic TPM, laid out as in part 2 of the TPM 2.0 library."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from ca2a_runtime.tee.tpm import tpm_qualifying_data
from ca2a_verify.tpm import verify_tpm_report
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from .pki import der, issue, key_of, pem
from .provider import SyntheticProvider

SHA256 = 0x0B
KEY_USAGE, EXTENDED_KEY_USAGE = "2.5.29.15", "2.5.29.37"
USAGES = {"sign": 0x80, "encrypt_keys": 0x20, "encrypt_data": 0x10, "agree": 0x08}
PURPOSES = {"attestation": "6781050803", "endorsement": "6781050801", "platform": "6781050802"}
# PCR n holds 32 bytes of n.
PCRS = [bytes([pcr]) * 32 for pcr in range(24)]


def sized(data):
    return len(data).to_bytes(2) + data


def quote(extra_data, selection, digest, kind=0x8018, bank=SHA256):
    bitmap = sum(1 << pcr for pcr in selection).to_bytes(3, "little")
    header = b"\xffTCG" + kind.to_bytes(2) + sized(bytes(34)) + sized(extra_data) + bytes(25)
    return header + (1).to_bytes(4) + bank.to_bytes(2) + b"\3" + bitmap + sized(digest)


def sign(key, message, scheme="rsassa"):
    """A TPMT_SIGNATURE."""
    if scheme == "ecdsa":
        halves = decode_dss_signature(key.sign(message, ec.ECDSA(hashes.SHA256())))
        return b"\0\x18\0\x0b" + b"".join(sized(half.to_bytes(32)) for half in halves)
    mask = padding.MGF1(hashes.SHA256())
    algorithm, pad = {
        "rsassa": (0x14, padding.PKCS1v15()),
        "pss": (0x16, padding.PSS(mask, 32)),
        "pss_long_salt": (0x16, padding.PSS(mask, padding.PSS.MAX_LENGTH)),
    }[scheme]
    return algorithm.to_bytes(2) + b"\0\x0b" + sized(key.sign(message, pad, hashes.SHA256()))


def purpose_extensions(purpose, usages=()):
    extensions = []
    if purpose:
        listed = der(0x30, der(0x06, bytes.fromhex(PURPOSES[purpose])))
        extensions.append((EXTENDED_KEY_USAGE, listed))
    if bits := sum(USAGES[usage] for usage in usages):
        unused = (bits & -bits).bit_length() - 1
        extensions.append((KEY_USAGE, der(0x03, bytes([unused, bits]))))
    return extensions


def public_pem(key):
    return key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


@dataclass(frozen=True)
class SyntheticTpm(SyntheticProvider):
    platform = "tpm"
    binding = staticmethod(tpm_qualifying_data)
    label = "sha256"

    measurement: str = hashlib.sha256(b"".join(PCRS[:8])).hexdigest()
    selection: tuple = tuple(range(8))
    kind: int = 0x8018
    bank: int = SHA256
    scheme: str = "rsassa"
    key_kind: str = "rsa"
    # The authorities' keys, and the digest that an RSA one signs with.
    authority_kind: str = "p256"
    authority_digest: str | None = None
    purpose: str | None = "attestation"
    # From USAGES. With none, the certificate has no key usage.
    usages: tuple = ()
    ca_purpose: str | None = None
    ca_is_ca: bool = True
    # "ca" or "key".
    expired: str | None = None

    @cached_property
    def chain(self):
        def certify(role, kind, issuer, **options):
            key = key_of(f"{self.vendor} TPM {role}", kind)
            options |= {"expired": self.expired == role, "digest": self.authority_digest}
            return issue(f"TPM {role}", key, issuer, **options)

        root = certify("root", self.authority_kind, None, ca=True)
        extensions = purpose_extensions(self.ca_purpose)
        ca = certify("ca", self.authority_kind, root, ca=self.ca_is_ca, extensions=extensions)
        extensions = purpose_extensions(self.purpose, self.usages)
        return certify("key", self.key_kind, ca, extensions=extensions), ca, root

    def terms(self):
        return {"trust": "tpm", "roots": pem(self.chain[-1])}

    def evidence(self, extra_data):
        digest = bytes.fromhex(self.measurement)
        return quote(extra_data, self.selection, digest, self.kind, self.bank)

    def beside(self, evidence):
        key = self.chain[0].key
        return {
            "quote_signature": sign(key, evidence, self.scheme),
            "attestation_key_pem": public_pem(key),
            "attestation_key_chain_pem": pem(*self.chain).encode(),
        }

    def verify(self, report, nonce):
        return verify_tpm_report(report, nonce, trusted_roots_pem=pem(self.chain[-1]).encode())
