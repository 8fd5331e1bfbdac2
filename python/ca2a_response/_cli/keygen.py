"""Write a new secret key, and print its public key.

The file is PKCS#8 PEM with mode 0600. An existing file is never overwritten.
"""

from argparse import ArgumentParser, Namespace

from .._native import ChannelKey, SigningKey
from . import files, public_key

NAME = "keygen"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="where to write the secret key")
    parser.add_argument(
        "--channel", action="store_true", help="make an agent's channel key, not a signing key"
    )


def run(arguments: Namespace) -> int:
    key = ChannelKey.generate() if arguments.channel else SigningKey.generate()
    files.create(arguments.file, key.to_pem(), mode=0o600)
    public_key.report(key, arguments.json)
    return 0
