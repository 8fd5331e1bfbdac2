"""The rules for an HTTP request or response that travels inside a sealed call."""

import re
from urllib.parse import unquote

from .errors import require

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
VALUE = re.compile(r"[\x01-\x09\x0b\x0c\x0e-\xff]*")
TARGET = re.compile(r"/(?!/)[!-~]*")
DROPPED = {
    "connection",
    "content-length",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}


def is_header(pair):
    match pair:
        case [str(name), str(value)]:
            return TOKEN.fullmatch(name) and name == name.lower() and VALUE.fullmatch(value)
    return False


def is_target(target):
    segments = unquote(target.partition("?")[0]).split("/")
    return (
        TARGET.fullmatch(target) and not {"\\", "#"} & {*target} and not {".", ".."} & {*segments}
    )


def cleaned(head, reason):
    require(all(map(is_header, head["headers"])), reason)
    kept = [pair for pair in head["headers"] if pair[0].replace("_", "-") not in DROPPED]
    return {**head, "headers": kept}


def request(head):
    require(TOKEN.fullmatch(head["method"]) and is_target(head["target"]), "invalid_input")
    return cleaned(head, "invalid_input")


def response(head):
    require(200 <= head["status"] <= 599, "malformed_reply")
    return cleaned(head, "malformed_reply")
