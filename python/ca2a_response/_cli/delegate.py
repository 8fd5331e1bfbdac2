"""Grant capabilities to a key: start a chain, or extend one."""

import json
import time
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from .._chain import Chain
from .._native import SigningKey
from . import files, key_files, times
from .output import report, show, warn

NAME = "delegate"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--key", required=True, metavar="FILE", help="the issuer's secret key")
    add("--subject", required=True, metavar="KEY", help="the public key that gets it, or its file")
    add(
        "--scope",
        required=True,
        nargs="+",
        action="extend",
        metavar="CAPABILITY",
        help="what it may ask for, separated by spaces",
    )
    add("--chain", metavar="FILE", help="the issuer's own chain, unless it is the root")
    add("--id", help="the credential's name (default: a fresh one)")
    add("--not-before", type=times.moment, metavar="TIME", help="Unix seconds or ISO 8601")
    end = parser.add_mutually_exclusive_group().add_argument
    end("--not-after", type=times.moment, metavar="TIME", help="Unix seconds or ISO 8601")
    end("--valid-for", type=times.span, metavar="SPAN", help="such as 12h or 30d")
    add("--out", metavar="FILE", help="a new file for the chain (default: print it)")


def run(arguments: Namespace) -> int:
    key = key_files.secret(SigningKey, arguments.key, "--key")
    parent = None if arguments.chain is None else files.load(arguments.chain, Chain.from_json)
    chain = (Chain.issue if parent is None else parent.extend)(
        key,
        key_files.public(SigningKey, arguments.subject, "--subject"),
        arguments.scope,
        credential_id=arguments.id,
        not_before=arguments.not_before,
        not_after=_not_after(arguments),
    )
    _warn_of_likely_slips(chain)
    document = {"chain": json.loads(chain.to_json())}
    if arguments.out is None:
        show(json.dumps(document, indent=None if arguments.json else 2))
    else:
        files.create(arguments.out, json.dumps(document, indent=2) + "\n")
        leaf = asdict(chain.leaf)
        del leaf["signature"]
        window = {"not_before": chain._native.not_before, "not_after": chain._native.not_after}
        report(leaf | window, arguments.json)
    return 0


def _not_after(arguments: Namespace) -> int | None:
    if arguments.valid_for is None:
        not_after: int | None = arguments.not_after
        return not_after
    start = time.time() if arguments.not_before is None else arguments.not_before
    return int(start + arguments.valid_for)


def _warn_of_likely_slips(chain: Chain) -> None:
    for capability in chain.leaf.scope:
        if "," in capability or " " in capability:
            warn(f"--scope '{capability}' is one capability; give several as in: --scope a b")
    end, own_end = chain._native.not_after, chain.leaf.not_after
    if own_end is not None and own_end < time.time():
        warn("--not-after is in the past, so the credential has already expired")
    elif end is not None and end != own_end:
        warn(f"the chain ends at {times.written(end)}, when an earlier credential in it does")
