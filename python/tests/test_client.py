"""The clients' arguments, and the application's own verifier, attester, signer and transport."""

import asyncio
import contextvars
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from support import CANARY, everything_visible, outcome_of, reference_agent, refused

from ca2a_response import (
    AsyncClient,
    Chain,
    Client,
    ConnectFailed,
    Evidence,
    Handshake,
    HttpReply,
    HttpRequest,
    Identity,
    InvalidInput,
    LostReply,
    NotSent,
    PendingResponse,
    SigningKey,
    Trust,
)


def plain_transport(request):
    url = urlsplit(request.url)
    with closing(http.client.HTTPConnection(url.netloc, timeout=request.timeout)) as connection:
        target = request.url.split(url.netloc, 1)[1]
        connection.request(request.method, target, request.body, request.headers)
        reply = connection.getresponse()
        return HttpReply(reply.status, reply.read())


def on_post(action):
    return lambda request: (plain_transport if request.method == "GET" else action)(request)


def raising(error):
    def function(_):
        raise error

    return function


@pytest.fixture
def hang():
    """A function that blocks until the test has ended."""
    finished = threading.Event()
    yield lambda _: finished.wait()
    finished.set()


@pytest.fixture
def snp_agent(peer, hardware):
    with reference_agent(peer.root_key, provider=hardware["sev-snp"]()) as (url, _):
        yield url


@pytest.mark.parametrize(
    ("options", "reason", "cause"),
    [
        ({"url": None}, "invalid_input", "URL must be a str"),
        ({"url": "127.0.0.1"}, "invalid_url", "http://"),
        ({"url": "http://[no address]"}, "invalid_url", "space"),
        ({"url": "http://[nonsense]"}, "invalid_url", "host"),
        ({"identity": "me"}, "invalid_input", "an Identity"),
        ({"trust": None}, "invalid_input", "a Trust"),
        ({"trust": Trust.unattested}, "invalid_input", "a Trust"),
        ({"headers": [("A", "b")]}, "invalid_input", "a mapping"),
        ({"headers": {"A": 1}}, "invalid_input", "must be a str"),
        ({"headers": {"A": "b\r\nC: d"}}, "invalid_input", "printable"),
        ({"peer_max_age": 0}, "invalid_input", "maximum age"),
        ({"ssl_context": False}, "invalid_input", "SSLContext"),
        ({"proxy": "ftp://127.0.0.1"}, "invalid_url", "proxy"),
        ({"transport": 1}, "invalid_input", "a function"),
        ({"transport": print, "proxy": "http://127.0.0.1"}, "invalid_input", "no effect"),
    ],
)
def test_a_bad_setting(client, options, reason, cause):
    with refused(InvalidInput, reason, cause):
        client(**options)


@pytest.mark.parametrize(
    ("options", "reason", "cause"),
    [
        ({"capability": ""}, "invalid_input", "empty"),
        ({"capability": b"read"}, "invalid_input", "must be a str, not bytes"),
        ({"record_id": "\ud800"}, "invalid_input", "record ID has a lone surrogate"),
        ({"payload": "\ud800"}, "invalid_input", "lone surrogate"),
        ({"payload": 5}, "invalid_input", "must be bytes, not int"),
        ({"payload": bytearray(2**21)}, "too_large", "785,000"),
        ({"message_fields": {"parts": [0.5]}}, "invalid_json", r"\$\.parts\[0\]"),
        ({"message_fields": []}, "invalid_input", "object"),
        ({"attester": Evidence.software_only()}, "invalid_input", "a function"),
        ({"on_cancel": []}, "invalid_input", "a function"),
        ({"timeout": None}, "invalid_input", "timeout"),
    ],
)
def test_a_bad_task_never_reaches_the_transport(client, options, reason, cause):
    requests = []
    with refused(NotSent, reason, cause):
        client(transport=requests.append).send_task(**{"capability": "read"} | options)
    assert requests == []


def test_a_bad_trust_policy():
    with refused(InvalidInput, "invalid_policy"):
        Trust.pinned_key()
    with refused(InvalidInput, "invalid_key", "not list"):
        Trust.pinned_key(["0a" * 32])
    with refused(InvalidInput, "invalid_policy", "needs a function"):
        Trust.from_policy('{"version": 1, "trust": "verifier"}')
    with refused(InvalidInput, "invalid_policy", "never ask"):
        Trust.from_policy('{"version": 1, "trust": "unattested"}', verifier=print)


def test_every_argument_reaches_the_wire(client, peer):
    def record(request):
        posts.append(request)
        return plain_transport(request)

    posts = []
    reply = client(transport=on_post(record), headers={"Authorization": CANARY}).send_task(
        "read",
        memoryview(b"secret"),
        record_id="r-1",
        parent_record_hash="ab" * 32,
        message_fields={"parts": ("hello",)},
        attester=lambda _: Evidence.software_only(),
    )
    [post], record = posts, reply.body["record"]
    assert (record["record_id"], record["parent_record_hash"]) == ("r-1", "ab" * 32)
    assert record["caller_attestation"] == "software-only"
    assert (reply.assurance, reply.peer_key) == ("pinned", peer.channel_key)
    assert b'"parts":["hello"]' in post.body
    assert b"sealed_payload" in post.body
    assert post.headers["Authorization"] == CANARY
    assert CANARY not in repr(post)


def test_no_error_holds_a_header(client):
    client = client(transport=raising(OSError()), headers={"Authorization": CANARY})
    assert CANARY not in everything_visible(outcome_of(client.send_task, "read"))


@pytest.mark.parametrize(
    ("action", "outcome", "reason"),
    [
        (raising(OSError(CANARY)), "lost", "connection_lost"),
        (raising(NotSent(CANARY, "timeout")), "lost", "connection_lost"),
        (raising(TimeoutError(CANARY)), "lost", "timeout"),
        (raising(ConnectFailed(CANARY)), "not_sent", "connection_failed"),
        (lambda _: (200, CANARY), "lost", "connection_lost"),
        (lambda _: HttpReply(200, CANARY.encode()), "unauthenticated", "invalid_json"),
    ],
)
def test_a_failing_transport(client, action, outcome, reason):
    error = outcome_of(client(transport=on_post(action)).send_task, "read")
    assert (error.outcome, error.reason) == (outcome, reason)
    assert error.__cause__ is None
    assert error.__context__ is None
    assert CANARY not in everything_visible(error)


def test_the_deadline_bounds_a_transport(client, hang):
    client = client(transport=on_post(hang))
    client.connect()
    with refused(LostReply, "timeout"):
        client.send_task("read", timeout=1)


@pytest.fixture(params=["appraisal_failed", "attester_failed", "signer_failed", "identity_failed"])
def with_function(request, client, peer, key):
    """Calls with `function` as the verifier, the attester, the signer or the identity."""

    def call(function, timeout=30):
        match request.param:
            case "appraisal_failed":
                url = request.getfixturevalue("snp_agent")
                return client(url, trust=Trust.verifier(function)).connect(timeout)
            case "identity_failed":
                return client(identity=partial(function, None)).send_task("read", timeout=timeout)
            case "attester_failed":
                return client().send_task("read", attester=function, timeout=timeout)
        identity = Identity(peer.chain, SimpleNamespace(public_key=key.public_key, sign=function))
        return client(identity=identity).send_task("read", timeout=timeout)

    return call, request.param


def test_an_identity_function_is_asked_at_each_call(client, peer):
    root, renewed = SigningKey.from_bytes(bytes.fromhex(peer.root_seed)), []

    def renew():
        key = SigningKey.generate()
        # Every second key is held elsewhere, so that each call must use its own signer.
        remote = SimpleNamespace(public_key=key.public_key, sign=key.sign)
        chain = Chain.issue(root, key.public_key, ["read"])
        renewed.append(key.public_key)
        return Identity(chain, remote if len(renewed) % 2 else key)

    caller = client(identity=renew)
    caller.connect()
    assert renewed == []
    subjects = [caller.send_task("read").body["record"]["subject"] for _ in range(3)]
    assert subjects == renewed


def test_an_identity_function_may_be_async_for_an_async_client(peer, identity, trust):
    async def renew():
        return identity

    call = AsyncClient(peer.reference_url, renew, trust=trust).send_task("read")
    assert asyncio.run(call).outcome == "accepted"
    with refused(NotSent, "identity_failed") as caught:
        Client(peer.reference_url, renew, trust=trust).send_task("read")
    assert "only AsyncClient" in str(caught.value.__cause__)


def test_one_calls_timeout_does_not_cancel_another_that_shares_its_renewal(peer, trust):
    async def main():
        renewal = asyncio.get_running_loop().create_future()

        async def renew():
            return await renewal

        caller = AsyncClient(peer.reference_url, renew, trust=trust)
        calls = caller.send_task("read"), caller.send_task("read", timeout=0.2)
        return await asyncio.gather(*calls, return_exceptions=True)

    assert [error.reason for error in asyncio.run(main())] == ["identity_failed", "timeout"]


@pytest.mark.parametrize("error", [ValueError("mine"), TimeoutError("mine")])
def test_a_functions_own_error_is_the_cause(with_function, error):
    call, reason = with_function
    with refused(NotSent, reason) as caught:
        call(raising(error))
    assert (type(caught.value.__cause__), str(caught.value.__cause__)) == (type(error), "mine")


@pytest.mark.parametrize("answer", [None, True, "", bytes(64), Evidence("tdx", 1)])
def test_a_wrong_answer_refuses(with_function, answer):
    call, reason = with_function
    with refused(NotSent, reason):
        call(lambda _: answer)


def test_the_deadline_bounds_a_function(with_function, hang):
    with refused(NotSent, "timeout"):
        with_function[0](hang, timeout=0.5)


def test_a_verifier_sees_the_offer_and_the_callers_context(client, snp_agent):
    def verify(offer):
        assert (offer.binding.role, offer.evidence.platform) == ("callee", "sev-snp")
        assert offer.evidence.raw_evidence[0x50:0x70] == offer.binding.digest("sev-snp")
        return measurement.get()

    measurement = contextvars.ContextVar("measurement")
    measurement.set("mine")
    reply = client(snp_agent, trust=Trust.verifier(verify)).send_task("read")
    assert (reply.assurance, reply.measurement) == ("hardware", "mine")


def test_the_reference_appraises_an_attesters_evidence(client, peer, hardware):
    def attest(binding):
        report = provider.evidence(binding.digest("tdx") + bytes(32))
        return Evidence("tdx", f"sha384:{provider.measurement}", report)

    provider = hardware["tdx"]()
    options = {"require_caller_attestation": "hardware", "caller_verifier": provider.verify}
    with reference_agent(peer.root_key, **options) as (url, _):
        reply = client(url, trust=Trust.unattested()).send_task("read", attester=attest)
    assert reply.body["caller_attestation"] == "hardware"


def asynchronous(function):
    async def wrapper(argument):
        return await asyncio.to_thread(function, argument)

    return wrapper


def test_async_functions_serve_the_async_client_alone(peer, key, snp_agent):
    signer = SimpleNamespace(public_key=key.public_key, sign=asynchronous(key.sign))
    identity, trust = Identity(peer.chain, signer), Trust.verifier(asynchronous(lambda _: "mine"))
    client = AsyncClient(snp_agent, identity, trust=trust, transport=asynchronous(plain_transport))
    attest = asynchronous(lambda _: Evidence.software_only())
    # A lambda that returns a coroutine is async, though `inspect` cannot tell.
    reply = asyncio.run(client.send_task("read", attester=lambda binding: attest(binding)))
    assert reply.measurement == "mine"

    with refused(NotSent, "appraisal_failed") as caught:
        Client(snp_agent, identity, trust=trust).connect()
    assert "AsyncClient" in str(caught.value.__cause__)


def test_an_outer_asyncio_timeout_cancels_the_call(peer, identity, trust):
    async def main():
        async def attest(_):
            timeout.reschedule(0)
            await asyncio.Event().wait()

        client = AsyncClient(peer.reference_url, identity, trust=trust)
        async with asyncio.timeout(None) as timeout:
            await client.send_task("read", attester=attest, on_cancel=outcomes.append)

    outcomes = []
    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert [(o.outcome, o.reason) for o in outcomes] == [("not_sent", "cancelled")]


def test_a_failing_on_cancel_does_not_swallow_the_cancellation(peer, identity, trust):
    transport = on_post(raising(KeyboardInterrupt()))
    client = Client(peer.reference_url, identity, trust=trust, transport=transport)
    with pytest.raises(KeyboardInterrupt, match="outcome: lost") as caught:
        client.send_task("read", on_cancel=raising(ValueError()))
    assert isinstance(caught.value.__context__, ValueError)


def test_threads_and_tasks_share_a_client(peer, identity, trust):
    async def gather():
        client = AsyncClient(peer.reference_url, identity, trust=trust)
        await client.connect()
        return await asyncio.gather(*(client.send_task("read", record_id=n) for n in names))

    names = list("abcd")
    client = Client(peer.reference_url, identity, trust=trust)
    client.connect()
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda name: client.send_task("read", record_id=name), names))
    replies += asyncio.run(gather())
    assert [reply.body["record"]["record_id"] for reply in replies] == names * 2


def test_a_whole_call_without_a_client(snp_agent, identity):
    def send(method, path, body=None):
        reply = plain_transport(HttpRequest(method, snp_agent + path, {}, body, 30))
        return reply.status, reply.body

    handshake = Handshake(Trust.verifier(lambda _: "mine"))
    offer = send("GET", handshake.path)
    peer = handshake.finish(*offer)
    with refused(NotSent, "already_used"):
        handshake.finish(*offer)
    message = identity.build_message(peer, "read", b"", attester=lambda _: Evidence.software_only())
    pending = PendingResponse(peer, message)
    reply = pending.verify(*send("POST", "/ca2a/task/authenticated", pending.request_bytes))
    assert (reply.measurement, reply.body["caller_attestation"]) == ("mine", "software-only")
