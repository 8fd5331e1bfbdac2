"""Sidecars with settings files, their users, and an upstream that tells what it was sent."""

import json
import signal
import socket
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import certificates
import httpx
from command import COMMAND
from parties import PATIENCE, running
from servers import eventually

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.httpx import SealedClient

SCOPE = ["agent", "plan", "search"]


class Echo(BaseHTTPRequestHandler):
    """`/wait` answers once it is told to, and `/hang-up` never does."""

    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.paths.append(self.path)
        if self.path == "/hang-up":
            self.close_connection = True
            return
        if self.path == "/wait":
            assert self.server.may_go_on.wait(PATIENCE)
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = json.dumps(headers | {"body": body.decode()}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(seen), seen))

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class UnixServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=PATIENCE, **options)


def reload(sidecar):
    """Send SIGHUP, and return what it logs of the result."""

    def results():
        lines = map(json.loads, sidecar.log().split("\n")[:-1])
        return [line["message"] for line in lines if "settings" in line.get("message", "")]

    before = len(results())
    sidecar.process.send_signal(signal.SIGHUP)
    return eventually(lambda: results()[before:])[0]


class Deployment:
    """`alice`, `bob` and `admin` have NAME.pem, NAME.pub and NAME.json in the folder."""

    repository = Path(__file__).parents[2]

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.root, self.keys, self.identities = SigningKey.generate(), {}, {}
        self.write("root.pub", self.root.public_key)
        for name, scope in ("alice", SCOPE), ("bob", SCOPE), ("admin", [*SCOPE, "admin"]):
            self.keys[name] = key = SigningKey.generate()
            self.write(f"{name}.pem", key.to_pem())
            self.write(f"{name}.pub", key.public_key)
            self.issue(name, scope)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def issue(self, name, scope=SCOPE, **terms):
        chain = Chain.issue(self.root, self.keys[name].public_key, scope, **terms)
        self.identities[name] = Identity(chain, self.keys[name])
        self.write(f"{name}.json", chain.to_json())

    def upstream(self, address=("127.0.0.1", 0), handler=Echo):
        is_unix = isinstance(address, str)
        server = (UnixServer if is_unix else ThreadingHTTPServer)(address, handler)
        server.url = f"unix:{address}" if is_unix else f"http://127.0.0.1:{server.server_port}"
        server.connections, server.paths, server.may_go_on = 0, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for clean_up in server.server_close, server.shutdown, server.may_go_on.set:
            self.stack.callback(clean_up)
        return server

    def certificates(self):
        """Write trusted.pem, and return a context that trusts it."""
        return ssl.create_default_context(cafile=certificates.issue(self.folder).ca_file)

    def run(self, *arguments):
        return subprocess.check_output([COMMAND, *arguments], cwd=self.folder, text=True).strip()

    def start(self, *arguments, **options):
        command = [COMMAND, *arguments, "--json"]
        return self.stack.enter_context(running(command, cwd=self.folder, **options))

    def configure(self, upstream, more="", capability="agent"):
        """Write the settings of a gateway, in a file that is named for its capability."""
        self.write(
            f"{capability}.toml",
            f'port = 0\nupstream = "{upstream}"\nmany-users = true\n'
            f'trusted-issuer = ["root.pub"]\ncapability = "{capability}"\n{more}',
        )

    def serve(self, upstream, more="", capability="agent"):
        self.configure(upstream, more, capability)
        agent = self.start("serve", "--config", f"{capability}.toml")
        pin = {"version": 1, "trust": "pinned_key", "keys": [agent.channel_key]}
        self.write(f"{capability}-policy.json", json.dumps(pin | {"signers": [agent.signer]}))
        return agent

    def proxy(self, agent, *options, user="alice"):
        identity = "--key", f"{user}.pem", "--chain", f"{user}.json"
        trust = "--policy", "agent-policy.json"
        return self.start("proxy", agent.url, "agent", *identity, *trust, "--port=0", *options)

    def http(self, agent, user="alice", capability="agent", *, keys=None, tls=None, **options):
        trust = Trust.pinned_key(*(keys or [agent.channel_key]))
        client = Client(agent.url, self.identities[user], trust=trust, ssl_context=tls)
        return self.stack.enter_context(SealedClient(client, capability, **options))
