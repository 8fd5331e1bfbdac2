"""Python's objects to JSON and back."""

import collections
import enum
import itertools
import json
import random
import sys
import threading
import tracemalloc
from collections.abc import Mapping
from decimal import Decimal
from http import HTTPStatus
from types import MappingProxyType

import pytest
from ca2a_runtime.canonical import canonicalize as reference_canonicalize
from support import refused

from ca2a_response import (
    MAX_MESSAGE_BYTES,
    ChannelKey,
    InvalidJson,
    InvalidReply,
    NotSent,
    Peer,
    PendingResponse,
    canonicalize,
)

KEY = ChannelKey.generate()
PEER = Peer.unattested(KEY.public_key)


class Colour(str, enum.Enum):  # noqa: UP042  Its str() is not its value.
    RED = "red"


class Computed(Mapping):
    def __init__(self, items):
        self.items = items

    __getitem__ = __iter__ = __len__ = None


def received(message):
    return KEY.receive(PendingResponse(PEER, message).request_bytes).unverified_message


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([True, False, None, 1, 0], "[true,false,null,1,0]"),
        ((1, (2,), []), "[1,[2],[]]"),
        ([HTTPStatus.OK, Colour.RED], '[200,"red"]'),
        ({Colour.RED: 1}, '{"red":1}'),
        (MappingProxyType({"b": 1, "a": collections.OrderedDict(c=2)}), '{"a":{"c":2},"b":1}'),
        (collections.ChainMap({"a": 1}, {"a": 2}), '{"a":1}'),
        ([2**53 - 1, 1 - 2**53], "[9007199254740991,-9007199254740991]"),
        ({"\uff20": 1, "😀": '\0\n"\x7f'}, '{"😀":"\\u0000\\n\\"\x7f","\uff20":1}'),
        (' {"b": 1, "a": "é"} ', '{"a":"é","b":1}'),
        (bytearray(b"[ 1 ]"), "[1]"),
        (memoryview(b"[[ 1 ]]")[1:-1], "[1]"),
    ],
)
def test_accepted_values(value, text):
    assert canonicalize(value) == text.encode()


REFUSED = [
    (1.0, "not_an_integer", "a float"),
    (float("nan"), "not_an_integer", "a float"),
    (2**53, "unsafe_integer", "an integer beyond"),
    (-(10**5000), "unsafe_integer", "an integer beyond"),
    ("a\ud800", "lone_surrogate", "a lone surrogate"),
    ("\ud83d\ude00", "lone_surrogate", "a lone surrogate"),
    ({"ok": 1, "\udc00": 1}, "lone_surrogate", "a lone surrogate"),
    ({1: 1}, "syntax", "a key of type int"),
    ({"ok": 1, None: 1}, "syntax", "a key of type NoneType"),
    (b"bytes", "syntax", "a value of type bytes"),
    ({1}, "syntax", "a value of type set"),
    (Decimal(1), "syntax", "a value of type Decimal"),
    (Computed(lambda: [("a", 1), ("a", 2)]), "duplicate_key", "a duplicate key"),
]


@pytest.mark.parametrize(("value", "reason", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_a_refusal_names_the_cause_and_the_path(value, reason, cause):
    message = {"accepted": True, "parts": [0, {"the score": value}]}
    path = '$.parts[1]["the score"]'
    responder = KEY.receive(PendingResponse(PEER, {}).request_bytes)

    with refused(InvalidJson, reason, cause) as bare:
        canonicalize(message)
    with refused(NotSent, "invalid_json", cause) as request:
        PendingResponse(PEER, message)
    with refused(InvalidReply, "invalid_json", cause) as reply:
        responder.accept(message)

    assert bare.value.path.startswith(path)
    assert path in str(request.value)
    assert path in str(reply.value)
    assert responder.accept({"accepted": True}).status == 200


def test_a_lone_surrogate_in_json_text_is_refused():
    with refused(InvalidJson, "invalid_utf8"):
        canonicalize('"\ud800"')


def test_depth_is_limited_as_it_is_for_text():
    def nested(depth):
        return [nested(depth - 1)] if depth else 0

    assert canonicalize(nested(64)) == b"[" * 64 + b"0" + b"]" * 64
    with refused(InvalidJson, "too_deep"):
        canonicalize(nested(65))


def test_a_cycle_is_refused_with_its_path():
    message = {}
    message["again"] = [message]
    with refused(NotSent, "invalid_json", r"nesting.*\$\.again\[0\]\.again"):
        PendingResponse(PEER, message)


def test_size_is_limited_to_the_byte():
    assert len(canonicalize(["é" * (MAX_MESSAGE_BYTES // 2 - 2)])) == MAX_MESSAGE_BYTES
    with refused(InvalidJson, "too_large"):
        canonicalize(["é" * (MAX_MESSAGE_BYTES // 2 - 2) + "a"])


def doubled(times):
    value = []
    for _ in range(times):
        value = [value, value]
    return value


HUGE = {
    "string": lambda: {"a": "é" * 50 * 2**20},
    "text": lambda: "é" * 50 * 2**20,
    "bytes": lambda: bytes(100 * 2**20),
    "bytearray": lambda: bytearray(100 * 2**20),
    "shared lists": lambda: {"a": doubled(60)},
    "long keys": lambda: {chr(n) * 2**19: 1 for n in range(200, 300)},
    "endless mapping": lambda: Computed(lambda: ((str(n), n) for n in itertools.count())),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_message_is_refused_before_it_is_built(name):
    message = HUGE[name]()
    tracemalloc.start()
    try:
        with refused(NotSent, "too_large"):
            PendingResponse(PEER, message)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * MAX_MESSAGE_BYTES


def test_a_mapping_may_change_the_dict_that_holds_it():
    def items():
        message.clear()
        return []

    message = {"a": Computed(items), "b": 1}
    assert canonicalize(message) == b'{"a":{},"b":1}'


def test_a_mappings_own_error_passes_through():
    with pytest.raises(ZeroDivisionError):
        canonicalize(Computed(lambda: 1 / 0))


def random_value(rng, depth):
    def text():
        return "".join(rng.choices('ab"\\\n\0é\uff20😀', k=rng.randrange(4)))

    makers = [text, lambda: rng.choice([None, True, False, 0, -1, 2**53 - 1, 1 - 2**53])]
    if depth:
        makers.append(lambda: [random_value(rng, depth - 1) for _ in range(rng.randrange(5))])
        makers.append(lambda: {text(): random_value(rng, depth - 1) for _ in range(8)})
    return rng.choice(makers)()


def test_random_objects_match_the_reference_and_come_back_the_same():
    rng = random.Random(1)
    for _ in range(300):
        message = {"value": random_value(rng, 4)}
        assert canonicalize(message) == reference_canonicalize(message)
        # Compared as text, because Python's == takes True for 1.
        assert json.dumps(received(message), sort_keys=True) == json.dumps(message, sort_keys=True)


def test_other_threads_run_during_a_large_input():
    large = json.dumps({str(n): n for n in range(50_000)}).encode()
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # With so long an interval, the other thread runs only if the bridge releases the GIL.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(PendingResponse(PEER, large) and ran for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        thread.join()
