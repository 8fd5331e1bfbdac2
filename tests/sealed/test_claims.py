"""A request is claimed once, and only the delivery that claimed it may say `admission`."""

from concurrent.futures import ThreadPoolExecutor

from delivery import (
    ACCEPTED,
    DUPLICATE,
    NOT_PERMITTED,
    Denied,
    begin,
    deliver,
    flipped,
    handshake,
    refusal,
    task,
)


def test_the_store_gets_the_digest_and_never_a_reply(agent):
    request = task(agent, payload=b"hello")
    assert deliver(agent, request).end == ACCEPTED
    assert deliver(agent, request).end == DUPLICATE
    subjects = ",".join(credential["subject"] for credential in request.head["delegation_chain"])
    assert [claim[5:] for claim in agent.claims(request)] == [["sealed", subjects]] * 2
    about_it = [command for command in agent.store_commands() if request.digest.hex() in command]
    assert about_it == agent.claims(request)


def test_a_copy_of_a_running_task_does_not_wait_for_it(agent):
    request = task(agent, "wait")
    with begin(agent, request) as first:
        agent.await_event("ran", request)
        assert deliver(agent, request).end == DUPLICATE
        agent.release(request)
        assert first.answer().items == [b"done"]


def test_one_of_many_simultaneous_copies_runs_and_each_reply_has_its_own_nonce(agent):
    request = task(agent)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: deliver(agent, request), range(8)))
    ends = [answer.end for answer in answers]
    assert (ends.count(ACCEPTED), ends.count(DUPLICATE)) == (1, 7)
    assert len(agent.runs(request)) == 1
    assert len({answer.raw[:32] for answer in answers}) == 8


def test_a_copy_of_a_refused_request_is_a_duplicate(agent):
    request = task(agent, capability="write")
    assert refusal(agent, request) == NOT_PERMITTED
    assert refusal(agent, request) == DUPLICATE


def test_a_retry_is_a_new_request_under_the_same_challenge_and_record_id(agent):
    terms = handshake(agent)
    first, retry = task(agent, terms=terms), task(agent, terms=terms)
    retry.head["record_id"] = first.record_id
    assert [deliver(agent, request).end for request in (first, retry)] == [ACCEPTED] * 2
    assert len(agent.runs(first)) == 2


def test_without_the_stores_answer_even_a_damaged_request_has_no_stage(agent):
    request = task(agent)
    agent.take_store_down()
    try:
        for body in (request.to_bytes(), flipped(request.to_bytes(), -1)):
            assert refusal(agent, request, body) == Denied(503, "REPLAY_STORE_UNAVAILABLE", None)
    finally:
        agent.bring_store_up()
    assert deliver(agent, request).end == ACCEPTED
