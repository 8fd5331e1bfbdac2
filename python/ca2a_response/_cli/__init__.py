"""The `ca2a-response` command.

A subcommand is a module with `NAME`, `add_arguments(parser)` and `run(arguments)`, which returns
the exit code. Its docstring is its help.
"""

import argparse
import io
import sys
from collections.abc import Sequence

from .._errors import InvalidEvidence, InvalidInput, InvalidRevocation, NotSent
from .._native import VERSION
from . import call, delegate, inspect, keygen, proxy, public_key, revoke, serve, verify_chain
from .output import FAILED, INTERRUPTED, report_failure

COMMANDS = (keygen, public_key, delegate, revoke, verify_chain, call, serve, proxy, inspect)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        return status
    except (InvalidInput, NotSent) as error:
        report_failure(error, arguments.json, reason=error.reason)
    except InvalidEvidence as error:
        report_failure(error, arguments.json, check=error.check)
    except InvalidRevocation as error:
        report_failure(error, arguments.json, code=error.code)
    except KeyboardInterrupt:
        return INTERRUPTED
    return FAILED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ca2a-response", description="Call a cA2A agent, and authenticate its reply."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        description = module.__doc__ or ""
        command = commands.add_parser(
            module.NAME,
            help=description.partition("\n")[0],
            description=description,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one line of JSON")
        command.set_defaults(run=module.run)
    return parser
