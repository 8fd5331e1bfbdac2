"""The unmodified clients of OpenAI and Anthropic, with their default retries.

The app answers as the question's `model` says.
"""

import asyncio
import json
import subprocess
import threading
import uuid
from contextlib import nullcontext
from types import SimpleNamespace

import anthropic
import httpx2
import openai
import pytest
from parties import PATIENCE, program, running
from relay import relaying
from servers import outcome_of, serving
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from ca2a_response import CallError, LostReply
from ca2a_response.httpx2 import SealedClient

SDKS = ["openai", "anthropic", "openai-js"]


def make_app(state):
    async def words():
        for word in "private", "answer":
            yield f"data: {json.dumps({'choices': [{'delta': {'content': word}}]})}\n\n"
            assert await asyncio.to_thread(state.may_go_on.wait, PATIENCE)
            assert not state.breaks
        yield "data: [DONE]\n\n"

    async def half():
        yield '{"choices": ['
        raise RuntimeError("the app broke")

    async def chat(request):
        question = await request.json()
        state.runs.append(question["messages"])
        match question["model"]:
            case "streams":
                return StreamingResponse(words(), media_type="text/event-stream")
            case "is cut":
                return StreamingResponse(half(), media_type="application/json")
            case "raises":
                raise RuntimeError("the app broke")
            case "stalls":
                await request.receive()
        return JSONResponse({}, 503 if question["model"] == "is busy" else 200)

    return Starlette(routes=[Route("/v1/{path:path}", chat, methods=["POST"])])


@pytest.fixture(scope="module", params=["library", "proxy"])
def started(request, parties):
    agent = SimpleNamespace(way=request.param)
    gateway = parties.gateway(make_app(agent))
    with serving(gateway) as url, relaying(url) as agent.relay:
        if agent.way == "library":
            agent.url, agent.key = agent.relay.url, gateway.public_key
            agent.http = lambda: SealedClient(parties.client(agent.url, agent.key), "agent")
            yield agent
        else:
            with running(parties.proxy_command(agent.relay.url, gateway.public_key)) as proxy:
                agent.url, agent.key = proxy.url, None
                agent.http = lambda: httpx2.Client(trust_env=False, timeout=PATIENCE)
                yield agent


@pytest.fixture
def agent(started):
    started.runs, started.may_go_on, started.breaks = [], threading.Event(), False
    yield started
    started.may_go_on.set()


def question(model):
    return {"model": model, "messages": [{"role": "user", "content": f"private {uuid.uuid4()}"}]}


def openai_at(agent, **options):
    http = agent.http()
    return openai.OpenAI(base_url=f"{agent.url}/v1", api_key="unused", http_client=http, **options)


def is_answered(agent, parties, sdk, model):
    timeout = 3 if model == "stalls" else PATIENCE
    if sdk == "openai-js":
        order = {"url": agent.url, "key": agent.key, "files": str(parties.folder / "first")}
        order |= {"question": question(model), "timeout": timeout}
        return subprocess.check_output([*program("chat", "js"), json.dumps(order)]) == b"answered\n"
    try:
        if sdk == "openai":
            openai_at(agent, timeout=timeout).chat.completions.create(**question(model))
        else:
            options = {"api_key": "unused", "http_client": agent.http(), "timeout": timeout}
            ai = anthropic.Anthropic(base_url=agent.url, **options)
            ai.messages.create(max_tokens=1, **question(model))
    except (CallError, openai.APIError, anthropic.APIError):
        return False
    return True


@pytest.mark.parametrize("model", ["is lost", "is cut", "stalls", "raises"])
@pytest.mark.parametrize("sdk", SDKS)
def test_a_task_that_may_have_run_is_not_run_again(agent, parties, sdk, model):
    with agent.relay.losing_replies() if model == "is lost" else nullcontext():
        assert not is_answered(agent, parties, sdk, model)
    assert len(agent.runs) == 1


@pytest.mark.parametrize("sdk", SDKS)
def test_the_apps_own_statuses_are_its_own_affair(agent, parties, sdk):
    assert is_answered(agent, parties, sdk, "answers")
    assert not is_answered(agent, parties, sdk, "is busy")
    assert len(agent.runs) == 1 + 3


def test_a_caller_can_mean_to_repeat(agent):
    def post(**headers):
        return outcome_of(http.post, f"{agent.url}/v1/chat", json=body, headers=headers)

    http, body = agent.http(), question("answers")
    with agent.relay.losing_replies():
        post()
    repeat = post()
    assert isinstance(repeat, LostReply) or repeat.json()["outcome"] == "lost"
    assert len(agent.runs) == 1
    assert post(**{"ca2a-repeat": "allow"}).status_code == 200
    assert len(agent.runs) == 2


def chat(agent):
    for chunk in openai_at(agent).chat.completions.create(**question("streams"), stream=True):
        yield chunk.choices[0].delta.content


def test_a_chat_arrives_as_it_is_made(agent):
    words = chat(agent)
    assert next(words) == "private"
    agent.may_go_on.set()
    assert list(words) == ["answer"]
    assert len(agent.runs) == 1
    assert not any(map(agent.relay.saw, ["private", "completions"]))


def test_a_chat_that_is_cut_off_is_an_error(agent):
    words = chat(agent)
    assert next(words) == "private"
    agent.breaks = True
    agent.may_go_on.set()
    with pytest.raises(CallError if agent.way == "library" else openai.APIConnectionError):
        next(words)
    assert len(agent.runs) == 1
