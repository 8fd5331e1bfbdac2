"""The rules for an HTTP request or response that travels inside a sealed call."""

import re
from urllib.parse import unquote

from .errors import require

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
VALUE = re.compile(r"[\x01-\x09\x0b\x0c\x0e-\xff]*")
TARGET = re.compile(r"/[!-~]*")
DIGITS = re.compile(r"[0-9]+")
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
    path = target.partition("?")[0]
    has_dot_segment = {".", ".."} & {*unquote(path).split("/")}
    return TARGET.fullmatch(target) and not ("#" in target or "\\" in path or has_dot_segment)


def cleaned(head, reason, spared=None):
    require(all(map(is_header, head["headers"])), reason)
    kept = [
        [name, value]
        for name, value in head["headers"]
        if name == spared or re.sub("[_.]", "-", name) not in DROPPED
    ]
    return {**head, "headers": kept}


def request(head):
    require(TOKEN.fullmatch(head["method"]) and is_target(head["target"]), "invalid_input")
    return cleaned(head, "invalid_input")


def response(head):
    require(200 <= head["status"] <= 599, "malformed_reply")
    return cleaned(head, "malformed_reply", spared="content-length")


def body_length(request, response):
    """The length that the response's body must have, or None."""
    stated = [value for name, value in response["headers"] if name == "content-length"]
    if not stated:
        return None
    require(DIGITS.fullmatch(",".join(stated)), "malformed_reply")
    has_no_body = request["method"] == "HEAD" or response["status"] in (204, 304)
    return None if has_no_body else int(stated[0])
