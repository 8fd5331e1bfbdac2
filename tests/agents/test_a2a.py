"""Every kind of A2A call, in each of the set-ups that a2a_setups.py describes."""

import base64
import os
import uuid

import pytest
from a2a_setups import BINDINGS, last_state, message, next_artifact, parts_of, state_of
from relay import relaying
from remote import SdkError


@pytest.mark.parametrize("binding", BINDINGS)
def test_a_unary_call_comes_from_the_verified_subject(setup, parties, binding):
    task = setup.send(message("echo", {"text": "héllo"}), binding=binding)
    assert state_of(task) == "COMPLETED"
    assert parts_of(task) == [{"text": parties.subjects["first"]}, {"text": "héllo"}]


@pytest.mark.parametrize("binding", BINDINGS)
def test_events_arrive_as_they_are_made(setup, binding):
    task_id, events = setup.start_steps(binding=binding)
    setup.release(task_id, "one")
    assert next_artifact(events) == "two"
    setup.release(task_id, "two")
    assert last_state(events) == "COMPLETED"


def test_floats(setup):
    part = {"data": {"score": 0.1, "tiny": 5e-324, "huge": -1.5e300, "count": 3}}
    assert parts_of(setup.send(message("echo", part)))[1] == part


def test_a_file_of_5_mb(setup):
    part = {"raw": base64.b64encode(os.urandom(5_000_000)).decode(), "filename": "report.pdf"}
    is_the_same = parts_of(setup.send(message("echo", part)))[1] == part
    assert is_the_same


def test_input_required_and_get_task(setup):
    asked = setup.send(message("ask"))
    assert state_of(asked) == "INPUT_REQUIRED"
    answer = message("echo", {"text": "yes"}, taskId=asked["id"], contextId=asked["contextId"])
    assert setup.send(answer)["id"] == asked["id"]
    task = setup.call("GetTask", {"id": asked["id"]})
    assert (state_of(task), parts_of(task)[1]) == ("COMPLETED", {"text": "yes"})


def test_cancel_task(setup):
    task_id, events = setup.start_steps()
    assert state_of(setup.call("CancelTask", {"id": task_id})) == "CANCELED"
    assert last_state(events) == "CANCELED"


def test_subscribe_to_task(setup):
    task_id, first_events = setup.start_steps()
    events = setup.stream("SubscribeToTask", {"id": task_id})
    assert state_of(next(events)["task"]) == "WORKING"
    setup.release(task_id, "one")
    assert next_artifact(events) == "two"
    setup.release(task_id, "two")
    assert last_state(events) == last_state(first_events) == "COMPLETED"


@pytest.mark.parametrize("binding", BINDINGS)
def test_push_notifications_are_refused(setup, binding):
    with relaying(setup.server.relay.url) as hook:
        config = {"url": hook.url}
        attempts = {
            "CreateTaskPushNotificationConfig": {"taskId": setup.send(message("ask"))["id"]}
            | config,
            "SendMessage": message("echo")
            | {"configuration": {"taskPushNotificationConfig": config}},
        }
        for method, params in attempts.items():
            assert "PUSH_NOTIFICATIONS_REFUSED" in setup.refusal(method, params, binding=binding)
        assert hook.requests == []


def test_the_path_sees_no_message_method_or_inner_path(setup, parties):
    relay, secret = setup.server.relay, uuid.uuid4().hex
    before = relay.count("POST /ca2a-response/sealed/v2 ")
    task = setup.send(message("echo", {"text": secret}))
    assert parts_of(setup.call("GetTask", {"id": task["id"]}))[1] == {"text": secret}
    # Each of the two clients fetched the card, and made its call.
    assert relay.count("POST /ca2a-response/sealed/v2 ") == before + 4
    private = secret, task["id"], parties.subjects["first"], "SendMessage", "GetTask"
    assert not any(map(relay.saw, [*private, "inner-rpc", "inner-rest", "agent-card"]))


def test_a_stock_client_sends_no_message(setup):
    with relaying(setup.server.relay.target) as relay:
        before = setup.server.relay.count("POST ")
        order = {"method": "SendMessage", "params": message("echo"), "binding": "JSONRPC"}
        with pytest.raises(SdkError, match=r"(?i)no compatible transport"):
            list(setup.client.events(url=relay.url, **order))
        assert relay.count(" HTTP/1.1") == relay.count("GET /.well-known/agent-card.json ") == 1
    assert setup.server.relay.count("POST ") == before
