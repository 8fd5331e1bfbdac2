"""Which requests `proxy` takes. It signs whatever it takes, and web pages can reach loopback."""

from typing import NamedTuple
from urllib.parse import urlsplit

from ..callee._connection import Event
from . import local_user


class Refusal(Exception):
    """A request that the proxy does not send."""

    def __init__(self, status: int, sentence: str) -> None:
        super().__init__(sentence)
        self.status = status


class Address(NamedTuple):
    origin: str
    """The proxy, as this client names it."""
    target: str


def check_user(scope: Event) -> None:
    """Another user of this machine cannot read our key, and must not call with it either."""
    client, server = scope.get("client"), scope.get("server")
    if not (client and server and local_user.is_ours(client, server)):
        raise Refusal(403, "the request comes from another user of this machine")


def address_of(scope: Event, own_url: str) -> Address:
    """What a request asks for. One that is not from this machine's own programs is a `Refusal`."""

    def values(header: bytes) -> set[str]:
        return {text.decode("latin-1").lower() for name, text in scope["headers"] if name == header}

    if scope["http_version"] != "1.1":
        raise Refusal(505, "only HTTP/1.1 can tell a whole body from one that was cut off")
    if scope["method"] == "CONNECT":
        raise Refusal(405, "this proxy opens no tunnel")
    # A page can point a name of its own at loopback.
    own_names = {own_url, f"http://localhost:{urlsplit(own_url).port}"}
    own_names |= {name.removesuffix(":80") for name in own_names}
    origin = "http://" + ",".join(values(b"host"))
    if origin not in own_names:
        raise Refusal(403, "the request's Host is not this proxy")
    if values(b"origin") - {origin} or values(b"sec-fetch-site") - {"none", "same-origin"}:
        raise Refusal(403, "the request comes from a page of another origin")

    path = scope["raw_path"].decode("latin-1").removeprefix(origin)
    if not path.startswith("/"):
        raise Refusal(403, "the request's target is not on this proxy")
    query = scope["query_string"].decode("latin-1")
    return Address(origin, f"{path}?{query}" if query else path)
