"""The `http` records of a request, which the callee reads after the claim, and of its reply."""

import pytest
from delivery import (
    ACCEPTED,
    BAD_PAYLOAD,
    DUPLICATE,
    HANDLER_FAILED,
    Denied,
    deliver,
    refusal,
    sealed,
    task,
)
from independent.records import HTTP, LIMITS, canonical, prefix, record

GET = {"method": "GET", "target": "/", "headers": []}
WRONG_KIND = Denied(400, "WRONG_KIND_OF_TASK", "admission")


@pytest.fixture
def gateway(start):
    return start(gateway=True)


def unserved(gateway, request, body=None):
    """How a delivery ends, having checked that the app did not see it."""
    before = gateway.events("served")
    end = refusal(gateway, request, body)
    assert gateway.events("served") == before
    return end


def test_each_kind_of_callee_refuses_the_other_kind_of_task(agent, gateway):
    assert refusal(agent, task(agent, http=GET)) == WRONG_KIND
    assert unserved(gateway, task(gateway)) == WRONG_KIND


@pytest.mark.parametrize(
    "changes",
    [
        {"method": ""},
        {"method": "GET /"},
        {"version": "1.1"},
        {"headers": {}},
        *(
            {"target": target}
            for target in [
                *["", "a", "*", "http://a.example/", "//../a"],
                *["/a\\b", "/a\\?b", "/a#b", "/a?b#", "/a b", "/\x7f", "/\xe9"],
                *["/.", "/..", "/a/./b", "/a/../b", "/a/..?b", "/%2e/", "/%2E%2e/", "/.%2e/"],
            ]
        ),
        *(
            {"headers": [header]}
            for header in [
                *[["", "a"], ["A", "a"], ["a b", "a"], [":path", "/"], ["a"], ["a", "b", "c"]],
                *[["a", "a\r"], ["a", "a\nb"], ["a", "\0"], ["a", "\u0100"], ["a", 1]],
            ]
        ),
    ],
    ids=ascii,
)
def test_an_invalid_request_is_denied_at_admission(gateway, changes):
    request = task(gateway)
    request.http = GET | changes
    assert unserved(gateway, request) == BAD_PAYLOAD


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"target": "//a.example/"},
        {"target": "/a?b\\"},
        {"method": "M-SEARCH", "target": "/a/..b/.c//d?q=/../"},
        {"headers": [["a", "\xff\t"], ["a", ""], ["host", "a"], ["transfer_encoding", "x"]]},
    ],
    ids=ascii,
)
def test_a_valid_request_reaches_the_app_with_its_target_unchanged(gateway, changes):
    request = task(gateway)
    request.http = GET | changes
    answer = deliver(gateway, request)
    assert (answer.end, b"".join(answer.items)) == (ACCEPTED, request.http["target"].encode())


def stating(length, method="GET"):
    return {"method": method, "target": "/abc", "headers": [["x-length", length]]}


@pytest.mark.parametrize(("method", "length"), [("GET", "4"), ("HEAD", "1000")])
def test_the_apps_own_length_is_passed_on(gateway, method, length):
    answer = deliver(gateway, task(gateway, http=stating(length, method)))
    assert answer.end == ACCEPTED
    assert ["content-length", length] in answer.http["headers"]


@pytest.mark.parametrize("length", ["3", "5", "four"])
def test_a_body_of_another_length_is_the_handlers_failure(gateway, length):
    assert deliver(gateway, task(gateway, http=stating(length))).end == HANDLER_FAILED


BAD_RECORDS = {
    "empty": record(HTTP, b""),
    "array": record(HTTP, [GET]),
    "without headers": record(HTTP, {"method": "GET", "target": "/"}),
    "not canonical": record(HTTP, canonical(GET) + b" "),
    "cut short": record(HTTP, GET)[:-1],
    "too long": record(HTTP, GET | {"target": "/" * LIMITS[HTTP]}),
    "repeated": record(HTTP, GET) * 2,
    "of 4 GiB": prefix(HTTP, 2**32 - 1),
}


@pytest.mark.parametrize("fault", BAD_RECORDS)
def test_a_bad_record_is_a_denial_for_the_first_delivery_only(gateway, fault):
    request = task(gateway)
    body = sealed(request, *request.records(), BAD_RECORDS[fault])
    assert unserved(gateway, request, body) == BAD_PAYLOAD
    assert unserved(gateway, request) == DUPLICATE
