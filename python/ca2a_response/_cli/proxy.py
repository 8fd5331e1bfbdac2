"""Let an HTTP client in any language make sealed calls to one agent.

It prints its own URL, to use in place of the agent's, and serves until it is interrupted. Only
your own user's programs may call through it.
"""

import ipaddress
from argparse import ArgumentParser, Namespace

from .._client.options import SealedOptions
from .._client.requests import Requests
from .._client.stream import AsyncSealedStream
from .._constants import MAX_REQUEST_BYTES
from .._errors import InvalidInput
from . import client_options, local_user, logs
from .output import report
from .proxy_app import Proxy

NAME = "proxy"


def add_arguments(parser: ArgumentParser) -> None:
    client_options.add_parties(parser)
    add = parser.add_argument_group("the proxy").add_argument
    add("--host", default="127.0.0.1", help="a loopback address (default: 127.0.0.1)")
    add("--port", type=int, default=8001, help="default: 8001; 0 picks a free one")
    add("--allow-any-user", action="store_true", help="let every user of this machine call as you")
    add("--idle-timeout", type=float, metavar="SECONDS", help="for each chunk (default: 60)")
    add(
        "--max-request-bytes",
        type=int,
        default=MAX_REQUEST_BYTES,
        metavar="N",
        help="for a request's body (default: 64 MiB)",
    )
    client_options.add_connection(parser, "for a request and its whole response (default: 600)")


def run(arguments: Namespace) -> int:
    # Other commands start faster without uvicorn.
    from . import http_server

    if not _is_loopback(arguments.host):
        sentence = "the proxy holds your key, so --host is a loopback address: 127.0.0.1 or ::1"
        raise InvalidInput(sentence, "invalid_input")
    client = client_options.client(client_options.AsyncClient, arguments)
    options = SealedOptions(
        timeout=arguments.timeout,
        idle_timeout=arguments.idle_timeout,
        attester=client_options.attester(arguments),
    )
    requests = Requests(
        client, arguments.capability, AsyncSealedStream, arguments.max_request_bytes, options
    )
    requests.check_settings()
    logs.configure(arguments.json)
    with http_server.listen(arguments.host, arguments.port) as listener:
        host = listener.getsockname()[0]
        if not arguments.allow_any_user and not local_user.is_known(host):
            sentence = (
                "this system does not say which user connects to the proxy; if every user of "
                "this machine may call as you, add --allow-any-user"
            )
            raise InvalidInput(sentence, "invalid_input")
        url = http_server.url_of(host, listener)
        report({"url": url}, arguments.json)
        http_server.run(
            Proxy(requests, client._base_url, url, arguments.allow_any_user),
            listener,
            http_server.Settings(whole_targets=True),
        )
    return 0


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
