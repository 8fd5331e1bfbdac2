"""Cases for the check `content`, and for what a receipt says of each kind of call."""

from dataclasses import replace

from independent.callee import denial
from independent.receipts import NAMES
from independent.records import MIB, canonical

from .case import refused, valid
from .parties import CALL, OUTPUT, PAYLOAD, SALTS, Call

HTTP = Call(
    request=canonical({"method": "POST", "target": "/pay", "headers": []}),
    response=canonical({"status": 404, "headers": []}),
)


def each_name():
    facts = {"checked": list(NAMES), "outcome": "accepted", "status": 200, "http_status": 404}
    yield valid("content", "all", HTTP.file(*NAMES), facts, contents=HTTP.contents)
    yield valid("content", "none-given", HTTP.file(*NAMES), {"checked": []})
    for name, content in HTTP.contents.items():
        file = HTTP.file(name)
        yield valid("content", name, file, {"checked": [name]}, contents={name: content})
        yield refused("content", f"{name}-wrong", file, contents={name: content + b" "})
    last_is_wrong = HTTP.contents | {"body": b"{}"}
    yield refused("content", "one-of-all-wrong", HTTP.file(*NAMES), contents=last_is_wrong)


def salts():
    given = {"payload": PAYLOAD}
    yield refused("content", "salt-left-out", CALL.file("output"), contents=given)
    wrong = CALL.file(salts={"payload": SALTS["output"].hex()})
    yield refused("content", "salt-wrong", wrong, contents=given)
    yield refused("content", "under-another-name", wrong, contents={"payload": OUTPUT})


def sizes():
    empty, absent = Call(payload=b"", output=b""), Call(payload=None)
    large = Call(payload=b"\0\xff" * MIB, output="caf\xe9\r\n".encode())
    for name, call in {"empty": empty, "large-and-not-ascii": large}.items():
        given = {"payload": call.payload, "output": call.output}
        yield valid("content", name, call.file(*given), {"checked": [*given]}, contents=given)
    for name, call, content in [
        ("empty-for-a-payload", CALL, "payload"),
        ("empty-for-no-payload", absent, "payload"),
        ("empty-for-no-response", CALL, "response"),
    ]:
        yield refused("content", name, call.file(content), contents={content: b""})


def outcomes():
    unpaid = Call(status=402, body=denial("handler", "UNPAID"))
    failed = replace(HTTP, status=500, body=denial("handler"))
    nameless = Call(payload=None, status=599, body={"error": {}})
    for name, call, facts in [
        ("denied", unpaid, {"status": 402, "code": "UNPAID", "http_status": None}),
        ("denied-after-a-response", failed, {"status": 500, "http_status": 404}),
        ("denied-with-no-code", nameless, {"status": 599, "code": None}),
    ]:
        given = {"body": call.contents["body"]}
        yield valid(
            "outcome", name, call.file("body"), facts | {"outcome": "denied"}, contents=given
        )
    names = {"record_id": '\U0001f600"\n\x1b', "parent_record_hash": "ab" * 32}
    yield valid("outcome", "with-the-callers-names", CALL.with_head(**names).file(), names)


def cases():
    for group in (each_name, salts, sizes, outcomes):
        yield from group()
