"""The callees and stores under test, and a caller that keeps the bytes it sends."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import urlsplit

import redis
import uvicorn
from chains import CHAINS, HOLDER_SEED, ROOT_KEY
from command import COMMAND, WHEEL_COMMAND

from ca2a_response import (
    CallError,
    Chain,
    ChannelKey,
    Client,
    Handshake,
    HttpReply,
    Identity,
    PendingResponse,
    SigningKey,
    Trust,
    canonicalize,
)
from ca2a_response.callee import Callee

HERE = Path(__file__).parent
TASK, LEGACY, SEALED = "/ca2a/task/authenticated", "/ca2a/task", "/ca2a-response/sealed/v2"
IDENTITY = Identity(CHAINS["good"], SigningKey.from_bytes(HOLDER_SEED))
SERVE = [COMMAND, "serve", "--port", "0", "--trusted-issuer", ROOT_KEY, "--capability", "read"]


def callee(handler=lambda task: None, **settings):
    if "policy" not in settings:
        settings["capabilities"] = ["read"]
    return Callee(handler, trusted_issuers=[ROOT_KEY], **settings)


def listen(port=0):
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(app, port=0):
    """Run an ASGI app under uvicorn in a thread, and yield its URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="on"))
    with listen(port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def served(directory, *arguments, command=SERVE, **options):
    """`serve` in a process of its own: what it printed, the `process`, and its `log()` so far."""
    if "agent:handle" in arguments:
        command = [WHEEL_COMMAND, *command[1:]]
    else:
        arguments = "--echo", *arguments
    with (
        tempfile.NamedTemporaryFile(dir=directory, delete=False) as errors,
        subprocess.Popen(
            [*command, "--json", *arguments], cwd=directory, stdout=-1, stderr=errors, **options
        ) as process,
    ):
        try:
            printed = json.loads(process.stdout.readline())
            yield SimpleNamespace(**printed, process=process, log=Path(errors.name).read_text)
        finally:
            process.kill()


@contextmanager
def sealed_agent():
    """sealed_agent.py in a process of its own: what it printed, and a `chain` and `key` for it."""
    root, key = SigningKey.generate(), SigningKey.generate()
    chain = json.loads(Chain.issue(root, key.public_key, ["echo", "stream", "pause"]).to_json())
    command = [sys.executable, HERE / "sealed_agent.py", root.public_key]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            printed = json.loads(process.stdout.readline())
            yield SimpleNamespace(**printed, chain=chain, key=key.to_pem())
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def request(url, method, path, body=None, headers=()):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    try:
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


def post(url, path, body):
    return request(url, "POST", path, body)[:2]


def outcome_of(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except CallError as error:
        return error


def call(url, trust=None, capability="read", **task):
    client = Client(url, IDENTITY, trust=trust or Trust.unattested())
    return outcome_of(client.send_task, capability, **task)


class Wiretap:
    """A transport that keeps its requests. The task goes to `task_url`, if one is given."""

    def __init__(self, task_url=None):
        self.task_url, self.requests = task_url, []

    def __call__(self, sent):
        self.requests.append(sent)
        target = urlsplit(sent.url)
        url = self.task_url if sent.body and self.task_url else sent.url
        path = f"{target.path}?{target.query}".removesuffix("?")
        return HttpReply(*request(url, sent.method, path, sent.body, sent.headers)[:2])


class Denial(NamedTuple):
    code: str
    stage: str | None
    execution: str


def verdict(outcome):
    """A `Denial`, or the name of any other outcome."""
    if outcome.outcome == "denied":
        return Denial(outcome.code, outcome.stage, outcome.execution)
    return outcome.outcome


def burst(client, calls=20):
    """The verdicts on sealed calls that start together."""
    together = threading.Barrier(calls)

    def one(_):
        together.wait()
        return verdict(outcome_of(client.send_sealed_task, "read", timeout=300))

    with ThreadPoolExecutor(calls) as threads:
        return set(threads.map(one, range(calls)))


def current_prekey(url):
    nonce = f"sealed2.{ChannelKey.generate().public_key}"
    offer = json.loads(request(url, "GET", f"/.well-known/ca2a/channel?nonce={nonce}")[1])
    return offer["ca2a_response_sealed_v2"]["terms"]["prekey"]


def appraise(url):
    handshake = Handshake(Trust.unattested(), max_age=300)
    return handshake.finish(*request(url, "GET", handshake.path)[:2])


class Captured:
    """A request, and the ways in which someone on the path can deliver it again."""

    def __init__(self, peer, capability="read", **task):
        self.peer = peer
        self.message = IDENTITY.build_message(peer, capability, **task)
        self.pending = PendingResponse(peer, self.message, timeout=300)

    def send(self, url):
        return post(url, TASK, self.pending.request_bytes)

    def outcome(self, reply):
        return outcome_of(self.pending.verify, *reply)

    def send_in_fresh_envelope(self, url):
        pending = PendingResponse(self.peer, self.message, timeout=300)
        return outcome_of(pending.verify, *post(url, TASK, pending.request_bytes))

    def send_bare(self, url):
        status, body = post(url, LEGACY, self.message)
        assert canonicalize(body) == body
        return status, json.loads(body)


class RedisServer:
    def __init__(self, directory):
        self.directory = directory
        with listen() as listener:
            self.port = listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.from_url(self.url)

    def start(self, *settings):
        command = [HERE.parents[1] / "tools/redis-server", "--bind", "127.0.0.1", "--save", ""]
        command += ["--port", str(self.port), "--dir", self.directory, *settings]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self.answers)

    def answers(self):
        assert self.process.poll() is None, "the server exited"
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Worker:
    """worker.py in a process of its own. Every worker appends to one file of runs."""

    def __init__(self, redis_server, challenge_lifetime=300, port=0):
        self.runs_file = redis_server.directory / "runs"
        self.runs_file.touch()
        with listen(port) as listener:
            self.port = listener.getsockname()[1]
            self.url = f"http://127.0.0.1:{self.port}"
            descriptor = listener.fileno()
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    HERE / "worker.py",
                    str(descriptor),
                    redis_server.url,
                    self.runs_file,
                    str(challenge_lifetime),
                ],
                pass_fds=[descriptor],
                env=os.environ | {"PYTHONPATH": f"{HERE.parent}:{HERE.parent}/peer"},
            )

    def runs(self):
        return self.runs_file.read_text().split()

    def kill(self):
        self.process.kill()
        self.process.wait()
