"""One scenario under way: a port of its own, and a fault for each call in turn."""

import hashlib
import json
import threading
import time
from dataclasses import dataclass, field

import chains
import faults
import judge
import upstreams
import wire
from independent.terms import HANDSHAKE_PATH, NONCE_PREFIX, PATH
from proxy import Proxy

CONTROL_CALL = {"expect": {"outcome": "accepted"}}
# A short timeout grows to this while the machine is too busy for the call to reach its fault.
LONGEST_TIMEOUT_MS = 60_000
# A client counts as idle after half a second. This leaves room for a coarse clock.
IDLE_SECONDS = 0.4


def each_pause(spec):
    """A call whose `pause_ms` is a range is made once for each pause in it."""
    if not isinstance(pauses := spec.get("pause_ms"), list):
        return [spec]
    first, last, step = pauses
    return [{**spec, "pause_ms": pause} for pause in range(first, last + 1, step)]


@dataclass
class Call:
    """A call from the scenario file, and what the server has seen of it."""

    spec: dict
    # What the scenario's timeouts are multiplied by.
    stretch: int
    handshakes: int = 0
    renewals: int = 0
    posts: int = 0
    was_late: bool = False
    connections: list[str] = field(default_factory=list)
    request: bytes = b""
    reply: bytes = b""
    complaints: list[str] = field(default_factory=list)
    stalled: threading.Event = field(default_factory=threading.Event)
    reported: threading.Event = field(default_factory=threading.Event)

    @property
    def timeout_ms(self):
        stated = self.spec.get("timeout_ms", LONGEST_TIMEOUT_MS)
        return min(self.stretch * stated, LONGEST_TIMEOUT_MS)

    @property
    def can_wait_longer(self):
        return self.timeout_ms < LONGEST_TIMEOUT_MS

    @property
    def task_path(self):
        return "/ca2a/task" if self.spec.get("legacy") else "/ca2a/task/authenticated"

    @property
    def request_sha256(self):
        return hashlib.sha256(self.request).hexdigest()

    @property
    def payload(self):
        size = self.spec.get("payload_size")
        return None if size is None else ("a secret task " * size)[:size]


class Run:
    # What a profile may replace.
    suite, call_type, faults, judge = "scenarios", Call, (faults,), judge
    content_type, honest_get, honest_task = "application/json", "relay", "relay"

    def __init__(self, scenario, runtime, tls, report_url):
        self.scenario, self.runtime, self.tls, self.report_url = scenario, runtime, tls, report_url
        self.upstream_name = scenario.get("upstream", "reference")
        self.upstream = upstreams.running(self.upstream_name)
        self.specs = [spec for call in scenario["calls"] for spec in each_pause(call)]
        self.specs += [CONTROL_CALL] * scenario.get("control", True)
        self.outcomes_after_pauses, self.has_connected = [], False
        # The client has had terms or a reply no earlier than this.
        self.heard_since = time.monotonic()
        self.failures, self.index, self.call, self.listener = [], 0, None, None
        self.reserved = wire.reserve_port()
        self.port = self.reserved.getsockname()[1]
        scheme = "https" if scenario.get("https") else "http"
        self.prefix = scenario.get("sent_path", scenario.get("base_path", "")).rstrip("/")
        self.url = scenario.get("origin", f"{scheme}://127.0.0.1:{{port}}").format(port=self.port)
        self.host = scenario.get("host", "127.0.0.1:{port}").format(port=self.port)
        self.proxy = Proxy(self, scenario["proxy"]) if "proxy" in scenario else None
        self.policy = self.trust_policy(scenario.get("trust", "pinned"))

    def trust_policy(self, name):
        first = self.upstream.channel_key
        second = upstreams.running(self.upstream_name, restarted=True).channel_key
        return {
            "unattested": {"version": 1, "trust": "unattested"},
            "pinned": {"version": 1, "trust": "pinned_key", "keys": [first]},
            "pinned_both": {"version": 1, "trust": "pinned_key", "keys": [first, second]},
            **self.upstream.policies,
        }[name]

    def client(self):
        trusts_ca = self.scenario.get("https") and self.scenario.get("trust_ca", True)
        return {
            "url": self.url + self.scenario.get("base_path", ""),
            "trust": self.policy,
            "chain": chains.named(self.scenario.get("chain", "good")),
            "holder_seed": chains.HOLDER_SEED.hex(),
            "headers": self.scenario.get("headers", {}),
            "ca_pem": self.tls.ca_file.read_text() if trusts_ca else None,
            "proxy": self.proxy and self.proxy.url,
        }

    def begin_call(self, stretch=1):
        spec = self.specs[self.index]
        if "restart" in spec:
            self.listener.close_connections()
            self.restart(has_same_key=spec["restart"] == "same_key")
        time.sleep(spec.get("pause_ms", 0) / 1000)
        if spec.get("connect"):
            self.has_connected, self.heard_since = True, time.monotonic()
        self.previous = self.call
        self.call = self.call_type(spec, stretch)
        if spec.get("refuse_connections"):
            self.stop_listening()
        else:
            self.listen()
        if spec.get("proxy_is_down"):
            self.proxy.listener.stop()
        return {
            "capability": spec.get("capability", "read"),
            "record_id": spec.get("record_id"),
            "payload": self.call.payload,
            "timeout_ms": self.call.timeout_ms,
            "connect": spec.get("connect", False),
            "attest_caller": spec.get("attest_caller", False),
            "legacy": spec.get("legacy", False),
            "cancel_url": f"{self.report_url}/cancel" if spec.get("cancel") else None,
        }

    def report(self, observed):
        """Judge the call under way, and return the next one, if any."""
        call = self.call
        # The wait lets a request that is still on its way count for this call, not the next.
        too_early = observed.get("reason") == "timeout" and not call.stalled.wait(2)
        call.reported.set()
        if too_early and call.can_wait_longer:
            return self.begin_call(4 * call.stretch)
        self.index += 1
        if "pause_ms" in call.spec:
            self.outcomes_after_pauses.append(observed["outcome"])
        found = self.judge.failures(self, call, observed)
        self.failures += [f"call {self.index}: {failure}" for failure in found]
        if self.index < len(self.specs):
            return self.begin_call()
        self.stop_listening()
        self.reserved.close()
        if self.proxy:
            self.proxy.listener.stop()
        return None

    def listen(self):
        if self.listener is None:
            tls = self.certificate if self.scenario.get("https") else None
            self.listener = wire.Listener(self.respond, self.port, tls)
            self.listener.keep_alive = self.scenario.get("keep_alive", False)
            if "server_idle_ms" in self.scenario:
                self.listener.idle_timeout = self.scenario["server_idle_ms"] / 1000

    def stop_listening(self):
        if self.listener:
            self.listener.stop()
            self.listener = None

    def certificate(self):
        call = self.call
        if call.spec.get("stall_second_connection") and call.handshakes:
            call.stalled.set()
            call.reported.wait(LONGEST_TIMEOUT_MS / 1000)
        name = call.spec.get("certificate", "trusted")
        return name and self.tls.contexts[name]

    def restart(self, has_same_key=False):
        if has_same_key:
            self.upstream = upstreams.ours(self.upstream.channel_secret)
        else:
            self.upstream = upstreams.running(self.upstream_name, restarted=True)

    def forward(self, http, body=None):
        path = http.path.removeprefix(self.prefix)
        status, raw = self.upstream.request(http.command, path, body or http.body or None)
        if http.command == "POST":
            self.call.reply = raw
        return status, raw

    def kind_of(self, http):
        if http.command == "POST":
            return "task" if http.path == self.prefix + self.call.task_path else None
        starts = {"handshake": HANDSHAKE_PATH, "renewal": f"{PATH}?"}
        return next((k for k, s in starts.items() if http.path.startswith(self.prefix + s)), None)

    def is_late(self, kind):
        """Whether this is the GET that a call may add once the machine has made its client idle."""
        call = self.call
        is_connecting = call.spec.get("connect") and not call.handshakes
        may_add = call.spec.get("if_late") == kind and not (call.was_late or is_connecting)
        return may_add and time.monotonic() - self.heard_since > IDLE_SECONDS

    def check_get(self, http):
        if not self.has_connected and NONCE_PREFIX in http.path:
            self.call.complaints.append("a base call asked for terms, which it cannot use")

    def respond(self, http):
        call, kind = self.call, self.kind_of(http)
        call.connections.append("kept" if http.is_kept else "new")
        if kind in ("handshake", "renewal"):
            self.check_get(http)
            if self.is_late(kind):
                call.was_late = True
            elif kind == "handshake":
                call.handshakes += 1
            else:
                call.renewals += 1
            fault = call.spec.get(kind, self.honest_get)
        elif kind == "task":
            call.posts += 1
            call.request, self.heard_since = http.body, time.monotonic()
            fault = call.spec.get("task", self.honest_task)
            if http.headers.get("Content-Type", "").split(";")[0] != self.content_type:
                call.complaints.append(f"the task was not sent as {self.content_type}")
        else:
            call.complaints.append(f"a stray request: {http.command} {json.dumps(http.path)}")
            http.send(404, b"")
            return
        for name, value in self.scenario.get("headers", {}).items():
            if http.headers.get(name) != value:
                call.complaints.append(f"the {http.command} lacks the header {name}")
        if "host" in self.scenario:
            names = http.headers.get("Host"), getattr(http.connection, "tls_name", None)
            if names != (expected := (self.host, self.scenario.get("tls_name"))):
                call.complaints.append(f"the Host and the TLS name are {names}, not {expected}")
        arguments = {"fault": fault} if isinstance(fault, str) else dict(fault)
        name = arguments.pop("fault")
        module = next(module for module in self.faults if hasattr(module, name))
        getattr(module, name)(self, http, **arguments)
