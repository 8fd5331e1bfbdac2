"""`ca2a-response serve`, and the examples in docs/callee.md."""

import json
import re
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from chains import ROOT_KEY
from command import BINARY, WHEEL_COMMAND
from servers import (
    HERE,
    IDENTITY,
    SERVE,
    Captured,
    appraise,
    call,
    eventually,
    outcome_of,
    served,
    serving,
    verdict,
)

from ca2a_response import ChannelKey, Client, Trust
from ca2a_response.receipts import Receipt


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


def with_signer(agent):
    trust = Trust.pinned_key(agent.channel_key, signers=[agent.signer])
    return Client(agent.url, IDENTITY, trust=trust)


def test_it_saves_each_receipt_without_salts_before_it_stops(tmp_path):
    with served(tmp_path, "--receipts", "kept") as agent:
        receipt = with_signer(agent).send_sealed_task("read", "private", receipt=True).receipt
        agent.process.terminate()
        agent.process.wait()
    [file] = (tmp_path / "kept").iterdir()
    assert file.name == f"{receipt.request_sha256}.callee.json"
    assert Receipt.from_json(file.read_bytes()) == receipt.without_salts() != receipt


def test_a_receipt_that_cannot_be_saved_is_logged_and_breaks_no_call(tmp_path):
    with served(tmp_path, "--receipts", "kept") as agent:
        (tmp_path / "kept").rmdir()
        reply = with_signer(agent).send_sealed_task("read", "private", receipt=True)
        eventually(lambda: f"cannot save the receipt of {reply.request_sha256}" in agent.log())
    assert reply.text() == "private"


def test_the_log_lines_of_two_hops_can_be_joined(tmp_path):
    (tmp_path / "agent.py").write_text(
        "from ca2a_response import Client, Trust\n"
        "def handle(task):\n"
        "    url, key = task.payload.decode().split()\n"
        "    Client(url, task.identity, trust=Trust.pinned_key(key)).send_sealed_task('read')\n"
    )
    with served(tmp_path, "agent:handle") as first, served(tmp_path) as second:
        onward = f"{second.url} {second.channel_key}"
        with_signer(first).send_sealed_task("read", onward, grant=["read"])
        parent, child = (json.loads(eventually(agent.log)) for agent in (first, second))
    leaf = IDENTITY.chain.leaf
    assert (parent["user"], parent["credential_id"]) == (leaf.subject, leaf.credential_id)
    assert (child["user"], child["subject"]) == (leaf.subject, first.signer)
    assert child["parent_request_sha256"] == parent["request_sha256"]


@pytest.mark.parametrize("arguments", [[], ["json:loads", "--echo"]])
def test_it_needs_exactly_one_thing_to_do_with_a_task(arguments):
    result = subprocess.run([*SERVE, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "exactly one of a handler (MODULE:FUNCTION), --upstream URL and --echo" in result.stderr


def test_the_binary_says_that_a_handler_needs_python():
    result = subprocess.run([BINARY, *SERVE[1:], "json:loads"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "comes with the Python package" in result.stderr


def test_a_handlers_stream_keeps_its_callers_pace_and_is_closed_when_that_leaves(tmp_path):
    (tmp_path / "agent.py").write_text(
        "import pathlib\n"
        "from ca2a_response.callee import Sealed\n"
        "async def items(count, size):\n"
        "    try:\n"
        "        for made in range(count):\n"
        "            yield made.to_bytes(size)\n"
        "    finally:\n"
        "        pathlib.Path(f'closed-{count}').write_text(str(made))\n"
        "async def handle(task): return Sealed(items(*map(int, task.payload.split())))\n"
    )
    with served(tmp_path, "agent:handle") as agent:
        client = Client(agent.url, IDENTITY, trust=Trust.unattested())
        with client.stream_sealed_task("read", "2000 4") as stream:
            assert list(stream) == [number.to_bytes(4) for number in range(2000)]
        with client.stream_sealed_task("read", "100000 65536") as stream:
            next(stream)
        closed = tmp_path / "closed-100000"
        assert int(eventually(lambda: closed.exists() and closed.read_text())) < 1000


@pytest.mark.parametrize(
    "body", ["raise KeyError(task.payload)", "return Sealed([task.payload, 1])"]
)
def test_a_handlers_failure_is_logged_without_its_text(tmp_path, body):
    (tmp_path / "agent.py").write_text(
        f"from ca2a_response.callee import Sealed\ndef handle(task): {body}"
    )
    with served(tmp_path, "agent:handle") as agent:
        client = Client(agent.url, IDENTITY, trust=Trust.unattested())
        assert outcome_of(client.send_sealed_task, "read", "private").code == "HANDLER_FAILED"
        failure, record = map(json.loads, agent.log().splitlines())
    assert (failure["level"], record["code"]) == ("error", "HANDLER_FAILED")
    assert "private" not in failure["message"]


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
        (["--store", "redis://127.0.0.1?db=3"], "HOST:PORT/DB"),
        (["--store", "unix:///absent.sock?password=secret"], "pass=PASSWORD"),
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
        (["--receipts", "key"], "--receipts: key: Not a directory"),
        (["--receipts", "folder", "--sealed", "off"], "only sealed calls have receipts"),
    ],
)
def test_a_mistake_is_named_without_a_traceback(tmp_path, arguments, cause):
    (tmp_path / "key").write_text(ChannelKey.generate().to_pem())
    serve = [WHEEL_COMMAND, *SERVE[1:]] if "nowhere:handle" in arguments else [*SERVE, "--echo"]
    result = subprocess.run([*serve, *arguments], cwd=tmp_path, capture_output=True, text=True)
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
