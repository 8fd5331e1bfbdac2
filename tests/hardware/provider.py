"""What the synthetic providers share: offers, honest or flawed."""

import dataclasses

from ca2a_runtime.attestation import ChannelOffer
from ca2a_runtime.tee.base import AttestationReport, BaseProvider
from ca2a_runtime.tee.binding import derive_binding
from ca2a_runtime.tee.software import SoftwareProvider
from ca2a_runtime.transport.wire import serialize_channel_offer

# Each makes an offer whose labels are right and whose evidence is genuine, but for something else.
# "software" makes an honest offer with no evidence.
FLAWS = ("swapped_key", "stale_nonce", "other_role", "dirty_padding", "software")


@dataclasses.dataclass(frozen=True)
class SyntheticProvider(BaseProvider):
    label = "sha384"

    flaw: str | None = None
    # What the evidence measures, in hex, and what the offer says that it measures.
    measurement: str = "5a" * 48
    claimed_measurement: str | None = None
    # Providers with the same name here share their roots.
    vendor: str = "vendor"
    # Whether offers carry the host's endorsements, and the policy then trusts any host.
    carried: bool = False

    @classmethod
    def detect(cls):
        return True

    def attest(self, public_key, nonce, *, role="callee"):
        if self.flaw == "software":
            return SoftwareProvider().attest(public_key, nonce, role=role)
        key, signed_nonce, signed_role = {
            None: (public_key, nonce, role),
            "dirty_padding": (public_key, nonce, role),
            "swapped_key": ("0a" + "00" * 31, nonce, role),
            "stale_nonce": (public_key, "an earlier nonce", role),
            "other_role": (public_key, nonce, "caller" if role == "callee" else "callee"),
        }[self.flaw]
        report_data = self.bound(key, signed_nonce, signed_role)
        if self.flaw == "dirty_padding":
            report_data = report_data[:63] + b"\1"
        evidence = self.evidence(report_data)
        return AttestationReport(
            platform=self.platform,
            measurement=self.claimed_measurement or f"{self.label}:{self.measurement}",
            public_key=public_key,
            nonce=nonce,
            raw_evidence=evidence,
            role=role,
            **self.beside(evidence),
        )

    def bound(self, key, nonce, role):
        """What the hardware signs. The reference has no role `signer`."""
        if role != "signer":
            return self.binding(key, nonce, role=role)
        name = {"sev-snp": "snp", "azure": "tpm"}.get(self.platform, self.platform)
        digest = derive_binding(f"ca2a-response-{name}-signer-v1|".encode(), key, nonce)
        return digest if name == "tpm" else digest.ljust(64, b"\0")

    def beside(self, evidence):
        """The offer's other fields."""
        return {"attestation_key_chain_pem": self.endorsements().encode()} if self.carried else {}

    def offer(self, public_key, nonce, role="callee"):
        """The offer as it is on the wire, without a challenge."""
        report = self.attest(public_key, nonce, role=role)
        return serialize_channel_offer(ChannelOffer(public_key, report))

    def policy(self):
        return {"version": 1, "measurements": [f"{self.label}:{self.measurement}"], **self.terms()}


def laid_out(size, fields):
    """`size` bytes, zero but for `fields`, which maps offsets to bytes."""
    buffer = bytearray(size)
    for offset, value in fields.items():
        buffer[offset : offset + len(value)] = value
    return bytes(buffer)


def little(number, size):
    return number.to_bytes(size, "little")
