"""A sealed scenario under way. The second implementation answers under the upstream's key."""

import re
import threading
import time
from dataclasses import dataclass, field

import sealed_faults
import sealed_judge
import terms_faults
from independent.callee import Received
from independent.chunks import CONTENT_TYPE
from independent.terms import PATH
from run import Call, Run

LONGEST_IDLE_STRETCH = 16
QUERY = re.compile(r"nonce=sealed2\.[0-9a-f]{64}|callee=[0-9a-f]{64}&key=[0-9a-f]{64}")


@dataclass
class SealedCall(Call):
    received: Received | None = None
    # The output and the verdict's body that the server sealed, and the reply's pieces by name.
    items: list[bytes] = field(default_factory=list)
    body: dict | None = None
    pieces: dict[str, bytes] = field(default_factory=dict)
    items_taken: int = 0
    # While this is clear, the application is busy with the item that it has just taken.
    may_read_on: threading.Event = field(default_factory=threading.Event)
    hung_up: threading.Event = field(default_factory=threading.Event)

    task_path = PATH

    def __post_init__(self):
        self.may_read_on.set()

    @property
    def request_sha256(self):
        return self.received and self.received.digest.hex()

    @property
    def idle_timeout_ms(self):
        stated = self.spec.get("idle_timeout_ms")
        return stated and self.stretch * stated

    @property
    def can_wait_longer(self):
        may_idle_longer = self.idle_timeout_ms and self.stretch < LONGEST_IDLE_STRETCH
        return may_idle_longer or super().can_wait_longer

    @property
    def reports_items(self):
        return self.spec["stream"] and self.spec.get("reports_items", True)

    def take_item(self):
        self.items_taken += 1
        time.sleep(self.spec.get("item_pause_ms", 0) / 1000)
        self.may_read_on.wait(60)
        return self.items_taken

    def await_items(self, count):
        """Wait until a stream has yielded `count` items. False if the call ended first."""
        while self.reports_items and self.items_taken < count:
            if self.reported.is_set():
                return False
            time.sleep(0.005)
        return True


class SealedRun(Run):
    suite, call_type, judge = "sealed-scenarios", SealedCall, sealed_judge
    faults = sealed_faults, terms_faults
    content_type, honest_get, honest_task = CONTENT_TYPE, "give_terms", "answer"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.specs = [
            {**spec, "stream": stream}
            for spec in self.specs
            for stream in ([spec["stream"]] if "stream" in spec else [False, True])
        ]
        # Who gave the last good terms, and all such terms with the kind of GET that got them.
        self.callee, self.vouched = None, []
        self.used_keys = set()

    def restart(self, has_same_key=False):
        """Each terms have their own prekey, so under the same key there is nothing to forget."""
        if not has_same_key:
            super().restart()

    def caller_key(self, http):
        return bytes.fromhex(http.path[-64:])

    def check_get(self, http):
        if not QUERY.fullmatch(http.path.partition("?")[2]):
            self.call.complaints.append(f"a GET that does not ask for terms: {http.path}")
            raise ConnectionAbortedError
        if self.caller_key(http) in self.used_keys:
            self.call.complaints.append("the GET repeats an earlier one's key")
        self.used_keys.add(self.caller_key(http))

    def begin_call(self, stretch=1):
        arguments, call = super().begin_call(stretch), self.call
        return arguments | {
            "stream": call.spec["stream"],
            "idle_timeout_ms": call.idle_timeout_ms,
            "max_output_bytes": call.spec.get("max_output_bytes"),
            "item_url": f"{self.report_url}/item" if call.reports_items else None,
            "leave_after": call.spec.get("leave_after"),
        }
