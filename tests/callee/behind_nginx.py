"""Sealed calls behind nginx. They take two minutes, so only `make nginx` runs them."""

import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from servers import (
    COMMAND,
    IDENTITY,
    Worker,
    current_prekey,
    eventually,
    listen,
    outcome_of,
    request,
    sealed_agent,
    served,
    verdict,
)

from ca2a_response import Client, Identity, SigningKey, Trust

# Buffering is on, and nginx hangs up after 60 seconds of silence.
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    upstream agent { %s }
    server {
        listen 127.0.0.1:%d;
        location / { proxy_pass http://agent; %s }
    }
}
"""


@contextmanager
def nginx(folder, *upstreams, settings=""):
    def is_listening():
        assert process.poll() is None, "nginx exited"
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with listen() as listener:
        port = listener.getsockname()[1]
    # By default nginx would shun a worker for 10 seconds after one refused connection.
    servers = "".join(f"server {url.removeprefix('http://')} max_fails=0;" for url in upstreams)
    (folder / "nginx.conf").write_text(CONFIGURATION % (servers, port, settings))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_a_silent_stream_survives_and_its_first_item_is_not_held_back(tmp_path):
    with sealed_agent() as agent, nginx(tmp_path, agent.url) as url:
        identity = Identity(agent.chain, SigningKey.parse(agent.key))
        client = Client(url, identity, trust=Trust.pinned_key(agent.channel_key))
        # Nothing follows the first item for 15 seconds, so nothing could push it through in time.
        with client.stream_sealed_task("pause", "90", timeout=10) as stream:
            assert next(stream) == b"before"
        with client.stream_sealed_task("pause", "90") as stream:
            assert list(stream) == [b"before", b"after"]
    assert stream.accepted.assurance == "pinned"


@contextmanager
def calling(url):
    """Count the verdicts of clients that call all along: at once, and after pauses."""
    verdicts, is_over = Counter(), False

    def keep_calling(pause):
        client, seen = Client(url, IDENTITY, trust=Trust.unattested()), Counter()
        while not is_over:
            seen[verdict(outcome_of(client.send_sealed_task, "read"))] += 1
            time.sleep(pause)
        return seen

    with ThreadPoolExecutor() as threads:
        callers = [threads.submit(keep_calling, pause) for pause in (0, 0.1, 0.7)]
        try:
            yield verdicts
        finally:
            is_over = True
    for caller in callers:
        verdicts += caller.result()


def ready(worker):
    request(worker.url, "GET", "/")
    return worker


def test_two_workers_lose_no_call_across_changes_of_prekey(redis_server, tmp_path):
    workers = [ready(Worker(redis_server, challenge_lifetime=2)) for _ in range(2)]
    try:
        with nginx(tmp_path, *(worker.url for worker in workers)) as url, calling(url) as verdicts:
            prekeys = set()
            # Asking one worker leaves the other to learn of each prekey from a task.
            eventually(lambda: prekeys.add(current_prekey(workers[0].url)) or len(prekeys) == 3)
            time.sleep(3)
    finally:
        for worker in workers:
            worker.kill()
    assert verdicts == {"accepted": len(workers[0].runs())}


def test_two_uvicorn_workers_lose_no_call_across_a_rolling_restart(redis_server, tmp_path):
    workers = [ready(Worker(redis_server)) for _ in range(2)]
    urls = [worker.url for worker in workers]
    # As it stops, uvicorn resets the connections that it has not read yet.
    resend = "proxy_next_upstream error non_idempotent;"
    try:
        with nginx(tmp_path, *urls, settings=resend) as url, calling(url) as verdicts:
            for turn in (0, 1, 0, 1):
                time.sleep(1)
                workers[turn].process.terminate()
                workers[turn].process.wait()
                workers[turn] = ready(Worker(redis_server, port=workers[turn].port))
            time.sleep(1)
    finally:
        for worker in workers:
            worker.kill()
    assert verdicts == {"accepted": len(workers[0].runs())}


def test_two_serve_commands_lose_no_call_across_a_rolling_restart(redis_server, tmp_path):
    for name in "key", "secret":
        subprocess.run([COMMAND, "keygen", "--channel", tmp_path / name], check=True)
    shared = "--store", redis_server.url, "--channel-key", "key", "--challenge-secret", "secret"
    with ExitStack() as running:
        workers = [running.enter_context(served(tmp_path, *shared)) for _ in range(2)]
        with nginx(tmp_path, *(worker.url for worker in workers)) as url, calling(url) as verdicts:
            for turn in (0, 1) * 5:
                time.sleep(1)
                workers[turn].process.terminate()
                workers[turn].process.wait()
                port = workers[turn].url.rpartition(":")[2]
                workers[turn] = running.enter_context(served(tmp_path, *shared, "--port", port))
    assert set(verdicts) == {"accepted"}
