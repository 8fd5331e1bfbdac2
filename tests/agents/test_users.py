"""Two users of one A2A agent, behind each of the three gateways."""

import gzip
import json
import subprocess
import uuid

import pytest
from a2a_setups import BINDINGS, Setup, attempts_on, listed, message, note, state_of
from parties import HERE, PATIENCE, failure_of
from remote import SdkError

from ca2a_response import Denied
from ca2a_response.httpx import SealedClient

GATEWAYS = [("js", "python", "library"), ("python", "js", "library"), ("js", "js", "commands")]


def test_serve_does_not_guess_whom_its_upstream_serves(parties):
    for users in [], ["--many-users", "--user", parties.root]:
        sentence = failure_of(parties.serve_command("http://127.0.0.1:9", users=users))
        assert "exactly one of --user KEY" in sentence


def test_nor_does_the_javascript_gateway(parties):
    script = f"""import {{ Gateway }} from "./packed.js";
        new Gateway({{ fetch }}, {{ capability: "agent", trustedIssuers: ["{parties.root}"] }});"""
    command = "node", "--input-type=module", "--eval", script
    result = subprocess.run(command, cwd=HERE, capture_output=True, text=True, timeout=PATIENCE)
    assert "InvalidConfiguration: a gateway needs exactly one of two settings" in result.stderr


@pytest.mark.parametrize("way", GATEWAYS, ids="-".join)
def test_an_agent_that_cannot_tell_users_apart_serves_its_only_user(start, parties, way):
    setup = Setup(start, parties, *way, only_user=parties.subjects["first"])
    name = f"chat-{way[2]}"
    task = setup.send(message("ask", contextId=name))
    attempts = attempts_on(task) | {"ListTasks": {}}
    for method, params in attempts.items():
        assert "USER_NOT_SERVED" in setup.refusal(method, params, delegate="second")
    assert listed(setup, "first", contextId=name) == [task["id"]]
    assert note(setup, "first", "mine", contextId=name)[1:] == (name, ["mine"])


def test_neither_reaches_the_others_task(setup):
    task = setup.send(message("ask"))
    for method, params in attempts_on(task).items():
        with pytest.raises(SdkError, match="TaskNotFound"):
            setup.call(method, params, delegate="second")
    assert task["id"] not in listed(setup, "second")
    for binding in BINDINGS:
        assert listed(setup, "first", binding, contextId=task["contextId"]) == [task["id"]]
        assert listed(setup, "second", binding, contextId=task["contextId"]) == []
    assert state_of(setup.call("GetTask", {"id": task["id"]})) == "INPUT_REQUIRED"


@pytest.mark.parametrize("binding", BINDINGS)
def test_two_users_who_choose_one_name_have_two_conversations(setup, binding):
    name = f"chat-{uuid.uuid4().hex[:8]}"
    for turn in range(2):
        for user in "first", "second":
            task, _, memory = note(setup, user, user, binding, contextId=name)
            assert (task["contextId"], memory) == (name, [user] * (turn + 1))


def test_neither_can_name_the_others_conversation(setup):
    task, seen_by_the_agent, _ = note(setup, "first", "secret")
    for name in task["contextId"], seen_by_the_agent:
        assert "secret" not in note(setup, "second", "what was said?", contextId=name)[2]
    assert note(setup, "first", "more", contextId=task["contextId"])[2] == ["secret", "more"]


@pytest.mark.parametrize("way", GATEWAYS, ids="-".join)
def test_a_body_that_the_gateway_cannot_read_is_denied(start, parties, way):
    server = Setup(start, parties, *way).server
    params = message("note", {"text": "hidden"}, contextId="chat-1")
    params["configuration"] = {"taskPushNotificationConfig": {"url": server.relay.url}}
    text = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params})
    headers = {"content-type": "application/json", "a2a-version": "1.0"}
    with SealedClient(parties.client(server.relay.url, server.key), "agent") as http:
        for body, more in (
            (text.encode("utf-16"), {}),
            (text.encode("utf-16-le"), {"content-type": "application/json; charset=utf-16le"}),
            (gzip.compress(text.encode()), {"content-encoding": "gzip"}),
        ):
            with pytest.raises(Denied, match="AMBIGUOUS_REQUEST") as caught:
                http.post("/inner-rpc", content=body, headers=headers | more)
            assert caught.value.execution == "not_started"
