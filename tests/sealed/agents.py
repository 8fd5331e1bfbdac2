"""The callees under test, each in a process of its own.

An agent's program takes a folder and its settings as JSON, under their Python names. It prints its
URL and serves until its standard input closes. It appends what happens to the file `events`, and
does with a task what the start of the task's `record_id` says. Secrets are given in hex. The
settings `attester`, `on_outcome` and `on_receipt` make it note each call of those, but the attester
`imitated` poses as hardware. `gateway` makes it serve HTTP requests in place of tasks.
"""

import json
import subprocess
import sys
from pathlib import Path

from chains import ROOT_KEY
from servers import eventually

HERE = Path(__file__).parent
COMMANDS = {
    "python": [sys.executable, HERE / "agent.py"],
    "node": ["node", HERE / "agent.js"],
}
CAPABILITY_CANARY = "capability-91c7e0aa"
USUAL_SETTINGS = {
    "trusted_issuers": [ROOT_KEY],
    "capabilities": ["read", CAPABILITY_CANARY],
    "sealed": "allow",
    # Longer than any test waits, so that a sealed copy that did wait would fail its test.
    "duplicate_wait": 300,
}


class Agent:
    def __init__(self, language, folder, settings):
        self.folder = folder
        (folder / "events").touch()
        command = [*COMMANDS[language], folder, json.dumps(USUAL_SETTINGS | settings)]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.log()

    def stop(self):
        died = self.process.poll() is not None
        self.process.kill()
        self.process.communicate()
        assert not died, f"the agent died, and its log ends:\n{self.log()[-2000:]}"

    def log(self):
        return (self.folder / "log").read_text()

    def events(self, name, **matching):
        *whole_lines, _ = (self.folder / "events").read_text().split("\n")
        wanted = {"event": name, **matching}.items()
        return [event for event in map(json.loads, whole_lines) if wanted <= event.items()]

    def runs(self, request):
        return self.events("ran", record_id=request.record_id)

    def parties(self, request):
        """Whom the handler saw: `user`, `subject`, `parent_request_sha256` and `identity`."""
        [seen] = self.events("parties", record_id=request.record_id)
        return seen

    def await_event(self, name, request):
        return eventually(lambda: self.events(name, record_id=request.record_id))[0]

    def store_commands(self):
        return [event["command"] for event in self.events("store")]

    def claims(self, request):
        return [c for c in self.store_commands() if c[:2] == ["claim", request.digest.hex()]]

    def release(self, request):
        """Let a handler that is waiting go on."""
        (self.folder / request.record_id).touch()

    def take_store_down(self):
        (self.folder / "store-down").touch()

    def bring_store_up(self):
        (self.folder / "store-down").unlink()
