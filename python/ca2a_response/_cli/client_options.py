"""The options that `call`, `proxy` and `inspect` share: who calls whom, over what connection."""

from argparse import ArgumentParser, Namespace
from typing import TypeVar

from .._chain import Chain
from .._client import asynchronous, blocking
from .._client.identity import Identity
from .._constants import DEFAULT_TIMEOUT
from .._errors import InvalidInput
from .._http.built_in import read_proxy
from .._native import ChannelKey, Peer, SigningKey
from .._offer import Attester, Evidence
from .._shapes import SettingNames
from .._trust import Trust
from . import attest_options, files, key_files

_FLAGS = SettingNames(ca_roots="--ca-file", proxy="--proxy")


class Client(blocking.Client):
    _setting_names = _FLAGS


class AsyncClient(asynchronous.AsyncClient):
    _setting_names = _FLAGS


AnyClient = TypeVar("AnyClient", Client, AsyncClient)


def add_parties(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="the agent's base URL")
    add("capability", metavar="CAPABILITY", help="what the task asks for")
    add("--key", required=True, metavar="FILE", help="your secret key")
    add("--chain", required=True, metavar="FILE", help="your delegation chain")
    add("--attest-software", action="store_true", help="attach a software-only caller offer")

    group = parser.add_argument_group("whom to trust (choose one)")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--pin", action="append", metavar="KEY", help="the agent's key, or its file; may repeat")
    add("--policy", metavar="FILE", help="a trust policy, such as one for SEV-SNP or TDX")
    add("--unattested", action="store_true", help="any key, an active attacker's included")
    attest_options.add_arguments(parser.add_argument_group(attest_options.TITLE).add_argument)


def add_connection(parser: ArgumentParser, timeout_help: str) -> None:
    add = parser.add_argument_group("the connection").add_argument
    add("--timeout", type=float, metavar="SECONDS", help=timeout_help)
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="may be repeated")
    add("--ca-file", metavar="FILE", help="PEM roots to trust instead of the system's")
    add("--proxy", metavar="URL", help="an HTTP proxy")


def attester(arguments: Namespace) -> Attester | None:
    if arguments.attest_software and arguments.attest:
        raise InvalidInput("give --attest or --attest-software, not both", "invalid_input")
    hardware = attest_options.attester(arguments)
    return (lambda _: Evidence.software_only()) if arguments.attest_software else hardware


def client(kind: type[AnyClient], arguments: Namespace) -> AnyClient:
    chain = files.load(arguments.chain, Chain.from_json)
    identity = Identity(chain, key_files.secret(SigningKey, arguments.key, "--key"))
    return _client(kind, arguments.url, identity, _trust(arguments), arguments)


def handshake(url: str, trust: Trust, arguments: Namespace) -> Peer:
    # A client needs an identity, but a handshake shows nothing of it.
    key = SigningKey.generate()
    nobody = Identity(Chain.issue(key, key.public_key, ["nothing"]), key)
    timeout = DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout
    return _client(Client, url, nobody, trust, arguments).connect(timeout)


def _client(
    kind: type[AnyClient], url: str, identity: Identity, trust: Trust, arguments: Namespace
) -> AnyClient:
    if arguments.proxy is not None:
        read_proxy("--proxy", arguments.proxy)
    return kind(
        url,
        identity,
        trust=trust,
        headers=_headers(arguments.header),
        ssl_context=None if arguments.ca_file is None else files.trusting(arguments.ca_file),
        proxy=arguments.proxy,
    )


def _trust(arguments: Namespace) -> Trust:
    if arguments.unattested:
        return Trust.unattested()
    if arguments.pin:
        return Trust.pinned_key(
            *(key_files.public(ChannelKey, key, "--pin") for key in arguments.pin)
        )
    return files.load(arguments.policy, Trust.from_policy)


def _headers(lines: list[str]) -> dict[str, str]:
    headers = {}
    for name, colon, value in (line.partition(":") for line in lines):
        if not colon or name.lower() in headers:
            raise InvalidInput("each --header is 'NAME: VALUE', with a new name", "invalid_input")
        headers[name.lower()] = value.strip()
    return headers
