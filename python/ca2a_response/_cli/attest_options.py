"""The options with which a command attests the machine that it runs on."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from .._errors import InvalidConfiguration, InvalidInput
from .._native import ChannelKey
from .._offer import Attester, Binding
from ..attesters import (
    AttesterError,
    AzureAttester,
    Endorsements,
    SevSnpAttester,
    TdxAttester,
    TpmAttester,
)
from . import files

TITLE = "hardware evidence about this machine"

# The platforms that take each option.
PLATFORMS = {
    "no_endorsements": ("sev-snp", "tdx", "azure"),
    "mirror": ("sev-snp", "tdx", "azure"),
    "root_crl_url": ("tdx", "azure"),
    "product": ("sev-snp", "azure"),
    "tsm_path": ("sev-snp", "tdx"),
    "metadata_url": ("azure",),
    "tcti": ("azure", "tpm"),
    "tpm_key_handle": ("tpm",),
    "tpm_certificates": ("tpm",),
    "tpm_pcr": ("tpm",),
}


def add_arguments(add: Callable[..., object]) -> None:
    """`add` is the `add_argument` of a group with our `TITLE`."""
    add("--attest", choices=("sev-snp", "tdx", "azure", "tpm"), help="its platform")
    add("--no-endorsements", action="store_const", const=True, help="fetch and carry none")
    add("--mirror", metavar="URL", help="where to fetch endorsements (default: AMD or Intel)")
    add("--root-crl-url", metavar="URL", help="Intel's root CRL (default: Intel or the mirror)")
    add("--product", choices=("milan", "genoa", "turin"), help="if AMD's report does not name it")
    add("--tsm-path", metavar="FOLDER", help="default: /sys/kernel/config/tsm/report")
    add("--metadata-url", metavar="URL", help="default: Azure's metadata service")
    add("--tcti", help="how to reach the TPM (default: device:/dev/tpmrm0)")
    add("--tpm-key-handle", type=handle, metavar="HEX", help="default: 0x81000003")
    add("--tpm-certificates", metavar="FILE", help="the key's certificate and its issuers, in PEM")
    add("--tpm-pcr", type=int, action="append", metavar="N", help="may be repeated (default: 0-7)")


def handle(text: str) -> int:
    return int(text, 16)


def attester(arguments: Namespace) -> Attester | None:
    """It has attested once, so that a fault shows now and by its cause."""
    for name, platforms in PLATFORMS.items():
        if getattr(arguments, name) and arguments.attest not in platforms:
            sentence = f"--{name.replace('_', '-')} needs --attest {' or '.join(platforms)}"
            raise InvalidInput(sentence, "invalid_input")
    if arguments.attest is None:
        return None
    try:
        attest = _build(arguments)
        attest(Binding("callee", ChannelKey.generate().public_key, "a first try"))
    except (AttesterError, InvalidConfiguration) as error:
        raise InvalidInput(f"cannot attest this machine: {error}", "invalid_input") from None
    return attest


def _build(arguments: Namespace) -> Attester:
    def given(**settings: Any) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if value is not None}

    if arguments.attest == "tpm":
        chain = arguments.tpm_certificates
        return TpmAttester(
            certificates=None if chain is None else files.read(chain),
            **given(
                tcti=arguments.tcti,
                key_handle=arguments.tpm_key_handle,
                pcr_selection=arguments.tpm_pcr,
            ),
        )
    source = given(
        mirror=arguments.mirror, root_crl_url=arguments.root_crl_url, product=arguments.product
    )
    if source and arguments.no_endorsements:
        raise InvalidConfiguration("--no-endorsements leaves nothing to fetch")
    endorsements = None if arguments.no_endorsements else Endorsements(**source)
    if arguments.attest == "azure":
        settings = given(tcti=arguments.tcti, metadata_url=arguments.metadata_url)
        return AzureAttester(endorsements=endorsements, **settings)
    kind = TdxAttester if arguments.attest == "tdx" else SevSnpAttester
    return kind(endorsements=endorsements, **given(tsm_path=arguments.tsm_path))
