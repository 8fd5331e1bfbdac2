"""The keys that options name. Each failure names its option, and never shows a key."""

import os
import re
from contextlib import suppress
from pathlib import PurePath
from typing import TypeVar

from .._errors import InvalidInput
from .._native import ChannelKey, SigningKey, import_hex
from . import files

Key = TypeVar("Key", SigningKey, ChannelKey)

HEX_KEY = re.compile(r"[0-9a-fA-F]{64}")
# No way of writing a key ends like this, so such an argument is safe to show.
FILE_NAME = re.compile(r".*\.\w{1,8}")
SECRET_SUFFIXES = (".key", ".secret", ".seed")


def secret(kind: type[Key], path: str, option: str) -> Key:
    """Read the secret key in the file at `path`."""
    with files.naming(option):
        if not os.path.exists(path) and _is_key(path):
            raise InvalidInput("give the path of a key file, not the key itself", "invalid_input")
        require_secret_name(path)
        return files.load(path, kind.parse)


def imported(kind: type[Key], path: str) -> Key:
    """Read the secret key that the file at `path` holds in hex."""
    with files.naming("--import-hex"):
        require_secret_name(path)
        is_channel = issubclass(kind, ChannelKey)
        return kind.parse(files.load(path, lambda file: import_hex(file, is_channel)))


def public(kind: type[Key], argument: str, option: str) -> str:
    """The public key, in hex, that `argument` is or names the file of."""
    with files.naming(option):
        if HEX_KEY.fullmatch(argument) or not (argument == "-" or os.path.exists(argument)):
            return _public_from_text(kind, argument)
        contents = files.read(argument)
        with files.naming(argument):
            key = kind.parse_public_key(contents)
        name = PurePath(argument).name.lower()
        if name.endswith(SECRET_SUFFIXES) and "pub" not in name and _is_in_hex(key, contents):
            # Taken for a public key, a secret would be published in a chain or a policy.
            sentence = (
                f"{argument} is named like a secret key's file, and holds bare hex; if that is a "
                "public key, give the file a name that ends in .pub"
            )
            raise InvalidInput(sentence, "invalid_key")
    return key


def trusted_issuers(arguments: list[str]) -> list[str]:
    return [public(SigningKey, argument, "--trusted-issuer") for argument in arguments]


def require_secret_name(path: str) -> None:
    """In hex the two halves of a key look alike, so only the name can tell them apart."""
    if path.lower().endswith(".pub"):
        sentence = f"{path}: a .pub file is for a public key, and this must be a secret one"
        raise InvalidInput(sentence, "invalid_key")


def _public_from_text(kind: type[Key], text: str) -> str:
    try:
        return kind.parse_public_key(os.fsencode(text))
    except InvalidInput as error:
        if FILE_NAME.fullmatch(text):
            raise InvalidInput(
                f"{text}: no such file, and not 64 hex digits", error.reason
            ) from None
        raise InvalidInput(f"{error} (nor is it a file's path)", error.reason) from None


def _is_key(text: str) -> bool:
    for kind in SigningKey, ChannelKey:
        with suppress(InvalidInput):
            kind.parse(os.fsencode(text))
            return True
    return "PRIVATE KEY" in text or HEX_KEY.search(text) is not None


def _is_in_hex(digits: str, contents: bytes) -> bool:
    return digits.encode() in b"".join(contents.lower().split())
