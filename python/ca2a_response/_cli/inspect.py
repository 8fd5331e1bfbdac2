"""Verify hardware evidence, from a file or from an agent, and print its claims.

With --write-policy it also saves the strictest policy for `call --policy` that those claims meet.
It saves none that would trust a stranger, unless a flag asks for that.
"""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import _native
from .._errors import InvalidInput, NotSent
from .._offer import Offer
from .._trust import Trust
from . import client_options, files, times
from .output import FAILED, escaped, report

NAME = "inspect"

UNPROVEN = "the agent is software-only, so nothing shows whose key this is"
FIRST_USE = "it trusts whatever {}. Check that this was your workload before you rely on it"


class Findings(NamedTuple):
    claims: dict[str, Any]
    policy: str | None
    refusal: tuple[str, str] | None = None
    """The check that genuine evidence fails under the default terms, and a sentence."""
    warnings: Sequence[str] = ()


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("evidence", metavar="FILE|URL", help="a report, a quote or Azure's JSON; or an agent's URL")
    add("--write-policy", metavar="FILE", help="save the strictest policy that the claims meet")
    add("--any-tenant", action="store_true", help="save it even if the evidence names no tenant")
    add(
        "--trust-on-first-use",
        action="store_true",
        help="save a pin for an agent with no evidence, whoever answers at that URL",
    )
    add("--roots", metavar="FILE", help="roots to trust instead of AMD's or Intel's, or a TPM's")
    add("--at", type=times.moment, metavar="TIME", help="the time of appraisal (default: now)")

    group = parser.add_argument_group("what vouches for the host, unless its offer carries that")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--certificates",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="for SEV-SNP: the VCEK or VLEK, the ASK and the ARK, in PEM or DER",
    )
    add("--collateral", metavar="FILE", help="for TDX: Intel's collateral, in JSON")
    add("--attestation-key", metavar="FILE", help="for a TPM: its public key, in PEM")
    client_options.add_connection(parser, "for the handshake (default: 30)")


def run(arguments: Namespace) -> int:
    is_url = arguments.evidence.lower().startswith(("http://", "https://"))
    claims, policy, refusal, warnings = _of_agent(arguments) if is_url else _of_file(arguments)
    if refusal:
        check, sentence = refusal
        report(claims | {"check": check, "error": sentence}, arguments.json)
        return FAILED
    if policy and arguments.write_policy is not None:
        Trust.from_policy(policy)  # A policy that cannot be read is not saved.
        files.create(arguments.write_policy, policy + "\n")
        source = "answered at that URL" if is_url else "made that evidence"
        _warn(f"wrote {arguments.write_policy}: {FIRST_USE.format(source)}")
        for warning in warnings:
            _warn(warning)
    report(claims, arguments.json)
    return 0


def _of_file(arguments: Namespace) -> Findings:
    if arguments.certificates is None and arguments.collateral is None:
        raise InvalidInput("a file needs --certificates or --collateral", "invalid_input")
    claims, policy, refusal, warnings = _native.inspect_file(
        files.read(arguments.evidence), *_basis(arguments), _takes_any_tenant(arguments)
    )
    return Findings(json.loads(claims), policy, refusal, warnings)


def _of_agent(arguments: Namespace) -> Findings:
    basis = _basis(arguments)
    offers: list[Offer] = []

    def keep(offer: Offer) -> str:
        offers.append(offer)
        return "not appraised yet"

    try:
        client_options.handshake(arguments.evidence, Trust.verifier(keep), arguments)
    except NotSent as error:
        if error.reason != "untrusted_peer":
            raise
        return _of_software_agent(arguments)
    binding, evidence = offers[0].binding, offers[0].evidence
    claims, policy, refusal, warnings = _native.inspect_offer(
        binding, evidence, *basis, _takes_any_tenant(arguments)
    )
    return Findings(
        {"channel_key": binding.public_key} | json.loads(claims), policy, refusal, warnings
    )


def _of_software_agent(arguments: Namespace) -> Findings:
    # Whoever names endorsements expects hardware, and must not be handed a pin in its place.
    endorsements, roots, _ = _basis(arguments)
    if endorsements or roots is not None:
        raise NotSent("the agent is software-only, and has no evidence to verify", "untrusted_peer")
    key = client_options.handshake(arguments.evidence, Trust.unattested(), arguments).public_key
    claims = {"channel_key": key, "platform": "software-only"}
    if arguments.write_policy is not None and not arguments.trust_on_first_use:
        advice = "get the key from the agent's operator, or pin this one with --trust-on-first-use"
        return Findings(claims, None, ("identity", f"{UNPROVEN}; {advice}"))
    _warn(UNPROVEN)
    policy = json.dumps({"version": 1, "trust": "pinned_key", "keys": [key]}, indent=2)
    return Findings(claims, policy)


def _takes_any_tenant(arguments: Namespace) -> bool:
    """It matters only to a policy that is saved."""
    return arguments.any_tenant or arguments.write_policy is None


def _basis(arguments: Namespace) -> tuple[list[bytes], bytes | None, int]:
    """The endorsements, the roots and the time to verify with."""
    paths = arguments.certificates or [arguments.collateral, arguments.attestation_key]
    at = int(time.time()) if arguments.at is None else arguments.at
    if at not in range(2**53):
        raise InvalidInput("--at must be a time from 1970 on", "invalid_input")
    return (
        [files.read(path) for path in paths if path is not None],
        None if arguments.roots is None else files.read(arguments.roots),
        at,
    )


def _warn(sentence: str) -> None:
    print(f"ca2a-response: {escaped(sentence)}", file=sys.stderr)
