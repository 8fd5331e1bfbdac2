"""Two users behind one orchestrator, which calls a specialist or an MCP server for each.

The orchestrator takes an order as a message's text: the `url` and `key` of an agent, and an A2A
`method` with its `params` and `binding`. With no binding, those describe a bare HTTP request. It
answers with its `user`, the `receipts` of its own calls, and their `result` or `error`.
"""

import json
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from a2a_setups import attempts_on, listed, message, note, parts_of, state_of
from http_app import App
from mcp_app import CALL, HEADERS, behind_a_gateway
from parties import COMMAND, LANGUAGES, PATIENCE, running
from remote import SdkError
from servers import serving

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.httpx import SealedClient
from ca2a_response.receipts import Receipt
from ca2a_response.revocation import Snapshot, revoke

USERS = "first", "second"
ROUTES = [
    *((orchestrator, agent, "library") for orchestrator in LANGUAGES for agent in LANGUAGES),
    ("python", "js", "commands"),
    ("js", "python", "commands"),
]

# For what does not depend on the specialist.
each_orchestrator = pytest.mark.parametrize("route", ROUTES[1:3], ids="-".join, indirect=True)


def send_message(http, path, text):
    request = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": message(text)}
    return http.post(path, json=request, headers={"a2a-version": "1.0"}).json()["result"]


class Onward:
    """Like a `Setup`, but the orchestrator makes each call."""

    def __init__(self, orchestrator, parties, url, key):
        self.orchestrator, self.identities = orchestrator, parties.identities
        self.client = Client(orchestrator.url, None, trust=Trust.pinned_key(orchestrator.key))
        self.agent = {"url": url, "key": key}

    def order(self, method, params, delegate="first", binding="JSONRPC", grant=("agent",)):
        """The orchestrator's answer, with the user's own `receipt`."""
        order = self.agent | {"method": method, "params": params, "binding": binding}
        receipts = []
        options = {"identity": self.identities[delegate], "grant": grant, "receipt": True}
        with SealedClient(self.client, "plan", on_receipt=receipts.append, **options) as http:
            reply = send_message(http, "/rpc", json.dumps(order))
        answer = json.loads(reply["message"]["parts"][0]["text"])
        return SimpleNamespace(**{"error": None} | answer, receipt=receipts[0])

    def call(self, method, params, **options):
        answer = self.order(method, params, **options)
        if answer.error:
            raise SdkError(answer.error)
        return answer.result[0]

    def send(self, request, **options):
        return self.call("SendMessage", request, **options)["task"]

    def fetch(self, delegate, method, path, body=None, headers=()):
        headers = {"content-type": "application/json", **dict(headers)}
        request = {"path": path, "headers": headers, "body": body and json.dumps(body)}
        answer = self.order(method, request, delegate, binding=None)
        return SimpleNamespace(error=answer.error, **getattr(answer, "result", {}))


@pytest.fixture(params=ROUTES, ids="-".join)
def route(request, start, parties):
    language, agent, way = request.param
    specialist = (start.served if way == "commands" else start.agent)(agent, "")
    route = Onward(start.orchestrator(language), parties, specialist.relay.url, specialist.key)
    route.specialist = specialist
    return route


@pytest.fixture(params=LANGUAGES)
def onward_to(request, start, parties):
    orchestrator = start.orchestrator(request.param)
    return lambda server: Onward(orchestrator, parties, server.url, server.channel_key)


def test_both_hops_know_the_user(route, parties):
    for user in USERS:
        answer = route.order("SendMessage", message("echo"), user)
        [name] = parts_of(answer.result[0]["task"])
        assert answer.user == name["text"] == parties.subjects[user]


def test_neither_reaches_the_others_task(route):
    task = route.send(message("ask"))
    for method, params in attempts_on(task).items():
        with pytest.raises(SdkError, match="TaskNotFound"):
            route.call(method, params, delegate="second")
    assert task["id"] not in listed(route, "second")
    assert listed(route, "second", contextId=task["contextId"]) == []

    # Its owner does, each time under another grant.
    assert listed(route, "first", contextId=task["contextId"]) == [task["id"]]
    assert state_of(route.call("GetTask", {"id": task["id"]})) == "INPUT_REQUIRED"
    assert state_of(route.send(attempts_on(task)["SendMessage"])) == "COMPLETED"
    assert (
        state_of(route.call("CancelTask", {"id": route.send(message("ask"))["id"]})) == "CANCELED"
    )


def test_nor_the_others_conversation(route):
    name = f"chat-{uuid.uuid4().hex[:8]}"
    _, seen_by_the_agent, _ = note(route, "first", "secret", contextId=name)
    for guess in name, seen_by_the_agent:
        assert note(route, "second", "what?", contextId=guess)[2] == ["what?"]
    assert note(route, "first", "more", contextId=name)[2] == ["secret", "more"]


@pytest.mark.parametrize("way", ["python", "js", "commands"])
def test_nor_the_others_mcp_session(start, parties, way):
    opening = {"protocolVersion": HEADERS["mcp-protocol-version"], "capabilities": {}}
    opening["clientInfo"] = {"name": "orchestrator", "version": "1"}
    initialize = CALL | {"method": "initialize", "params": opening}
    with behind_a_gateway(way, parties, runs := []) as server:
        for language in LANGUAGES:
            route = Onward(start.orchestrator(language), parties, server.url, server.channel_key)
            opened = route.fetch("first", "POST", "/mcp", initialize, HEADERS)
            session = HEADERS | {"mcp-session-id": opened.headers["mcp-session-id"]}
            for method, body in ("POST", CALL), ("GET", None), ("DELETE", None):
                assert route.fetch("second", method, "/mcp", body, session).status == 404
            assert '"0.5"' in route.fetch("first", "POST", "/mcp", CALL, session).body
    assert runs == [parties.subjects["first"]] * len(LANGUAGES)


def test_a_task_from_before_any_grant_keeps_its_owner(route, parties):
    with SealedClient(parties.client(**route.agent), "agent") as http:
        task = send_message(http, "/inner-rpc", "ask")["task"]
    assert listed(route, "first", contextId=task["contextId"]) == [task["id"]]
    assert listed(route, "second", contextId=task["contextId"]) == []


@each_orchestrator
def test_an_ordinary_delegate_is_a_user_of_its_own(route, parties):
    issuer, key = (
        SigningKey.parse((parties.folder / "first.pem").read_bytes()),
        SigningKey.generate(),
    )
    chain = parties.identities["first"].chain.extend(issuer, key.public_key, ["plan", "agent"])
    route.identities = {"delegate": Identity(chain, key)}
    assert route.order("ListTasks", {}, "delegate", grant=None).user == key.public_key
    assert parts_of(route.send(message("echo"), delegate="delegate")) == [{"text": key.public_key}]


@each_orchestrator
def test_without_a_grant_nothing_is_sent_onward(route):
    before = route.specialist.relay.count("POST ")
    assert "identity" in route.order("ListTasks", {}, grant=None).error
    assert route.specialist.relay.count("POST ") == before
    assert route.order("ListTasks", {}).error is None


@each_orchestrator
def test_a_grant_of_something_else_is_no_use(route):
    assert "SCOPE_NOT_PERMITTED" in route.order("ListTasks", {}, grant=["plan"]).error


@pytest.fixture(scope="module")
def upstream(parties):
    """`serve`, with a file of revocations, in front of an app that shows its headers."""
    app, revoked = App(), parties.folder / "revoked.json"
    revoked.write_text(Snapshot().to_json())
    with (
        serving(app) as url,
        running(parties.serve_command(url, "--revocations", revoked)) as server,
    ):
        yield SimpleNamespace(**vars(server), app=app, revoked=revoked)


def test_an_upstream_is_told_the_user_whatever_the_orchestrator_says(onward_to, upstream, parties):
    route, first, second = onward_to(upstream), *parties.subjects.values()
    forged = {"ca2a-user": second, "ca2a_user": second}
    seen = json.loads(route.fetch("first", "GET", "/echo", headers=forged).body)["headers"]
    assert ["ca2a-user", first] in seen
    assert ["ca2a-subject", route.orchestrator.signer] in seen
    assert second not in dict(seen).values()


def test_revoking_a_users_credential_stops_the_onward_calls(onward_to, upstream, parties):
    route, key = onward_to(upstream), SigningKey.generate()
    chain = Chain.issue(parties.root_key, key.public_key, ["plan", "agent"])
    route.identities = route.identities | {"leaver": Identity(chain, key)}
    assert route.fetch("leaver", "GET", "/echo").status == 200

    # The orchestrator is not told, so it is the next hop that refuses.
    upstream.revoked.write_text(Snapshot([revoke(chain, parties.root_key)]).to_json())
    upstream.app.reset()
    assert "CREDENTIAL_REVOKED" in route.fetch("leaver", "GET", "/echo").error
    assert upstream.app.targets == []
    assert route.fetch("first", "GET", "/echo").status == 200


def audit(route, parties, folder, receipts):
    """The calls that `verify-receipt` finds, with a policy for each of the two agents."""
    folder.mkdir()
    command = [COMMAND, "verify-receipt", folder, "--trusted-issuer", parties.root, "--json"]
    for number, agent in enumerate([route.orchestrator, route.specialist]):
        policy = folder.with_suffix(f".{number}")
        pins = {"keys": [agent.key], "signers": [agent.signer]}
        policy.write_text(json.dumps({"version": 1, "trust": "pinned_key"} | pins))
        command += ["--policy", policy]
    for receipt in receipts:
        (folder / f"{receipt.request_sha256}.json").write_text(receipt.to_json())
    return json.loads(subprocess.check_output(command, timeout=PATIENCE))["calls"]


def test_each_onward_call_hangs_from_the_call_that_caused_it(route, parties, tmp_path):
    def ask(user):
        answer = route.order("SendMessage", message("echo"), user)
        onward = [Receipt.from_json(text) for text in answer.receipts]
        assert len(onward) == 2, "one for the card, and one for the message"
        return parties.subjects[user], answer.receipt, onward

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(ask, USERS * 2))
    # One call's own receipt is missing, and no other of either user's may stand in for it.
    receipts = [own for _, own, _ in runs[1:]] + [each for *_, onward in runs for each in onward]
    calls = audit(route, parties, tmp_path / "receipts", receipts)

    def place_of(receipt):
        [call] = (each for each in calls if each["request_sha256"] == receipt.request_sha256)
        parent = call["parent"]
        parent = calls[parent]["request_sha256"] if isinstance(parent, int) else parent
        return call["user"], call["subject"], parent

    for number, (user, own, onward) in enumerate(runs):
        parent = own.request_sha256 if number else "unproven"
        assert set(map(place_of, onward)) == {(user, route.orchestrator.signer, parent)}
        assert not number or place_of(own) == (user, user, None)
