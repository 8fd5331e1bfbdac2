"""A root with two delegates, and the programs that act for them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

from command import COMMAND

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Gateway

HERE = Path(__file__).parent
# Only a test that fails waits this long.
PATIENCE = 120

LANGUAGES = {"python": (sys.executable, "py"), "js": ("node", "js")}


def program(name, language):
    interpreter, suffix = LANGUAGES[language]
    return [interpreter, HERE / f"{name}.{suffix}"]


class Parties:
    """Each delegate's key and chain are also in `folder`, as NAME.pem and NAME.json."""

    def __init__(self, folder):
        self.folder = folder
        root = SigningKey.generate()
        self.root, self.root_key = root.public_key, root
        self.identities, self.subjects = {}, {}
        for name in "first", "second":
            key = SigningKey.generate()
            chain = Chain.issue(root, key.public_key, ["agent", "plan", "é, and more"])
            (folder / f"{name}.pem").write_text(key.to_pem())
            (folder / f"{name}.json").write_text(chain.to_json())
            self.identities[name], self.subjects[name] = Identity(chain, key), key.public_key

    def client(self, url, key, kind=Client, delegate="first"):
        return kind(url, self.identities[delegate], trust=Trust.pinned_key(key))

    def gateway(self, app, **settings):
        return Gateway(app, capability="agent", trusted_issuers=[self.root], **settings)

    def serve_command(self, upstream, *options, capability="agent", users=("--many-users",)):
        serve = f"serve --port 0 --json --trusted-issuer {self.root} --upstream {upstream}"
        return [COMMAND, *serve.split(), *users, "--capability", capability, *options]

    def proxy_command(self, url, key, *options, delegate="first", capability="agent"):
        files = self.folder / delegate
        identity = "--key", f"{files}.pem", "--chain", f"{files}.json"
        listen = "--port", "0", "--json"
        return [COMMAND, "proxy", url, capability, "--pin", key, *identity, *listen, *options]


@contextmanager
def running(command, **options):
    """Start a server, and yield what it printed as its first line, with its `log()`."""
    with (
        NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, **options) as process,
    ):
        read_log = Path(log.name).read_text
        try:
            line = process.stdout.readline()
            assert line, read_log()
            yield SimpleNamespace(**json.loads(line), log=read_log, process=process)
        finally:
            process.kill()


def failure_of(command):
    """The sentence with which a command refuses to start."""
    result = subprocess.run(command, capture_output=True, timeout=PATIENCE)
    assert result.returncode == 1, result.stderr
    return json.loads(result.stdout)["error"]
