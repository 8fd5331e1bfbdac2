"""Send a task to an agent, and authenticate its reply.

Exit codes: 0 accepted, 3 denied, 4 unauthenticated, 5 lost, 6 not_sent. After 4 or 5 the task may
have run. With --sealed, only 0 says that the output was whole.
"""

import codecs
import os
import ssl
import sys
from argparse import ArgumentParser, Namespace

from .._accepted import Accepted
from .._chain import Chain
from .._client import Client
from .._constants import DEFAULT_TIMEOUT
from .._driver import OnCancel
from .._errors import CallError, NotSent
from .._identity import Identity
from .._native import SigningKey
from .._offer import Attester, Evidence
from .._trust import Trust
from . import files
from .output import OUTCOME_CODES, report, show
from .sealed_output import write_items

NAME = "call"

# The payload is held in memory, so an endless file must be refused.
MAX_SEALED_PAYLOAD_BYTES = 1 << 30

# An outcome has some of these, and they print in this order.
FIELDS = (
    "outcome",
    "execution",
    "reason",
    "unverified_status",
    "status",
    "code",
    "message",
    "stage",
    "assurance",
    "measurement",
    "peer_key",
    "request_sha256",
    "body",
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="the agent's base URL")
    add("capability", metavar="CAPABILITY", help="what the task asks for")
    add("--key", required=True, metavar="FILE", help="your secret key")
    add("--chain", required=True, metavar="FILE", help="your delegation chain")

    group = parser.add_argument_group("whom to trust (choose one)")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--pin", action="append", metavar="HEX", help="the agent's channel key; may be repeated")
    add("--policy", metavar="FILE", help="a trust policy, such as one for SEV-SNP or TDX")
    add("--unattested", action="store_true", help="any key, an active attacker's included")

    group = parser.add_argument_group("the task")
    add = group.add_mutually_exclusive_group().add_argument
    add("--payload", type=os.fsencode, metavar="TEXT", help="what only the agent may read")
    add("--payload-file", metavar="FILE", help="the same from a file, or - for standard input")
    add = group.add_argument
    add("--record-id", metavar="ID", help="the provenance record's name (default: a fresh one)")
    add("--parent-record-hash", metavar="HASH", help="the previous hop's record_hash")
    add("--message-fields", metavar="FILE", help="a JSON object of more A2A message fields")
    add("--attest-software", action="store_true", help="attach a software-only caller offer")

    add = parser.add_argument_group("a sealed call").add_argument
    add("--sealed", action="store_true", help="write private output, and the outcome to stderr")
    add("--idle-timeout", type=float, metavar="SECONDS", help="for each chunk (default: 60)")
    add("--max-output-bytes", type=int, metavar="N", help="for each item (default: 64 MiB)")

    add = parser.add_argument_group("the connection").add_argument
    add("--timeout", type=float, metavar="SECONDS", help="default: 30, or 600 with --sealed")
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="may be repeated")
    add("--ca-file", metavar="FILE", help="PEM roots to trust instead of the system's")
    add("--proxy", metavar="URL", help="an HTTP proxy")


def run(arguments: Namespace) -> int:
    def report_outcome(outcome: Accepted | CallError) -> None:
        report(_describe(outcome), arguments.json, sys.stderr if arguments.sealed else sys.stdout)

    outcome: Accepted | CallError
    try:
        outcome = (_stream if arguments.sealed else _send)(arguments, report_outcome)
    except CallError as error:
        outcome = error
    report_outcome(outcome)
    return OUTCOME_CODES[outcome.outcome]


def _describe(outcome: Accepted | CallError) -> dict[str, object]:
    fields = {name: getattr(outcome, name) for name in FIELDS if hasattr(outcome, name)}
    return fields | {"error": str(outcome)} if "reason" in fields else fields


def _send(arguments: Namespace, on_cancel: OnCancel) -> Accepted:
    if arguments.idle_timeout is not None or arguments.max_output_bytes is not None:
        raise NotSent("--idle-timeout and --max-output-bytes need --sealed", "invalid_input")
    payload, fields = arguments.payload_file, arguments.message_fields
    return _client(arguments).send_task(
        arguments.capability,
        arguments.payload if payload is None else files.read(payload),
        record_id=arguments.record_id,
        parent_record_hash=arguments.parent_record_hash,
        message_fields=None if fields is None else files.read(fields).removeprefix(codecs.BOM_UTF8),
        attester=_attester(arguments),
        timeout=DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout,
        on_cancel=on_cancel,
    )


def _stream(arguments: Namespace, on_cancel: OnCancel) -> Accepted:
    if arguments.message_fields is not None:
        raise NotSent("a sealed call has no message fields: use the payload", "invalid_input")
    path = arguments.payload_file
    with _client(arguments).stream_sealed_task(
        arguments.capability,
        arguments.payload if path is None else files.read(path, MAX_SEALED_PAYLOAD_BYTES),
        record_id=arguments.record_id,
        parent_record_hash=arguments.parent_record_hash,
        attester=_attester(arguments),
        timeout=arguments.timeout,
        idle_timeout=arguments.idle_timeout,
        max_output_bytes=arguments.max_output_bytes,
        on_cancel=on_cancel,
    ) as stream:
        # After a failed write we leave the stream, which makes the call `lost`.
        try:
            write_items(stream)
        except BrokenPipeError:
            pass
        except OSError as error:
            show(f"ca2a-response: cannot write the output: {error.strerror}", sys.stderr)
    return stream.accepted


def _attester(arguments: Namespace) -> Attester | None:
    return (lambda _: Evidence.software_only()) if arguments.attest_software else None


def _client(arguments: Namespace) -> Client:
    chain = files.load(arguments.chain, Chain.from_json)
    return Client(
        arguments.url,
        Identity(chain, files.load(arguments.key, SigningKey.parse)),
        trust=_trust(arguments),
        headers=_headers(arguments.header),
        ssl_context=None if arguments.ca_file is None else _trusting(arguments.ca_file),
        proxy=arguments.proxy,
    )


def _trust(arguments: Namespace) -> Trust:
    if arguments.unattested:
        return Trust.unattested()
    if arguments.pin:
        return Trust.pinned_key(*arguments.pin)
    return files.load(arguments.policy, Trust.from_policy)


def _headers(lines: list[str]) -> dict[str, str]:
    headers = {}
    for name, colon, value in (line.partition(":") for line in lines):
        if not colon or name.lower() in headers:
            raise NotSent("each --header is 'NAME: VALUE', with a new name", "invalid_input")
        headers[name.lower()] = value.strip()
    return headers


def _trusting(ca_file: str) -> ssl.SSLContext:
    # `create_default_context` would take an empty path for the system's roots.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with files.naming(ca_file):
        context.load_verify_locations(ca_file)
    return context
