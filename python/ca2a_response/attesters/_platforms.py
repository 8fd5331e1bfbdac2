"""An attester for each platform."""

from collections.abc import Iterable
from os import PathLike

from .. import _native
from .._offer import Binding, Evidence, evidence_from
from ._endorsements import Endorsements, native_of
from ._error import reading_settings


class _Attester:
    _attester: _native.Attester

    def __call__(self, binding: Binding) -> Evidence:
        return evidence_from(self._attester.attest(binding))


class SevSnpAttester(_Attester):
    """Attests an AMD SEV-SNP guest.

    Args:
        endorsements: With them, each offer carries the host's chain.
        tsm_path: The kernel's folder for reports, by default `/sys/kernel/config/tsm/report`.
    """

    def __init__(
        self, *, endorsements: Endorsements | None, tsm_path: str | PathLike[str] | None = None
    ) -> None:
        self._attester = _native.Attester.sev_snp(native_of(endorsements), tsm_path)


class TdxAttester(_Attester):
    """Attests an Intel TDX guest.

    Args:
        endorsements: With them, each offer carries the host's collateral.
        tsm_path: The kernel's folder for reports, by default `/sys/kernel/config/tsm/report`.
    """

    def __init__(
        self, *, endorsements: Endorsements | None, tsm_path: str | PathLike[str] | None = None
    ) -> None:
        self._attester = _native.Attester.tdx(native_of(endorsements), tsm_path)


class AzureAttester(_Attester):
    """Attests an Azure confidential VM on SEV-SNP or TDX.

    Args:
        endorsements: With them, each offer carries the host's certificates or collateral.
        tcti: How to reach the TPM, by default `device:/dev/tpmrm0`.
        metadata_url: What makes the quotes of TDX hosts, by default the Instance Metadata Service.
    """

    def __init__(
        self,
        *,
        endorsements: Endorsements | None,
        tcti: str | None = None,
        metadata_url: str | None = None,
    ) -> None:
        with reading_settings():
            self._attester = _native.Attester.azure(native_of(endorsements), tcti, metadata_url)


class TpmAttester(_Attester):
    """Attests a measured boot. It shows no memory encryption.

    Args:
        tcti: How to reach the TPM, by default `device:/dev/tpmrm0`. A simulator is `swtpm:` or
            `mssim:`, and then `host=HOST,port=PORT` or `path=PATH`.
        key_handle: The persistent handle of a restricted signing key, by default `0x81000003`.
            It has no password, and its scheme is RSASSA, RSA-PSS or ECDSA, with SHA-256.
        certificates: That key's certificate and then its issuers', in PEM, for offers to carry.
        pcr_selection: The PCRs to quote from the SHA-256 bank, by default 0 to 7.
    """

    def __init__(
        self,
        *,
        tcti: str | None = None,
        key_handle: int | None = None,
        certificates: str | bytes | None = None,
        pcr_selection: Iterable[int] | None = None,
    ) -> None:
        pcrs = None if pcr_selection is None else list(pcr_selection)
        with reading_settings():
            self._attester = _native.Attester.tpm(tcti, key_handle, certificates, pcrs)
