"""What a verifier judges, and what an attester supplies."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from . import _native
from ._errors import InvalidInput
from ._shapes import BindingFields, EvidenceFields, OfferFields


@dataclass(frozen=True)
class Binding:
    """What hardware evidence must vouch for: this key, in this role, after this nonce.

    In the role `signer`, the key signs an agent's receipts, and the nonce is its channel key.
    """

    role: Literal["callee", "caller", "signer"]
    public_key: str
    nonce: str = field(repr=False)

    def digest(self, platform: str) -> bytes:
        """Return the 32 bytes that `sev-snp`, `tdx` or `tpm` hardware signs.

        SEV-SNP and TDX pad them with zeros to 64.
        """
        digest = _native.binding_digest(self, platform)
        if digest is None:
            sentence = "a digest needs the platform sev-snp, tdx or tpm, a role and a hex key"
            raise InvalidInput(sentence, "invalid_input")
        return digest


@dataclass(frozen=True, repr=False)
class Evidence:
    """What a workload says about itself. Nothing in it is verified, so it prints nothing."""

    platform: str
    claimed_measurement: str
    raw_evidence: bytes | None = None
    quote_signature: bytes | None = None
    attestation_key_pem: bytes | None = None
    attestation_key_chain_pem: bytes | None = None

    @staticmethod
    def software_only() -> "Evidence":
        """Return what a workload offers when no hardware vouches for it."""
        return evidence_from(_native.software_only_evidence())


@dataclass(frozen=True)
class Offer:
    """A peer's key and its evidence. It answers our nonce, and is not appraised yet."""

    binding: Binding
    evidence: Evidence = field(repr=False)


def binding_from(fields: BindingFields) -> Binding:
    return Binding(fields.role, fields.public_key, fields.nonce)


def offer_from(fields: OfferFields) -> Offer:
    return Offer(binding_from(fields.binding), evidence_from(fields.evidence))


def evidence_from(fields: EvidenceFields) -> Evidence:
    return Evidence(
        fields.platform,
        fields.claimed_measurement,
        fields.raw_evidence,
        fields.quote_signature,
        fields.attestation_key_pem,
        fields.attestation_key_chain_pem,
    )


Verifier: TypeAlias = Callable[[Offer], str | Awaitable[str]]
Attester: TypeAlias = Callable[[Binding], Evidence | Awaitable[Evidence]]
