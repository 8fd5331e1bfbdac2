"""Verify bare hardware evidence, to learn what a policy should require.

Any measurement passes here, and bare evidence may be old or someone else's. A `Trust` for the
same platform ties it to a peer's key and a fresh nonce.
"""

import json
import time
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._errors import InvalidEvidence
from ._types import JsonObject

__all__ = [
    "AzureClaims",
    "InvalidEvidence",
    "SevSnpClaims",
    "TdxClaims",
    "TpmClaims",
    "verify_azure",
    "verify_sev_snp",
    "verify_tdx",
    "verify_tpm",
]


@dataclass(frozen=True, kw_only=True)
class SevSnpClaims:
    """The contents of a verified report. Bytes are in hex."""

    platform: Literal["sev-snp"]
    measurement: str
    product: str
    report_version: int
    guest_svn: int
    guest_policy: str
    reported_tcb: dict[str, int]
    launch_tcb: dict[str, int]
    platform_flags: list[str]
    report_data: str
    host_data: str
    family_id: str
    image_id: str
    id_key_digest: str
    author_key_digest: str
    chip_id: str
    csp_id: str | None = None
    launch_mitigations: str | None = None
    current_mitigations: str | None = None


@dataclass(frozen=True, kw_only=True)
class TdxClaims:
    """The contents of a verified quote. Bytes are in hex."""

    platform: Literal["tdx"]
    measurement: str
    rtmr0: str
    rtmr1: str
    rtmr2: str
    rtmr3: str
    quote_version: int
    tcb_status: str
    advisory_ids: list[str]
    fmspc: str
    tee_tcb_svn: str
    td_attributes: str
    xfam: str
    mr_config_id: str
    mr_owner: str
    mr_owner_config: str
    report_data: str
    ppid: str = ""
    tcb_evaluation_data_number: int = 0


@dataclass(frozen=True, kw_only=True)
class AzureClaims:
    """The contents of an Azure VM's verified evidence. `measurement` is the paravisor's."""

    platform: Literal["azure"]
    measurement: str
    pcrs: dict[int, str]
    vm_id: str | None
    secure_boot: bool | None
    console_enabled: bool | None
    extra_data: str
    hardware: SevSnpClaims | TdxClaims


@dataclass(frozen=True, kw_only=True)
class TpmClaims:
    """The contents of a verified TPM quote. `measurement` is the digest of the selected PCRs."""

    platform: Literal["tpm"]
    measurement: str
    pcr_selection: list[int]
    extra_data: str


def verify_sev_snp(
    report: bytes, certificates: bytes | str, *, at: float | None = None
) -> SevSnpClaims:
    """Verify a report against AMD's roots, or raise `InvalidEvidence`.

    `certificates` joins the VCEK or VLEK, the ASK and the ARK, as PEM or DER. `at` is the time
    of appraisal in Unix seconds, by default now. Given a VLEK, check `csp_id`: no certificate then
    backs `chip_id`.
    """
    return SevSnpClaims(**json.loads(_native.verify_sev_snp(report, certificates, _or_now(at))))


def verify_tdx(
    quote: bytes, collateral: JsonObject | list[Any], *, at: float | None = None
) -> TdxClaims:
    """Verify a quote against Intel's root, or raise `InvalidEvidence`.

    `collateral` is in the JSON format of dcap-qvl, as objects or as text. `at` is the time of
    appraisal in Unix seconds, by default now.
    """
    return TdxClaims(**json.loads(_native.verify_tdx(quote, collateral, _or_now(at))))


def verify_azure(
    evidence: JsonObject, endorsements: JsonObject | list[Any], *, at: float | None = None
) -> AzureClaims:
    """Verify an Azure VM's evidence against AMD's or Intel's root, or raise `InvalidEvidence`.

    `endorsements` are the certificates of `verify_sev_snp` or the collateral of `verify_tdx`.
    The claims mean nothing unless `measurement` is that of a paravisor that you trust.
    """
    claims = json.loads(_native.verify_azure(evidence, endorsements, _or_now(at)))
    kind = TdxClaims if claims["hardware"]["platform"] == "tdx" else SevSnpClaims
    claims["hardware"] = kind(**claims["hardware"])
    claims["pcrs"] = dict(sorted((int(pcr), value) for pcr, value in claims["pcrs"].items()))
    return AzureClaims(**claims)


def verify_tpm(quote: bytes, signature: bytes, attestation_key: bytes | str) -> TpmClaims:
    """Verify a TPM quote under a public key in PEM, or raise `InvalidEvidence`."""
    return TpmClaims(**json.loads(_native.verify_tpm(quote, signature, attestation_key)))


def _or_now(at: float | None) -> object:
    at = time.time() if at is None else at
    return int(at) if isinstance(at, float) and 0 <= at < 2**53 else at
