"""The endpoints through which a runner lists, opens and reports scenarios."""

import json
import threading
import traceback
from pathlib import Path

import wire
from run import Run

SCENARIOS = {
    scenario["id"]: scenario
    for scenario in json.loads(Path(__file__).with_name("scenarios.json").read_text())["scenarios"]
}
RESULTS = Path(__file__).resolve().parents[2] / "build" / "conformance"


class Control:
    def __init__(self, tls):
        self.tls, self.runs, self.results, self.lock = tls, [], {}, threading.Lock()
        self.url = f"http://127.0.0.1:{wire.Listener(self.respond).server_port}"

    def respond(self, http):
        try:
            status, answer = 200, self.answer(http)
        except Exception:
            status, answer = 500, {"error": traceback.format_exc()}
        # No canary here: a runner may capture the logs of these requests too.
        message = http.message(status, json.dumps(answer).encode())
        head, body = message.split(b"\r\n\r\n", 1)
        http.send_and_close(head.replace(wire.CANARY.encode(), b"OK") + b"\r\n\r\n" + body)

    def answer(self, http):
        match http.command, http.path.split("/")[1:]:
            case "GET", ["scenarios", _runtime]:
                return list(SCENARIOS)
            case "POST", ["scenarios", runtime, name]:
                return self.open(runtime, SCENARIOS[name])
            case "POST", ["runs", number]:
                return self.report(self.runs[int(number)], json.loads(http.body))
            case "GET", ["runs", number, "cancel"]:
                return {"stalled": self.runs[int(number)].call.stalled.wait(60)}
        raise LookupError(f"no such endpoint: {http.command} {http.path}")

    def open(self, runtime, scenario):
        with self.lock:
            run = Run(scenario, runtime, self.tls, f"{self.url}/runs/{len(self.runs)}")
            self.runs.append(run)
        return {"client": run.client(), "call": run.begin_call(), "report_url": run.report_url}

    def report(self, run, observed):
        call = run.report(observed)
        if call is None:
            with self.lock:
                results = self.results.setdefault(run.runtime, {})
                results[run.scenario["id"]] = not run.failures
                RESULTS.mkdir(parents=True, exist_ok=True)
                (RESULTS / f"{run.runtime}.scenarios.json").write_text(json.dumps(results))
        return {"call": call, "failures": run.failures}


def start(tls):
    return Control(tls).url
