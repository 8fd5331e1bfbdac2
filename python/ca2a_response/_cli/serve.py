"""Run an agent that answers with authenticated replies, and runs each task once.

It prints its URL and its channel key, and serves until it is interrupted. Give it a handler, or
--echo to try things out. With --upstream it passes sealed HTTP requests on to a server of yours,
and tells that server who is calling in ca2a-* headers.

Each option may also come from the environment: --store from CA2A_SERVE_STORE, and so on.
"""

import asyncio
import math
import os
import pkgutil
import ssl
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from .._constants import CALLEE
from .._errors import InvalidConfiguration, InvalidInput
from .._native import ChannelKey, SigningKey
from .._trust import Trust
from ..callee import Callee, Gateway, MemoryStore, RedisStore, Sealed, Store, Task
from ..callee._task import Handler
from . import attest_options, files, key_files, logs
from .environment import Options
from .output import report
from .revocations_file import RevocationsFile
from .upstream import Upstream

NAME = "serve"

STORE_CHECK_SECONDS = 5
FLAG = {"action": "store_true", "default": False}

SETTINGS_OF_THE_SAME_NAME = (
    "health_path",
    "max_concurrent_tasks",
    "max_payload_bytes",
    "max_revocation_staleness",
    "payload_budget",
    "queue_timeout",
    "write_timeout",
)
UPSTREAM_OPTIONS = (
    "user",
    "many_users",
    "allow_unframed_responses",
    "upstream_ca_file",
    "public_path",
    "public_card",
    "allow_push_notifications",
    "origin",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("handler", nargs="?", metavar="MODULE:FUNCTION", help="what runs each task")
    options = Options(parser, "CA2A_SERVE")
    parser.set_defaults(options=options)

    add = options.group("in place of a handler")
    add("--echo", **FLAG, help="seal each payload back to its caller; accept a base call")
    add("--upstream", metavar="URL", help="an HTTP server, which nothing else may be able to reach")

    add = options.group("the server")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1")
    add("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate and its chain")
    add("--tls-key", metavar="FILE", help="its PEM key, unless that is in the same file")
    add("--health-path", default="/healthz", metavar="PATH", help="default: /healthz")
    add("--log-format", choices=("text", "json"), help="default: text, or json with --json")

    add = options.group("whom to serve (repeat an option to give several)")
    add(
        "--trusted-issuer",
        action="append",
        required=True,
        metavar="KEY",
        help="a root, or its file",
    )
    add("--capability", action="append", required=True, metavar="NAME", help="what is served")
    add("--revocations", metavar="FILE", help="a snapshot from `revoke`, read again on a change")
    add("--max-revocation-staleness", type=float, metavar="SECONDS", help="default: any age")
    add(
        "--require-caller-attestation",
        choices=("none", "any", "hardware"),
        help="default: hardware with --caller-policy, and otherwise none",
    )
    add("--caller-policy", metavar="FILE", help="a trust policy for callers' hardware evidence")
    add("--cors-origin", action="append", default=[], metavar="ORIGIN", help="whose pages may call")
    add("--legacy", **FLAG, help="serve the legacy path, whose replies can be forged")
    add(
        "--sealed",
        nargs="?",
        choices=("off", "allow", "require"),
        const="allow",
        help="serve no sealed calls, both kinds (allow, the default), or sealed calls alone",
    )

    attest_options.add_arguments(options.group(attest_options.TITLE))

    add = options.group("limits")
    add("--max-concurrent-tasks", type=int, metavar="N", help="default: 40 for a sync handler")
    add(
        "--queue-timeout", type=float, metavar="SECONDS", help="how long a task may wait for a turn"
    )
    add("--payload-budget", type=int, metavar="BYTES", help="for all tasks (default: 256 MiB)")
    add("--max-payload-bytes", type=int, metavar="N", help="for a sealed task (default: 64 MiB)")
    add("--write-timeout", type=float, default=60, metavar="SECONDS", help="default: 60")
    add("--drain-timeout", type=float, default=25, metavar="SECONDS", help="to stop (default: 25)")

    add = options.group("with --upstream, which needs one of the first two")
    add("--user", metavar="KEY", help="serve this caller alone: its public key, or its file")
    add(
        "--many-users",
        **FLAG,
        help="the server tells users apart by ca2a-subject, or keeps nothing",
    )
    add(
        "--allow-unframed-responses",
        **FLAG,
        help="with no length or chunks, so a cut cannot be seen",
    )
    add("--upstream-ca-file", metavar="FILE", help="PEM roots to trust instead of the system's")
    add("--public-path", action="append", default=[], metavar="PATH", help="one open to anyone")
    add("--public-card", metavar="FILE", help="an A2A agent card, to publish with our binding")
    add("--allow-push-notifications", **FLAG, help="A2A's, which leave in the clear")
    add("--origin", metavar="ORIGIN", help="the one that callers use, for x-forwarded-* headers")

    add = options.group("secrets and the record of requests")
    add("--channel-key", metavar="FILE", help="from `keygen --channel` (default: a fresh one)")
    add("--previous-channel-key", action="append", default=[], metavar="FILE", help="for rotation")
    add("--challenge-secret", metavar="FILE", help="another `keygen --channel` file, for workers")
    add("--store", metavar="memory|URL", help="memory, or a redis:// URL; needed with a key")
    add(
        "--namespace",
        default=CALLEE.default_namespace,
        help="tells apart agents that share a Redis server",
    )


def run(arguments: Namespace) -> int:
    # Other commands start faster without uvicorn.
    from . import http_server

    arguments.options.complete(arguments)
    if not 0 <= arguments.drain_timeout < math.inf:
        raise _invalid("--drain-timeout must be 0 or more seconds")
    tls = _tls(arguments.tls_cert, arguments.tls_key)
    app = _app(arguments)
    settings = http_server.Settings(
        write_seconds=arguments.write_timeout,
        drain_seconds=arguments.drain_timeout,
        tls=tls,
        on_shutdown=app.stop_queueing,
    )
    with http_server.listen(arguments.host, arguments.port) as listener:
        url = http_server.url_of(arguments.host, listener, "https" if tls else "http")
        report({"url": url, "channel_key": app.public_key}, arguments.json)
        http_server.run(app, listener, settings)
    return 0


def _app(arguments: Namespace) -> Callee | Gateway:
    as_json = arguments.log_format == "json" if arguments.log_format else arguments.json
    logs.configure(as_json)
    if (arguments.handler is not None) + arguments.echo + (arguments.upstream is not None) != 1:
        raise _invalid("give exactly one of a handler (MODULE:FUNCTION), --upstream URL and --echo")
    snapshot = None if arguments.revocations is None else RevocationsFile(arguments.revocations)
    try:
        settings = _settings(arguments) | {
            "revocations": snapshot and snapshot.refresh,
            "on_outcome": partial(logs.write_record, as_json),
        }
        app = (_callee if arguments.upstream is None else _gateway)(arguments, settings)
    except InvalidConfiguration as error:
        raise _invalid(str(error)) from None
    if snapshot is not None:
        snapshot.follow(app.update_revocations)
    return app


def _callee(arguments: Namespace, settings: dict[str, Any]) -> Callee:
    for name in UPSTREAM_OPTIONS:
        if getattr(arguments, name):
            raise _invalid(f"--{name.replace('_', '-')} needs --upstream")
    return Callee(
        _echo if arguments.echo else _import(arguments.handler),
        capabilities=arguments.capability,
        legacy=arguments.legacy,
        sealed=arguments.sealed,
        **settings,
    )


def _gateway(arguments: Namespace, settings: dict[str, Any]) -> Gateway:
    if arguments.legacy or arguments.sealed in ("off", "allow"):
        raise _invalid("--upstream serves sealed calls alone: leave out --legacy and --sealed")
    if len(arguments.capability) > 1:
        raise _invalid("with --upstream, exactly one --capability covers the whole app")
    if (arguments.user is not None) == arguments.many_users:
        raise _invalid(
            "--upstream needs exactly one of --user KEY, to serve that caller alone, and "
            "--many-users, if the server tells users apart by the header ca2a-subject or keeps "
            "nothing; otherwise users could read each other's data"
        )
    roots, card, user = arguments.upstream_ca_file, arguments.public_card, arguments.user
    ssl_context = None if roots is None else files.trusting(roots)
    return Gateway(
        Upstream(
            arguments.upstream, ssl_context, arguments.origin, arguments.allow_unframed_responses
        ),
        user=None if user is None else key_files.public(SigningKey, user, "--user"),
        capability=arguments.capability[0],
        public_paths=arguments.public_path,
        public_card=None if card is None else files.read(card),
        allow_push_notifications=arguments.allow_push_notifications,
        origin=arguments.origin,
        **settings,
    )


def _settings(arguments: Namespace) -> dict[str, Any]:
    key = partial(key_files.secret, ChannelKey)
    current, previous = arguments.channel_key, arguments.previous_channel_key
    policy, secret = arguments.caller_policy, arguments.challenge_secret
    return {
        "trusted_issuers": key_files.trusted_issuers(arguments.trusted_issuer),
        "require_caller_attestation": arguments.require_caller_attestation,
        "caller_trust": None if policy is None else files.load(policy, Trust.from_policy),
        "channel_key": None if current is None else key(current, "--channel-key"),
        "previous_channel_keys": [key(path, "--previous-channel-key") for path in previous],
        "challenge_secret": None
        if secret is None
        else key(secret, "--challenge-secret").to_bytes(),
        "store": None if arguments.store is None else _store(arguments.store, arguments.namespace),
        "attester": attest_options.attester(arguments),
        "cors_origins": arguments.cors_origin,
        **{name: getattr(arguments, name) for name in SETTINGS_OF_THE_SAME_NAME},
    }


def _tls(certificate: str | None, key: str | None) -> ssl.SSLContext | None:
    if certificate is None and key is not None:
        raise _invalid("--tls-key needs --tls-cert")
    return None if certificate is None else files.presenting(certificate, key or certificate)


async def _echo(task: Task) -> Sealed | None:
    # Anyone on the path could read the reply to a base call.
    return Sealed(task.payload or b"") if task.sealed else None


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

        connect = partial(redis.asyncio.Redis.from_url, choice)
        store = RedisStore(connect(), namespace=namespace)
    except ImportError:
        raise _invalid("a Redis store needs the package's `redis` extra") from None
    except ValueError:
        # Not quoted, since it may hold a password.
        raise _invalid("the store is memory, or a redis://, rediss:// or unix:// URL") from None
    asyncio.run(_check_store(connect(), namespace))
    return store


async def _check_store(client: Any, namespace: str) -> None:
    """A client belongs to one event loop, so this one is not the server's."""
    try:
        async with asyncio.timeout(STORE_CHECK_SECONDS):
            await RedisStore(client, namespace=namespace).check()
    except InvalidConfiguration:
        raise
    except Exception as error:
        # It may come up later. Until then the health path says so.
        logs.logger.warning(
            "the store gave %s, so calls fail until it answers", type(error).__name__
        )
    finally:
        await client.connection_pool.disconnect()


def _invalid(sentence: str) -> InvalidInput:
    return InvalidInput(sentence, "invalid_input")
