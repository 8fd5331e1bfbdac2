"""`serve` as it is run in production: TLS, settings, health, logs, revocations and shutdown."""

import json
import os
import resource
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import certificates
import pytest
from chains import CHAINS, ROOT_KEY, ROOT_SEED
from servers import (
    COMMAND,
    IDENTITY,
    SERVE,
    TASK,
    Captured,
    appraise,
    call,
    eventually,
    request,
    served,
    verdict,
)

from ca2a_response import Client, SigningKey, Trust
from ca2a_response.revocation import Snapshot, revoke

AGENT = """
import pathlib, time
from ca2a_response.callee import Readable, Sealed

def handle(task):
    pathlib.Path(task.record_id).touch()
    if task.sealed:
        return Sealed(iter(lambda: bytes(1 << 16), None))
    while task.record_id != "large" and not pathlib.Path("go").exists():
        time.sleep(0.02)
    return Readable("a" * 1_000_000)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    return tmp_path


def lines(agent):
    return [json.loads(line) for line in agent.log().splitlines()]


def connect(agent):
    return socket.create_connection(("127.0.0.1", urlsplit(agent.url).port), 120)


def test_tls(tmp_path):
    tls = certificates.issue(tmp_path)
    key, _, certificate = (tmp_path / "trusted.pem").read_text().partition("-----BEGIN CERT")
    (tmp_path / "key.pem").write_text(key)
    (tmp_path / "cert.pem").write_text("-----BEGIN CERT" + certificate)
    context = ssl.create_default_context(cafile=tls.ca_file)
    for files in ["trusted.pem"], ["cert.pem", "--tls-key", "key.pem"]:
        with served(tmp_path, "--tls-cert", *files) as agent:
            assert agent.url.startswith("https://")
            client = Client(agent.url, IDENTITY, trust=Trust.unattested(), ssl_context=context)
            assert client.send_task("read").outcome == "accepted"

    command = [*SERVE, "--echo"]
    command += ["--tls-cert", "cert.pem", "--tls-key", "wrong_host.pem"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "the key is not the certificate's" in result.stderr


def test_settings_come_from_the_environment_unless_they_are_arguments(tmp_path, redis_server):
    redis_server.client.config_set("requirepass", "hunter2")
    variables = {
        "CA2A_SERVE_STORE": redis_server.url.replace("//", "//:hunter2@"),
        "CA2A_SERVE_TRUSTED_ISSUER": ROOT_KEY,
        "CA2A_SERVE_CAPABILITY": "write, read",
        "CA2A_SERVE_PORT": "0",
        "CA2A_SERVE_LEGACY": "true",
    }
    options = {"command": [COMMAND, "serve"], "env": os.environ | variables}
    with served(tmp_path, **options) as agent:
        assert call(agent.url).body["effective_scope"] == ["read", "write"]
        assert Captured(appraise(agent.url)).send_bare(agent.url)[0] == 200
        assert redis_server.client.keys("ca2a-response:*")
    with served(tmp_path, "--capability", "read", **options) as agent:
        assert call(agent.url).body["effective_scope"] == ["read"]


@pytest.mark.parametrize("name", ["PORT", "SEALED", "LEGACY"])
def test_a_bad_variable_is_named_and_not_shown(name):
    command = [COMMAND, "serve", "--trusted-issuer", ROOT_KEY, "--capability", "read"]
    variables = os.environ | {f"CA2A_SERVE_{name}": "hunter2"}
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (result.returncode, "hunter2" in result.stderr) == (2, False)
    assert f"CA2A_SERVE_{name} must be" in result.stderr


def test_health_follows_the_store(tmp_path, redis_server):
    with served(tmp_path, "--store", redis_server.url) as agent:
        assert request(agent.url, "GET", "/healthz")[:2] == (200, b'{"status":"ok"}')
        redis_server.kill()
        assert request(agent.url, "GET", "/healthz")[0] == 503
        redis_server.start()
        eventually(lambda: request(agent.url, "HEAD", "/healthz")[0] == 200)


def test_each_delivery_is_one_line_in_which_the_callers_text_stays_text(tmp_path):
    hostile = 'a outcome=denied "\n\x1b[2J\u202e\x9b'
    with served(tmp_path) as agent:
        reply = call(agent.url, record_id=hostile, payload=b"private")
        call(agent.url, record_id="a" * 100_000)
        first, second = lines(agent)
    assert (first["outcome"], first["record_id"]) == ("accepted", hostile)
    assert first["request_sha256"] == reply.request_sha256
    assert len(second["record_id"]) < 300

    with served(tmp_path, "--log-format", "text") as agent:
        call(agent.url, capability="write", record_id=hostile)
        [line] = agent.log().splitlines()
    assert line.isascii()
    assert line.isprintable()
    key = first["subject"]
    denial = "outcome=denied stage=admission code=SCOPE_NOT_PERMITTED"
    assert f" {denial} user={key} subject={key} credential_id=" in line
    assert f" record_id={json.dumps(hostile)} " in line


def test_the_file_of_revocations_is_followed_and_never_undoes_one(tmp_path):
    file, empty = tmp_path / "revoked.json", Snapshot().to_json()
    revoked = Snapshot([revoke(CHAINS["good"], SigningKey.from_bytes(ROOT_SEED))]).to_json()
    file.write_text(empty)
    with served(tmp_path, "--revocations", file) as agent:
        assert verdict(call(agent.url)) == "accepted"
        for contents in revoked, empty, "":
            file.write_text(contents)
            assert call(agent.url).code == "CREDENTIAL_REVOKED"
        file.unlink()
        assert call(agent.url).code == "CREDENTIAL_REVOKED"


@pytest.mark.parametrize("damage", [lambda file: os.truncate(file, 20), os.unlink])
def test_no_task_starts_while_the_file_of_revocations_is_bad(tmp_path, damage):
    def state():
        return getattr(call(agent.url), "code", None), request(agent.url, "GET", "/healthz")[0]

    file = tmp_path / "revoked.json"
    file.write_text(Snapshot().to_json())
    with served(tmp_path, "--revocations", file) as agent:
        damage(file)
        assert [state(), state()] == [("REVOCATION_STATUS_UNKNOWN", 503)] * 2
        assert agent.log().count("every task is denied until it is mended") == 1
        file.write_text(Snapshot().to_json())
        assert state() == (None, 200)


def test_a_shutdown_lets_running_tasks_end_and_turns_waiting_ones_away(folder):
    limits = "--max-concurrent-tasks", "1", "--queue-timeout", "120", "--drain-timeout", "120"
    with served(folder, "agent:handle", *limits) as agent, ThreadPoolExecutor() as pool:
        running = pool.submit(call, agent.url, record_id="running", timeout=120)
        eventually((folder / "running").exists)
        captured = Captured(appraise(agent.url), record_id="waiting")
        waiting = pool.submit(captured.send, agent.url)
        # Of two copies, the one that came second is told so at once.
        other = pool.submit(captured.send_in_fresh_envelope, agent.url)
        eventually(lambda: "REQUEST_REPLAYED" in agent.log() or waiting.done())
        agent.process.terminate()
        codes = {captured.outcome(waiting.result()).code, other.result().code}
        assert codes == {"CALLEE_BUSY", "REQUEST_REPLAYED"}
        (folder / "go").touch()
        assert verdict(running.result()) == "accepted"
        assert agent.process.wait(120) == -signal.SIGTERM
    assert not (folder / "waiting").exists()
    assert "cut off" not in agent.log()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_shutdown_has_a_deadline_and_says_what_it_cut_off(folder, stop):
    arguments = "agent:handle", "--drain-timeout", "0.5"
    with served(folder, *arguments) as agent, ThreadPoolExecutor() as pool:
        hung = pool.submit(call, agent.url, record_id="hung", timeout=120)
        client = Client(agent.url, IDENTITY, trust=Trust.unattested())
        with client.stream_sealed_task("read", record_id="unread") as stream:
            next(stream)
            eventually((folder / "hung").exists)
            agent.process.send_signal(stop)
            assert agent.process.wait(120) == 1
        assert verdict(hung.result()) == "lost"
    *records, last = lines(agent)
    ends = {(each["record_id"], each["outcome"], each["stage"]) for each in records}
    assert ends == {("hung", "lost", "handler"), ("unread", "lost", "handler")}
    assert "cut off 2 unfinished request(s)" in last["message"]


def test_a_caller_that_stops_reading_loses_its_connection(folder):
    with served(folder, "agent:handle", "--write-timeout", "0.5") as agent:
        body = Captured(appraise(agent.url), record_id="large").pending.request_bytes
        post = b"POST %s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s"
        with connect(agent) as caller:
            # The replies to these resends are more than the kernel will hold.
            caller.sendall(post % (TASK.encode(), len(body), body) * 40)
            eventually(agent.log)
            with pytest.raises(ConnectionError):
                eventually(lambda: caller.sendall(b"\r\n"))


def test_running_out_of_files_is_one_line(tmp_path):
    with served(tmp_path, preexec_fn=limit_files) as agent:
        with ExitStack() as idle:
            for _ in range(300):
                idle.enter_context(connect(agent))
            eventually(agent.log)
        eventually(lambda: verdict(call(agent.url)) == "accepted")
        agent.process.terminate()
        agent.process.wait(120)
    [warning] = [line for line in lines(agent) if "outcome" not in line]
    assert "too many open files" in warning["message"]


def limit_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def test_a_redis_user_without_a_permission_is_named_at_the_start(redis_server):
    redis_server.client.execute_command("ACL SETUSER agent on >a ~* +@all -@dangerous")
    store = redis_server.url.replace("//", "//agent:a@")
    result = subprocess.run(
        [*SERVE, "--echo", "--store", store], capture_output=True, text=True, timeout=120
    )
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "INFO" in result.stderr.upper()
