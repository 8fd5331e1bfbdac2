"""Print the public key of a secret key file."""

import json
from argparse import ArgumentParser, Namespace

from .._native import ChannelKey, SigningKey
from . import files, key_files
from .output import show

NAME = "public-key"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the secret key, in PKCS#8")
    parser.add_argument(
        "--channel", action="store_true", help="it is an agent's channel key, not a signing key"
    )
    add_public_out(parser)


def add_public_out(parser: ArgumentParser) -> None:
    parser.add_argument("--public-out", metavar="FILE", help="a new file for the public key")


def run(arguments: Namespace) -> int:
    key: SigningKey | ChannelKey
    if arguments.channel:
        key = key_files.secret(ChannelKey, arguments.file, "public-key")
    else:
        key = key_files.secret(SigningKey, arguments.file, "public-key")
    report(key, arguments)
    return 0


def report(key: SigningKey | ChannelKey, arguments: Namespace) -> None:
    if arguments.public_out is not None:
        with files.naming("--public-out"):
            files.create(arguments.public_out, f"{key.public_key}\n")
    show(json.dumps({"public_key": key.public_key}) if arguments.json else key.public_key)
