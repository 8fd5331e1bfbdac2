"""The stored synthetic evidence, signed again for a fresh binding."""

from collections.abc import Callable

from cryptography.hazmat.primitives.asymmetric.ec import ECDSA, EllipticCurvePrivateKey
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.hashes import SHA256, SHA384, HashAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from releases import V0_1_0 as STORED

from ca2a_response import Binding, Evidence

MEASUREMENT = "sha384:" + "5a" * 48


def attester(name: str) -> Callable[[Binding], Evidence]:
    platform = "tdx" if name.startswith("tdx") else "sev-snp"
    key = load_pem_private_key((STORED / f"evidence/{platform}-signer.pem").read_bytes(), None)

    def sign(message: bytearray, digest: HashAlgorithm) -> tuple[int, int]:
        assert isinstance(key, EllipticCurvePrivateKey)
        return decode_dss_signature(key.sign(bytes(message), ECDSA(digest)))

    def attest(binding: Binding) -> Evidence:
        raw = bytearray((STORED / f"evidence/{name}.bin").read_bytes())
        report_data = binding.digest(platform) + bytes(32)
        # The offsets are those of a version 4 quote, and of an attestation report.
        if platform == "tdx":
            raw[568:632] = report_data
            raw[636:700] = b"".join(half.to_bytes(32) for half in sign(raw[:632], SHA256()))
        else:
            raw[80:144] = report_data
            raw[672:816] = b"".join(n.to_bytes(72, "little") for n in sign(raw[:672], SHA384()))
        return Evidence(platform, "claimed", bytes(raw))

    return attest
