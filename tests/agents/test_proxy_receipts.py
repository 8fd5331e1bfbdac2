"""`proxy` and `serve --upstream` with a grant, and one folder for both ends' receipts."""

import json
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from http_app import App
from parties import COMMAND, PATIENCE, failure_of, running
from servers import eventually, serving

from ca2a_response.receipts import Receipt

SECRET = "Bearer s3cret"


@pytest.fixture(scope="module")
def server(parties):
    app, folder = App(), parties.folder / "both-ends"
    with serving(app) as url, running(parties.serve_command(url, "--receipts", folder)) as server:
        pins = {"keys": [server.channel_key], "signers": [server.signer]}
        policy = folder.with_suffix(".json")
        policy.write_text(json.dumps({"version": 1, "trust": "pinned_key"} | pins))

        def verify(*arguments):
            trust = "--policy", policy, "--trusted-issuer", parties.root
            command = COMMAND, "verify-receipt", "--json", *trust, *arguments
            [call] = json.loads(subprocess.check_output(command, timeout=PATIENCE))["calls"]
            return call

        yield SimpleNamespace(**vars(server), app=app, folder=folder, verify=verify)


@contextmanager
def through_a_proxy(parties, server, *options):
    options += "--receipts", server.folder
    with running(parties.proxy_command(server.url, server.channel_key, *options)) as proxy:
        settings = {"headers": {"authorization": SECRET}, "trust_env": False, "timeout": PATIENCE}
        with httpx.Client(base_url=proxy.url, **settings) as http:
            yield http


@pytest.fixture(scope="module")
def http(parties, server):
    with through_a_proxy(parties, server, "--grant=plan", "--grant-for=1h") as http:
        yield http


def file_of(server, response, suffix=".json"):
    return server.folder / (response.headers["ca2a-request-sha256"] + suffix)


def test_both_ends_keep_a_receipt_and_no_header(server, http, parties, tmp_path):
    response = http.post("/echo", content=b"pay 5")
    ours, theirs = file_of(server, response), file_of(server, response, ".callee.json")
    assert "request" in Receipt.from_json(ours.read_bytes()).salts
    eventually(theirs.exists)
    assert sorted(server.folder.glob(f"{ours.stem}.*")) == [theirs, ours]
    assert SECRET not in ours.read_text() + theirs.read_text()

    (tmp_path / "in").write_bytes(b"pay 5")
    (tmp_path / "out").write_bytes(response.content)
    call = server.verify(
        ours, theirs, "--payload-file", tmp_path / "in", "--output-file", tmp_path / "out"
    )
    assert (call["files"], call["checked"]) == ([str(ours), str(theirs)], ["payload", "output"])
    assert (call["user"], call["granted_scope"]) == (parties.subjects["first"], ["plan"])

    [line] = eventually(lambda: [line for line in server.log().splitlines() if ours.stem in line])
    assert json.loads(line).items() >= {"http_method": "POST", "http_status": 200}.items()


def test_a_response_with_no_body_has_its_receipt_when_it_arrives(server, http):
    assert file_of(server, http.get("/answer?status=204")).exists()
    server.app.card = b""
    assert file_of(server, http.get("/empty")).exists()


def test_a_client_that_leaves_just_before_the_end_loses_no_receipt(server, http):
    server.app.reset()
    with http.stream("GET", "/steps") as response:
        assert next(response.iter_raw()) == b"first"
    # By the time that it has answered again, the proxy has seen the client leave.
    http.get("/echo")
    server.app.may_go_on.set()
    eventually(file_of(server, response).exists)


def test_a_denial_has_one(server, http):
    server.app.may_go_on.set()
    with http.stream("GET", "/cut") as response, pytest.raises(httpx.RemoteProtocolError):
        response.read()
    call = server.verify(file_of(server, response))
    assert (call["outcome"], call["code"]) == ("denied", "UPSTREAM_FAILED")


def test_http_records_are_saved_on_request(server, parties):
    with through_a_proxy(parties, server, "--save-http-records", "--without-salt=response") as http:
        response = http.delete("/accounts/7/echo")
    record = file_of(server, response, ".request")
    assert json.loads(record.read_text())["target"] == "/accounts/7/echo"
    assert record.stat().st_mode & 0o777 == 0o600
    assert server.verify(file_of(server, response), "--request-file", record)["checked"] == [
        "request"
    ]
    assert not file_of(server, response, ".response").exists()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (f"--receipts={__file__}", "Not a directory"),
        ("--save-http-records", "needs --receipts"),
        ("--grant-for=1h", "needs a grant"),
    ],
)
def test_a_mistake_stops_it_from_starting(server, parties, option, cause):
    assert cause in failure_of(parties.proxy_command(server.url, server.channel_key, option))
