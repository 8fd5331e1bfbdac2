"""Send a task to an agent, and authenticate its reply.

Exit codes: 0 accepted, 3 denied, 4 unauthenticated, 5 lost, 6 not_sent. After 4 or 5 the task may
have run. With --sealed, only 0 says that the output was whole.
"""

import codecs
import os
import sys
from argparse import ArgumentParser, Namespace

from .._client.accepted import Accepted
from .._client.options import OnCancel
from .._constants import DEFAULT_TIMEOUT
from .._errors import CallError, NotSent, starting_call
from . import client_options, files
from .output import OUTCOME_CODES, describe, report, show
from .sealed_output import write_items

NAME = "call"

# The payload is held in memory, so an endless file must be refused.
MAX_SEALED_PAYLOAD_BYTES = 1 << 30


def add_arguments(parser: ArgumentParser) -> None:
    client_options.add_parties(parser)

    group = parser.add_argument_group("the task")
    add = group.add_mutually_exclusive_group().add_argument
    add("--payload", type=os.fsencode, metavar="TEXT", help="what only the agent may read")
    add("--payload-file", metavar="FILE", help="the same from a file, or - for standard input")
    add = group.add_argument
    add("--record-id", metavar="ID", help="the provenance record's name (default: a fresh one)")
    add("--parent-record-hash", metavar="HASH", help="the previous hop's record_hash")
    add("--message-fields", metavar="FILE", help="a JSON object of more A2A message fields")

    add = parser.add_argument_group("a sealed call").add_argument
    add("--sealed", action="store_true", help="write private output, and the outcome to stderr")
    add("--idle-timeout", type=float, metavar="SECONDS", help="for each chunk (default: 60)")
    add("--max-output-bytes", type=int, metavar="N", help="for each item (default: 64 MiB)")

    client_options.add_connection(parser, "default: 30, or 600 with --sealed")


def run(arguments: Namespace) -> int:
    def report_outcome(outcome: Accepted | CallError) -> None:
        report(describe(outcome), arguments.json, sys.stderr if arguments.sealed else sys.stdout)

    outcome: Accepted | CallError
    try:
        with starting_call():
            outcome = (_stream if arguments.sealed else _send)(arguments, report_outcome)
    except CallError as error:
        outcome = error
    report_outcome(outcome)
    return OUTCOME_CODES[outcome.outcome]


def _send(arguments: Namespace, on_cancel: OnCancel) -> Accepted:
    if arguments.idle_timeout is not None or arguments.max_output_bytes is not None:
        raise NotSent("--idle-timeout and --max-output-bytes need --sealed", "invalid_input")
    payload, fields = arguments.payload_file, arguments.message_fields
    return client_options.client(client_options.Client, arguments).send_task(
        arguments.capability,
        arguments.payload if payload is None else files.read(payload),
        record_id=arguments.record_id,
        parent_record_hash=arguments.parent_record_hash,
        message_fields=None if fields is None else files.read(fields).removeprefix(codecs.BOM_UTF8),
        attester=client_options.attester(arguments),
        timeout=DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout,
        on_cancel=on_cancel,
    )


def _stream(arguments: Namespace, on_cancel: OnCancel) -> Accepted:
    if arguments.message_fields is not None:
        raise NotSent("a sealed call has no message fields: use the payload", "invalid_input")
    path = arguments.payload_file
    with client_options.client(client_options.Client, arguments).stream_sealed_task(
        arguments.capability,
        arguments.payload if path is None else files.read(path, MAX_SEALED_PAYLOAD_BYTES),
        record_id=arguments.record_id,
        parent_record_hash=arguments.parent_record_hash,
        attester=client_options.attester(arguments),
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
