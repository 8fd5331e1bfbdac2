"""Verify an SEV-SNP report or a TDX quote, and print its claims.

Copy the ones that you mean to require into a policy for `call --policy`.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ..evidence import SevSnpClaims, TdxClaims, verify_sev_snp, verify_tdx
from . import files, times
from .output import report

NAME = "inspect"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("evidence", metavar="FILE", help="the binary report or quote")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add(
        "--certificates",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="for SEV-SNP: the VCEK, the ASK and the ARK, in PEM or DER",
    )
    add("--collateral", metavar="FILE", help="for TDX: Intel's collateral, in JSON")
    parser.add_argument(
        "--at", type=times.moment, metavar="TIME", help="the time of appraisal (default: now)"
    )


def run(arguments: Namespace) -> int:
    evidence = files.read(arguments.evidence)
    claims: SevSnpClaims | TdxClaims
    if arguments.certificates:
        certificates = b"".join(map(files.read, arguments.certificates))
        claims = verify_sev_snp(evidence, certificates, at=arguments.at)
    else:
        claims = verify_tdx(evidence, files.read(arguments.collateral), at=arguments.at)
    report(asdict(claims), arguments.json)
    return 0
