"""What the vectors and scenarios cannot show of sealed calls: idiom, and own transports."""

import asyncio
import copy
import pickle
import threading
from contextlib import contextmanager

import httpcore
import pytest
from support import CANARY, everything_visible, outcome_of, refused, sealed_agent

from ca2a_response import (
    Accepted,
    AsyncClient,
    Client,
    ConnectFailed,
    Denied,
    HttpReply,
    HttpStream,
    LostReply,
    NotSent,
    SealedAccepted,
    Trust,
)
from ca2a_response.callee import Sealed


def handle(task):
    """Streams the words of the payload, and fails at the word `fail`."""

    def words():
        for word in (task.payload or b"").split():
            assert word != b"fail"
            yield word

    return Sealed(words())


@pytest.fixture(scope="module")
def url(peer):
    with sealed_agent(handle, peer.chain[0]["issuer"]) as (url, _):
        yield url


@pytest.fixture
def trust():
    return Trust.unattested()


@pytest.fixture
def blocking(url, identity, trust):
    return lambda **options: Client(url, identity, trust=trust, **options)


def test_the_reply(client, url):
    reply = client(url).send_sealed_task("read", '["é", 0.5]', record_id="mine")
    assert isinstance(reply, SealedAccepted)
    assert reply.items == ['["é",'.encode(), b"0.5]"]
    assert (reply.text(), reply.json()) == ('["é",0.5]', ["é", 0.5])
    assert reply.output == reply.text().encode()
    assert reply.body["record"]["record_id"] == "mine"
    assert set(dir(Accepted)) <= set(dir(reply))


def test_a_reply_cannot_be_made_or_changed_and_hides_its_output(blocking):
    reply = blocking().send_sealed_task("read", CANARY)
    reply.items.clear()
    assert reply.text() == CANARY
    assert CANARY not in repr(reply)
    for forge in SealedAccepted, lambda: copy.copy(reply), lambda: pickle.dumps(reply):
        with pytest.raises(TypeError):
            forge()


@pytest.mark.parametrize(
    ("method", "output"),
    [
        ("text", b"\xff" + CANARY.encode()),
        ("json", CANARY),
        ("json", "NaN"),
        ("json", "[" * 100_000),
    ],
    ids=["not UTF-8", "not JSON", "NaN", "too deep"],
)
def test_output_that_does_not_decode_is_not_quoted(blocking, method, output):
    reply = blocking().send_sealed_task("read", output)
    with pytest.raises(ValueError, match="the output is not") as caught:
        getattr(reply, method)()
    assert CANARY not in everything_visible(caught.value)


@pytest.mark.parametrize(
    "arguments",
    [
        {"capability": None},
        {"payload": [CANARY]},
        {"payload": CANARY + "\ud800"},
        {"record_id": 1},
        {"attester": "me"},
        {"on_cancel": "me"},
        {"timeout": 0},
        {"timeout": 86_401},
        {"idle_timeout": "1"},
        {"max_output_bytes": -1},
    ],
    ids=lambda arguments: next(iter(arguments)),
)
@pytest.mark.parametrize("method", ["send_sealed_task", "stream_sealed_task"])
def test_a_bad_argument_sends_nothing_and_shows_no_payload(blocking, method, arguments):
    transport = Streaming()
    with pytest.raises(NotSent) as caught:
        getattr(blocking(transport=transport), method)(
            **{"capability": "read", "payload": CANARY} | arguments
        )
    assert CANARY not in everything_visible(caught.value)
    assert transport.methods == []


def test_a_failed_stream_never_looks_whole(blocking):
    with blocking().stream_sealed_task("read", f"{CANARY} fail") as stream:
        assert next(stream) == CANARY.encode()
        for read in next, next, lambda stream: stream.accepted:
            with pytest.raises(Denied) as caught:
                read(stream)
    assert CANARY not in everything_visible(caught.value)


def test_a_stream_is_accepted_only_at_its_end(blocking):
    stream = blocking().stream_sealed_task("read", "a b")
    with pytest.raises(RuntimeError, match="`with` block"):
        next(stream)
    with stream:
        assert [next(stream), next(stream)] == [b"a", b"b"]
        with pytest.raises(RuntimeError, match="not been read to its end"):
            _ = stream.accepted
        assert list(stream) == list(stream) == []
    assert isinstance(stream.accepted, Accepted)


@pytest.mark.parametrize(("reads", "outcome"), [(0, NotSent), (1, LostReply)])
def test_a_stream_that_was_left(blocking, reads, outcome):
    transport, cancelled = Streaming(), []
    client = blocking(transport=transport)
    with client.stream_sealed_task("read", "a b", on_cancel=cancelled.append) as stream:
        assert [next(stream) for _ in range(reads)] == [b"a"] * reads
    for read in next, lambda stream: stream.accepted:
        with refused(outcome, "cancelled"):
            read(stream)
    assert (transport.methods.count("POST"), transport.closes, cancelled) == (reads, reads, [])


def test_control_c_between_items_is_a_cancellation(blocking):
    def read():
        with blocking().stream_sealed_task("read", "a b", on_cancel=cancelled.append) as stream:
            next(stream)
            raise KeyboardInterrupt

    cancelled = []
    with pytest.raises(KeyboardInterrupt, match="cA2A outcome: lost"):
        read()
    assert [outcome.reason for outcome in cancelled] == ["cancelled"]


def test_an_async_stream_has_one_reader(url, identity, trust):
    async def main():
        client = AsyncClient(url, identity, trust=trust)
        async with client.stream_sealed_task("read", "a b") as stream:
            both = await asyncio.gather(anext(stream), anext(stream), return_exceptions=True)
            return both, [item async for item in stream]

    (first, second), rest = asyncio.run(main())
    assert (first, type(second), rest) == (b"a", RuntimeError, [b"b"])


def test_leaving_during_a_read_keeps_its_outcome(url, identity, trust):
    async def main():
        client = AsyncClient(url, identity, trust=trust)
        async with client.stream_sealed_task("read", "a b") as stream:
            read = asyncio.ensure_future(anext(stream))
            await asyncio.sleep(0)
        with refused(NotSent, "cancelled"):
            await read
        with refused(NotSent, "cancelled"):
            _ = stream.accepted

    asyncio.run(main())


def arguments_of(request):
    headers = request.headers
    return {
        "method": request.method,
        "url": request.url,
        "headers": headers,
        "content": request.body,
    }


def whole(request):
    reply = httpcore.request(**arguments_of(request))
    return HttpReply(reply.status, reply.content[: request.read_limit])


class Streaming:
    """A transport that hands over the reply a few bytes at a time, through `meddle`."""

    def __init__(self, meddle=lambda pieces: pieces):
        self.meddle, self.methods, self.unread, self.closes = meddle, [], [], 0

    def __call__(self, request):
        self.methods.append(request.method)
        return whole(request)

    def open_stream(self, request):
        body = self(request).body
        self.unread = [body[at : at + 10] for at in range(0, len(body), 10)]
        pieces = (self.unread.pop(0) for _ in range(len(self.unread)))
        kind = request.headers["Content-Type"]
        return HttpStream(status=200, content_type=kind, body=self.meddle(pieces), close=self.close)

    def close(self):
        self.closes += 1


def test_a_recording_relay_sees_nothing_private(peer, blocking):
    def relay(request):
        reply = whole(request)
        seen.extend([request.url.encode(), request.body or b"", reply.body])
        return reply

    seen, client = [], blocking(transport=relay)
    assert client.send_sealed_task("read", CANARY).text() == CANARY
    with pytest.raises(Denied):
        client.send_sealed_task(f"capability-{CANARY}")
    for secret in CANARY, peer.chain[0]["issuer"], peer.chain[-1]["signature"]:
        assert secret.encode() not in b"".join(seen)


def test_a_transport_that_cannot_stream_serves_the_plain_call(client, url):
    word = b"x" * 3_000_000
    assert client(url, transport=whole).send_sealed_task("read", word).items == [word]


def test_but_no_stream(blocking):
    requests = []
    with refused(NotSent, "invalid_input", match="open_stream"):
        blocking(transport=requests.append).stream_sealed_task("read")
    assert requests == []


def test_a_transport_is_read_only_as_items_are_wanted(blocking):
    transport = Streaming()
    with blocking(transport=transport).stream_sealed_task("read", "a b") as stream:
        unread = [len(transport.unread) for _ in stream]
    assert unread[0] > unread[1] > 0
    assert transport.closes == 1


def test_an_async_transport(url, identity, trust):
    class Pooled:
        async def __call__(self, request):
            reply = await pool.request(**arguments_of(request))
            return HttpReply(reply.status, reply.content)

        async def open_stream(self, request):
            manager = pool.stream(**arguments_of(request))
            reply = await manager.__aenter__()

            async def close():
                await manager.__aexit__(None, None, None)
                closed.append(True)

            kind = dict(reply.headers)[b"content-type"].decode()
            body = reply.aiter_stream()
            return HttpStream(status=reply.status, content_type=kind, body=body, close=close)

    async def main():
        client = AsyncClient(url, identity, trust=trust, transport=Pooled())
        async with pool, client.stream_sealed_task("read", "a b") as stream:
            return [item async for item in stream]

    pool, closed = httpcore.AsyncConnectionPool(), []
    assert asyncio.run(main()) == [b"a", b"b"]
    assert closed == [True]


@pytest.mark.parametrize("error", [OSError, ConnectFailed])
def test_a_transports_error_is_lost_and_dropped(client, url, error):
    def breaks(pieces):
        yield next(pieces)
        raise error(CANARY)

    transport = Streaming(breaks)
    with refused(LostReply, "connection_lost") as caught:
        client(url, transport=transport).send_sealed_task("read")
    assert CANARY not in everything_visible(caught.value)
    assert transport.closes == 1


@contextmanager
def an_event():
    event = threading.Event()
    try:
        yield event
    finally:
        event.set()


def test_the_idle_timeout_bounds_a_transport_that_hangs(client, url):
    def hangs(pieces):
        finished.wait()
        yield from pieces

    transport = Streaming(hangs)
    with an_event() as finished, refused(LostReply, "timeout"):
        client(url, transport=transport).send_sealed_task("read", idle_timeout=0.2)
    assert transport.closes == 1


def test_a_stream_that_opens_too_late_is_closed(client, url):
    class Late(Streaming):
        def open_stream(self, request):
            finished.wait()
            return super().open_stream(request)

        def close(self):
            closed.set()

    closed = threading.Event()
    with an_event() as finished:
        outcome = outcome_of(client(url, transport=Late()).send_sealed_task, "read", timeout=3)
    assert (outcome.outcome, outcome.reason) == ("lost", "timeout")
    assert closed.wait(120)


@pytest.mark.parametrize(("error", "outcome"), [(ConnectFailed, "not_sent"), (OSError, "lost")])
def test_only_connect_failed_says_that_nothing_left(client, url, error, outcome):
    class Failing(Streaming):
        def open_stream(self, request):
            raise error

    assert outcome_of(client(url, transport=Failing()).send_sealed_task, "read").outcome == outcome
