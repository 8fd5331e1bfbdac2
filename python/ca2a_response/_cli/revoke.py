"""Withdraw a credential, in a snapshot of revocations.

The snapshot keeps all its statements, and its time becomes now. Only --create makes a new one.
"""

from argparse import ArgumentParser, Namespace

from .._chain import Chain
from .._errors import InvalidInput
from .._native import SigningKey
from ..revocation import revoke
from . import files, key_files, snapshot_file
from .output import report

NAME = "revoke"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--revocations", required=True, metavar="FILE", help="the snapshot to extend")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--chain", metavar="FILE", help="a chain that has the credential")
    action("--refresh", action="store_true", help="revoke nothing, and only set the time")
    add("--create", action="store_true", help="start an empty snapshot if the file does not exist")
    add("--key", metavar="FILE", help="the secret key of its issuer, or of an issuer above it")
    add("--hop", type=int, metavar="N", help="which one, the root being 0 (default: the leaf)")


def run(arguments: Namespace) -> int:
    revoked, statements = {}, []
    if arguments.chain is None:
        if not arguments.refresh and not arguments.create:
            raise InvalidInput("give --chain, --refresh or --create", "invalid_input")
        if arguments.key is not None or arguments.hop is not None:
            sentence = "without --chain nothing is revoked, so there is no use for --key or --hop"
            raise InvalidInput(sentence, "invalid_input")
    elif arguments.key is None:
        raise InvalidInput("--chain needs --key, to sign with", "invalid_input")
    else:
        chain = files.load(arguments.chain, Chain.from_json)
        key = key_files.secret(SigningKey, arguments.key, "--key")
        statements.append(revoke(chain, key, hop=arguments.hop))
        credential = chain.leaf if arguments.hop is None else chain.credentials[arguments.hop]
        revoked = {"revoked": credential.credential_id, "subject": credential.subject}
    written = snapshot_file.extend(arguments.revocations, statements, may_be_new=arguments.create)
    report(revoked | written, arguments.json)
    return 0
