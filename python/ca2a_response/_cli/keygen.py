"""Write a new secret key, and print its public key.

The file is PKCS#8 PEM with mode 0600. An existing file is never overwritten.
"""

import os
from argparse import ArgumentParser, Namespace

from .._errors import InvalidInput
from .._native import ChannelKey, SigningKey
from . import files, key_files, public_key

NAME = "keygen"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="where to write the secret key")
    parser.add_argument(
        "--channel", action="store_true", help="make an agent's channel key, not a signing key"
    )
    parser.add_argument(
        "--import-hex", metavar="OLD", help="take the secret key from this file of 64 hex digits"
    )
    public_key.add_public_out(parser)


def run(arguments: Namespace) -> int:
    key_files.require_secret_name(arguments.file)
    old = arguments.import_hex
    key = _key(ChannelKey, old) if arguments.channel else _key(SigningKey, old)
    files.create(arguments.file, key.to_pem(), mode=0o600)
    try:
        public_key.report(key, arguments)
    except InvalidInput:
        # Nobody has seen this key, and its file would stop a second try.
        os.unlink(arguments.file)
        raise
    return 0


def _key(kind: type[key_files.Key], old: str | None) -> key_files.Key:
    return kind.generate() if old is None else key_files.imported(kind, old)
