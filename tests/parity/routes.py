"""Each way to reach an app, beside the direct way to the same app. Every server starts once."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from parties import PATIENCE, running
from servers import serving
from starlette.routing import Mount, Router
from starlette_app import make_app

from ca2a_response.httpx import SealedClient

PREFIX = "/agent"
ORIGIN = "https://agent.example"
DIGITS = b"0123456789" * 10

# The app behind each route, and the parts on the way to it, as the manual's table names them.
ROUTES = {
    "python": ("starlette", set()),
    "python-prefix": ("starlette", set()),
    "express": ("express", set()),
    "express-prefix": ("express", set()),
    "hono": ("hono", {"fetch"}),
    "hono-prefix": ("hono", {"fetch"}),
    "serve": ("starlette", {"serve"}),
    "serve-prefix": ("starlette", {"serve"}),
    "sidecars": ("starlette", {"serve", "proxy"}),
    "proxy-prefix": ("starlette", {"proxy"}),
}


@dataclass(frozen=True)
class Way:
    http: httpx.Client
    url: str
    public_url: str | None = None
    """What the operator said that callers use, which these tests cannot."""


@dataclass(frozen=True)
class Route:
    direct: Way
    sealed: Way
    agent_url: str
    log: object = None


@contextmanager
def started(parties):
    files = parties.folder / "files"
    files.mkdir()
    (files / "digits").write_bytes(DIGITS)
    (files / "é 名.txt").write_text("a name beyond ASCII")
    public = "/files/digits"

    with ExitStack() as stack:
        enter = stack.enter_context

        def plain(url):
            # uvicorn closes idle connections, and no request here may be sent twice.
            limits = httpx.Limits(keepalive_expiry=1)
            return Way(enter(httpx.Client(trust_env=False, timeout=PATIENCE, limits=limits)), url)

        def sealed(direct_url, url, key, public_url=None):
            http = enter(SealedClient(parties.client(url, key), "agent", call_timeout=PATIENCE))
            return Route(plain(direct_url), Way(http, url, public_url), url)

        def proxied(route, key):
            proxy = enter(running(parties.proxy_command(route.agent_url, key)))
            return Route(route.direct, plain(proxy.url), route.agent_url, proxy.log)

        def served(upstream, *options):
            command = parties.serve_command(upstream, "--public-path", public, *options)
            return enter(running(command))

        def at_both(app):
            return enter(serving(Router([Mount(PREFIX, app)], redirect_slashes=False, default=app)))

        app = make_app(files)
        gateway = parties.gateway(app, public_paths=[public])
        direct, python, key = at_both(app), at_both(gateway), gateway.public_key
        serve = served(direct, "--origin", ORIGIN)
        below = served(direct + PREFIX)
        routes = {
            "python": sealed(direct, python, key),
            "python-prefix": sealed(direct + PREFIX, python + PREFIX, key),
            "serve": sealed(direct, serve.url, serve.channel_key),
            "serve-prefix": sealed(direct + PREFIX, below.url, below.channel_key),
        }
        routes["sidecars"] = proxied(routes["serve"], serve.channel_key)
        routes["proxy-prefix"] = proxied(routes["python-prefix"], key)

        script = Path(__file__).with_name("node_apps.js")
        node = enter(running(["node", script, parties.root, files, PREFIX, ORIGIN]))
        for name, urls in ("express", node.express), ("hono", node.hono):
            routes[name] = sealed(urls["direct"], **urls["at_root"])
            url, key = urls["under_prefix"]["url"] + PREFIX, urls["under_prefix"]["key"]
            routes[f"{name}-prefix"] = sealed(urls["direct"] + PREFIX, url, key, ORIGIN + PREFIX)
        yield routes
