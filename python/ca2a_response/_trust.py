"""Trust policies."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import InvalidInput, require
from ._offer import Verifier
from ._types import JsonObject


class Trust:
    """Which peers a caller accepts. Nothing that a peer sends or omits can lower it."""

    __slots__ = ("_native", "_verifier")
    _native: _native.Trust
    _verifier: Verifier | None

    def __init__(self) -> None:
        raise TypeError("choose a policy, such as Trust.pinned_key(key)")

    @staticmethod
    def unattested() -> "Trust":
        """Accept any software-only offer, with assurance `none`.

        An active attacker can then substitute its own key, read the payload and answer as the
        peer.
        """
        return _of_terms("unattested")

    @staticmethod
    def pinned_key(*keys: str, signers: Iterable[str] | None = None) -> "Trust":
        """Accept these hex channel keys alone, with assurance `pinned`, and ignore evidence.

        List several while a key is rotated; the network may pick any of them. Verifying a receipt
        needs the agents' `signers` too, and live calls are then held to them.
        """
        for key in keys:
            if not isinstance(key, str):
                sentence = f"a pinned key must be a hex str, not {type(key).__name__}"
                raise InvalidInput(sentence, "invalid_key")
        if signers is None:
            return _of_terms("pinned_key", keys=keys)
        return _of_terms("pinned_key", keys=keys, signers=_listed(signers))

    @staticmethod
    def verifier(verify: Verifier) -> "Trust":
        """Refuse software-only offers, and ask `verify` about the rest.

        It must check that the evidence is genuine, acceptable and made for the offer's binding,
        and return the measurement that it found there. Anything but a non-empty str refuses.

        The hardware must have signed `offer.binding.digest(offer.evidence.platform)`. A call for a
        receipt may ask `verify` about a second offer, in the role `signer`.
        """
        return Trust.from_policy({"version": 1, "trust": "verifier"}, verifier=verify)

    @staticmethod
    def sev_snp(
        *,
        measurements: Iterable[str],
        certificates: str | bytes | None = None,
        any_host: bool = False,
        host_data: Iterable[str] | None = None,
        family_id: Iterable[str] | None = None,
        image_id: Iterable[str] | None = None,
        id_key_digest: Iterable[str] | None = None,
        author_key_digest: Iterable[str] | None = None,
        chip_id: Iterable[str] | None = None,
        csp_id: Iterable[str] | None = None,
        min_guest_svn: int | None = None,
        min_tcb: Mapping[str, Mapping[str, int]] | None = None,
        required_mitigations: Mapping[str, str] | None = None,
        required_platform_flags: Iterable[str] | None = None,
        forbidden_platform_flags: Iterable[str] | None = None,
        crl: str | bytes | None = None,
        roots: str | bytes | None = None,
        at: int | None = None,
    ) -> "Trust":
        """Accept AMD SEV-SNP guests with one of `measurements`, with assurance `hardware`.

        `certificates` is the PEM of each host's VCEK, and of the ASK and the ARK. With `any_host`
        and `min_tcb` in its place, offers carry them. docs/hardware.md explains every term.
        """
        return _of_terms(
            "sev_snp",
            measurements=_listed(measurements),
            certificates=_text("certificates", certificates),
            any_host=any_host,
            host_data=_listed(host_data),
            family_id=_listed(family_id),
            image_id=_listed(image_id),
            id_key_digest=_listed(id_key_digest),
            author_key_digest=_listed(author_key_digest),
            chip_id=_listed(chip_id),
            csp_id=_listed(csp_id),
            required_mitigations=required_mitigations,
            min_guest_svn=min_guest_svn,
            min_tcb=min_tcb,
            required_platform_flags=_listed(required_platform_flags),
            forbidden_platform_flags=_listed(forbidden_platform_flags),
            crl=_text("crl", crl),
            roots=_text("roots", roots),
            at=at,
        )

    @staticmethod
    def tdx(
        *,
        measurements: Iterable[str],
        collateral: JsonObject | list[Any] | None = None,
        any_host: bool = False,
        min_tcb_evaluation_data_number: int | None = None,
        mr_config_id: Iterable[str] | None = None,
        mr_owner: Iterable[str] | None = None,
        mr_owner_config: Iterable[str] | None = None,
        td_attributes: Iterable[str] | None = None,
        xfam: Iterable[str] | None = None,
        ppid: Iterable[str] | None = None,
        rtmr0: Iterable[str] | None = None,
        rtmr1: Iterable[str] | None = None,
        rtmr2: Iterable[str] | None = None,
        rtmr3: Iterable[str] | None = None,
        tcb_statuses: Iterable[str] | None = None,
        roots: str | bytes | None = None,
        at: int | None = None,
    ) -> "Trust":
        """Accept Intel TDX guests with one of `measurements` (MRTDs), with assurance `hardware`.

        `collateral` is in the JSON format of dcap-qvl, as objects or as text. With `any_host` and
        `min_tcb_evaluation_data_number` in its place, offers carry it. docs/hardware.md explains
        every term.
        """
        return _of_terms(
            "tdx",
            measurements=_listed(measurements),
            collateral=_text("collateral", collateral),
            any_host=any_host,
            min_tcb_evaluation_data_number=min_tcb_evaluation_data_number,
            mr_config_id=_listed(mr_config_id),
            mr_owner=_listed(mr_owner),
            mr_owner_config=_listed(mr_owner_config),
            td_attributes=_listed(td_attributes),
            xfam=_listed(xfam),
            ppid=_listed(ppid),
            rtmr0=_listed(rtmr0),
            rtmr1=_listed(rtmr1),
            rtmr2=_listed(rtmr2),
            rtmr3=_listed(rtmr3),
            tcb_statuses=_listed(tcb_statuses),
            roots=_text("roots", roots),
            at=at,
        )

    @staticmethod
    def azure(
        *,
        hardware: "Trust",
        pcrs: Mapping[int, Iterable[str]],
        vm_id: Iterable[str] | None = None,
        secure_boot: bool | None = None,
        console_enabled: bool | None = None,
    ) -> "Trust":
        """Accept Azure confidential VMs that booted to these `pcrs`, with assurance `hardware`.

        `hardware` is a `Trust.sev_snp` or a `Trust.tdx` whose measurements are the paravisor's.
        """
        require(isinstance(hardware, Trust), "hardware", "a Trust", hardware)
        require(isinstance(pcrs, Mapping), "pcrs", "a mapping", pcrs)
        return _of_terms(
            "azure",
            hardware=_text("hardware", hardware._native.policy),
            pcrs={str(pcr): _listed(values) for pcr, values in pcrs.items()},
            vm_id=_listed(vm_id),
            secure_boot=secure_boot,
            console_enabled=console_enabled,
        )

    @staticmethod
    def tpm(
        *,
        measurements: Iterable[str],
        roots: str | bytes | None = None,
        attestation_keys: str | bytes | None = None,
        pcr_selection: Iterable[int] | None = None,
        at: int | None = None,
    ) -> "Trust":
        """Accept TPM quotes with one of `measurements`, with assurance `hardware`.

        That shows a measured boot, and no memory encryption. Give the PEM of either the `roots`
        that certify the attestation keys, or the `attestation_keys` themselves.
        """
        return _of_terms(
            "tpm",
            measurements=_listed(measurements),
            roots=_text("roots", roots),
            attestation_keys=_text("attestation_keys", attestation_keys),
            pcr_selection=_listed(pcr_selection),
            at=at,
        )

    @staticmethod
    def from_policy(policy: JsonObject, *, verifier: Verifier | None = None) -> "Trust":
        """Read a policy: the contents of its file, or the same object as a mapping.

        `verifier` goes with `"trust": "verifier"`, and with no other policy.
        """
        trust = Trust.__new__(Trust)
        trust._native = _native.Trust(policy, verifier is not None)
        if verifier is not None and not callable(verifier):
            raise InvalidInput("the verifier must be a function", "invalid_policy")
        trust._verifier = verifier
        return trust


def require_trust(trust: object) -> None:
    require(isinstance(trust, Trust), "trust", "a Trust, such as Trust.pinned_key(key)", trust)


def _of_terms(kind: str, **terms: object) -> Trust:
    return Trust.from_policy({"version": 1, "trust": kind, **terms})


def _listed(values: object) -> object:
    """Any collection as a list. The core refuses whatever else it gets, by the term's name."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return list(values)
    return values


def _text(term: str, value: object) -> object:
    if not isinstance(value, bytes | bytearray):
        return value
    try:
        return value.decode("utf-8-sig")
    except UnicodeDecodeError:
        sentence = f"`{term}` is not UTF-8 text; `openssl x509 -inform der` turns DER into PEM"
        raise InvalidInput(sentence, "invalid_policy") from None
