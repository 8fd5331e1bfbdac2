"""`ca2a-response serve`, and the examples in docs/callee.md."""

import re
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from chains import ROOT_KEY
from servers import (
    HERE,
    IDENTITY,
    SERVE,
    Captured,
    appraise,
    call,
    outcome_of,
    served,
    serving,
    verdict,
)

from ca2a_response import ChannelKey, Client, Trust


def test_it_serves_a_handler_and_drops_a_stalled_head(tmp_path):
    (tmp_path / "agent.py").write_text(
        "from ca2a_response.callee import Readable\n"
        "def handle(task): return Readable(len(task.payload))\n"
    )
    with served(tmp_path, "agent:handle") as agent:
        with socket.create_connection(("127.0.0.1", urlsplit(agent.url).port), 120) as stalled:
            stalled.sendall(b"POST /ca2a/task/authenticated HTTP/1.1\r\nHo")
            reply = call(agent.url, Trust.pinned_key(agent.channel_key), payload=b"abc")
            assert stalled.recv(1) == b""
        assert reply.body["readable_data"] == 3


@pytest.mark.parametrize(
    ("options", "outcomes"),
    [
        ([], ["accepted", "accepted"]),
        (["--sealed", "require"], ["accepted", "denied"]),
        (["--sealed", "off"], ["not_sent", "accepted"]),
    ],
)
def test_it_serves_both_kinds_of_call_by_default(tmp_path, options, outcomes):
    with served(tmp_path, *options) as agent:
        client = Client(agent.url, IDENTITY, trust=Trust.pinned_key(agent.channel_key))
        replies = outcome_of(client.send_sealed_task, "read"), call(agent.url)
    assert [reply.outcome for reply in replies] == outcomes


def test_echo_returns_a_payload_only_under_seal(tmp_path):
    with served(tmp_path) as agent:
        client = Client(agent.url, IDENTITY, trust=Trust.pinned_key(agent.channel_key))
        assert client.send_sealed_task("read", "private").text() == "private"
        assert "readable_data" not in client.send_task("read", "private").body


@pytest.mark.parametrize("arguments", [[], ["json:loads", "--echo"]])
def test_it_needs_exactly_one_thing_to_do_with_a_task(arguments):
    result = subprocess.run([*SERVE, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "exactly one of a handler (MODULE:FUNCTION), --upstream URL and --echo" in result.stderr


def test_two_servers_share_a_key_and_a_store(tmp_path, redis_server):
    for name in "key", "secret":
        (tmp_path / name).write_text(ChannelKey.generate().to_pem())
    shared = "--channel-key", "key", "--challenge-secret", "secret", "--store", redis_server.url
    with served(tmp_path, *shared) as first, served(tmp_path, *shared) as second:
        captured = Captured(appraise(first.url))
        assert verdict(captured.outcome(captured.send(second.url))) == "accepted"
        assert captured.send_in_fresh_envelope(first.url).code == "REQUEST_REPLAYED"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--channel-key", "key"], "explicit store"),
        (["--channel-key", "missing", "--store", "memory"], "missing: No such file"),
        (["--store", "postgres://"], "redis://"),
        (["nowhere:handle"], "cannot import the handler"),
        (["--port", "70000"], "cannot listen"),
        (["--tls-key", "key"], "needs --tls-cert"),
        (["--tls-cert", "missing"], "missing: No such file"),
        (["--tls-cert", "key"], "not a PEM certificate"),
        (["--revocations", "missing"], "missing: No such file"),
        (["--revocations", "key"], "key: the snapshot has"),
        (["--max-revocation-staleness", "5"], "needs revocations"),
        (["--health-path", "healthz"], "one exact path"),
        (["--drain-timeout", "nan"], "--drain-timeout"),
        (["--write-timeout", "0"], "write timeout"),
    ],
)
def test_a_mistake_is_named_without_a_traceback(tmp_path, arguments, cause):
    (tmp_path / "key").write_text(ChannelKey.generate().to_pem())
    arguments = arguments if "nowhere:handle" in arguments else ["--echo", *arguments]
    result = subprocess.run([*SERVE, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert cause in result.stderr


def test_the_examples_in_the_docs_serve_a_call(redis_server):
    page = (HERE.parents[1] / "docs/callee.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        names = {"root_key": ROOT_KEY, "redis_url": redis_server.url}
        names |= {"channel_secret": b"k" * 32, "challenge_secret": b"s" * 32}
        exec(example, names)
        with serving(names["app"]) as url:
            client = Client(url, IDENTITY, trust=Trust.unattested())
            send = client.send_sealed_task if "Sealed" in example else client.send_task
            assert verdict(send("read", b"abc")) == "accepted"
