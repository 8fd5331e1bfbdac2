"""Print the public key of a secret key file."""

import json
from argparse import ArgumentParser, Namespace

from .._native import ChannelKey, SigningKey
from . import files
from .output import show

NAME = "public-key"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the secret key, in hex or PKCS#8 PEM")
    parser.add_argument(
        "--channel", action="store_true", help="it is an agent's channel key, not a signing key"
    )


def run(arguments: Namespace) -> int:
    if arguments.channel:
        report(files.load(arguments.file, ChannelKey.parse), arguments.json)
    else:
        report(files.load(arguments.file, SigningKey.parse), arguments.json)
    return 0


def report(key: SigningKey | ChannelKey, as_json: bool) -> None:
    show(json.dumps({"public_key": key.public_key}) if as_json else key.public_key)
