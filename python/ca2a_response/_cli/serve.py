"""Run an agent that answers with authenticated replies, and runs each task once.

It prints its URL and its channel key, and serves until it is interrupted. Without a handler it
admits tasks and does nothing with them.
"""

import os
import pkgutil
import socket
import sys
from argparse import ArgumentParser, Namespace

from .._constants import DEFAULT_NAMESPACE
from .._errors import InvalidConfiguration, NotSent
from .._native import ChannelKey
from .._trust import Trust
from ..callee import Callee, MemoryStore, RedisStore, Store
from ..callee._task import Handler
from . import files
from .output import report

NAME = "serve"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("handler", nargs="?", metavar="MODULE:FUNCTION", help="what runs each task")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1")
    add("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")

    add = parser.add_argument_group("whom to serve (repeat an option to give several)").add_argument
    add("--trusted-issuer", action="append", required=True, metavar="HEX", help="a chain's root")
    add("--capability", action="append", required=True, metavar="NAME", help="what is served")
    add("--require-caller-attestation", choices=("none", "any", "hardware"), default="none")
    add("--caller-policy", metavar="FILE", help="a trust policy for callers' hardware evidence")
    add("--cors-origin", action="append", default=[], metavar="ORIGIN", help="whose pages may call")
    add("--legacy", action="store_true", help="serve the legacy path, whose replies can be forged")
    add(
        "--sealed",
        nargs="?",
        choices=("allow", "require"),
        const="allow",
        default="off",
        help="serve sealed calls too (allow, the default), or nothing else (require)",
    )

    add = parser.add_argument_group("secrets and the record of requests").add_argument
    add("--channel-key", metavar="FILE", help="from `keygen --channel` (default: a fresh one)")
    add("--previous-channel-key", action="append", default=[], metavar="FILE", help="for rotation")
    add("--challenge-secret", metavar="FILE", help="another `keygen --channel` file, for workers")
    add("--store", metavar="memory|URL", help="memory, or a redis:// URL; needed with a key")
    add(
        "--namespace",
        default=DEFAULT_NAMESPACE,
        help="tells apart agents that share a Redis server",
    )


def run(arguments: Namespace) -> int:
    # Other commands start faster without uvicorn.
    from . import http_server

    try:
        app = _callee(arguments)
    except InvalidConfiguration as error:
        raise _invalid(str(error)) from None
    with _listen(arguments.host, arguments.port) as listener:
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        report({"url": url, "channel_key": app.public_key}, arguments.json)
        http_server.run(app, listener)
    return 0


def _callee(arguments: Namespace) -> Callee:
    def key(path: str) -> ChannelKey:
        return files.load(path, ChannelKey.parse)

    policy, secret = arguments.caller_policy, arguments.challenge_secret
    return Callee(
        _accept if arguments.handler is None else _import(arguments.handler),
        trusted_issuers=arguments.trusted_issuer,
        capabilities=arguments.capability,
        require_caller_attestation=arguments.require_caller_attestation,
        caller_trust=None if policy is None else files.load(policy, Trust.from_policy),
        channel_key=None if arguments.channel_key is None else key(arguments.channel_key),
        previous_channel_keys=[key(path) for path in arguments.previous_channel_key],
        challenge_secret=None if secret is None else key(secret).to_bytes(),
        store=None if arguments.store is None else _store(arguments.store, arguments.namespace),
        legacy=arguments.legacy,
        sealed=arguments.sealed,
        cors_origins=arguments.cors_origin,
    )


async def _accept(_task: object) -> None:
    return None


def _import(name: str) -> Handler:
    sys.path.insert(0, os.getcwd())
    try:
        handler: Handler = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise _invalid(f"cannot import the handler {name}: {error}") from None
    return handler


def _store(choice: str, namespace: str) -> Store:
    if choice == "memory":
        return MemoryStore()
    try:
        import redis.asyncio

        return RedisStore(redis.asyncio.Redis.from_url(choice), namespace=namespace)
    except ImportError:
        raise _invalid("a Redis store needs the package's `redis` extra") from None
    except ValueError:
        # Not quoted, since it may hold a password.
        raise _invalid("the store is memory, or a redis://, rediss:// or unix:// URL") from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise _invalid(f"cannot listen on {host}, port {port}: {error}") from None
    # Connections inherit this. A response's head and body are two writes.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _invalid(sentence: str) -> NotSent:
    return NotSent(sentence, "invalid_input")
