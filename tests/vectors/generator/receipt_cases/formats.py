"""Cases for the check `format`. Both parties have signed each fault that a signature covers."""

import json

from independent import receipts
from independent.records import MIB, canonical
from independent.terms import to_base64url
from oracle import compact, without

from .case import refused, valid
from .parties import AGENT, CALL, CHAIN, FILE, PAYLOAD, SALTS, Call, to_bytes

TEXT, HEAD, CLAIMS = to_bytes(FILE), canonical(CALL.head), canonical(CALL.claims)


def spellings():
    indented = json.dumps(FILE, indent="\t", sort_keys=True) + "\n"
    for name, file in {
        "compact": TEXT,
        "byte-order-mark": b"\xef\xbb\xbf" + TEXT,
        "tabs-crlf-and-another-order": indented.replace("\n", "\r\n").encode(),
        "escapes": TEXT.replace(b'\\"', rb"\u0022", 4).replace(b"jws", rb"\u006aws"),
    }.items():
        yield valid("format", name, file, {"request_sha256": CALL.digest})


def files():
    deep = b"[" * 50_000 + b"]" * 50_000
    yield from {
        "empty": b"",
        "cut": TEXT[:200],
        "a-bare-jws": FILE["jws"].encode(),
        "in-an-array": [FILE],
        "trailing-data": TEXT + b"{}",
        "invalid-utf8": b'{"head":"\xff"}',
        "duplicate-member": b'{"version":1,' + TEXT[1:],
        "oversized": TEXT + b" " * 16 * MIB,
        "oversized-after-a-byte-order-mark": b"\xef\xbb\xbf" + TEXT + b" " * 2 * MIB + b"x",
        "deeply-nested": deep,
        "deeply-nested-offer": TEXT.replace(b'offer":null', b'offer":{"a":' + deep + b"}"),
        "deeply-nested-head": FILE | {"head": deep.decode()},
        "unknown-member": FILE | {"verified": True},
        **{f"without-{name}": without(FILE, name) for name in FILE},
        "version-2": FILE | {"version": 2},
        "version-as-string": FILE | {"version": "1"},
        "head-as-object": FILE | {"head": CALL.head},
        "proof-short": FILE | {"proof": FILE["proof"][:-2]},
        "proof-uppercase": FILE | {"proof": FILE["proof"].upper()},
        "jws-null": FILE | {"jws": None},
        "offer-as-array": FILE | {"signer_offer": []},
    }.items()


def salts():
    """The first two would pass for other content, if a salt could have any length."""
    salt = SALTS["payload"]
    for name, moved, rest in [
        ("salt-that-takes-content", salt + PAYLOAD[:4], PAYLOAD[4:]),
        ("salt-that-gives-content", salt[:-1], salt[-1:] + PAYLOAD),
    ]:
        file = FILE | {"salts": {"payload": moved.hex()}}
        yield refused("format", name, file, contents={"payload": rest})
    for name, salts in {
        "salt-uppercase": {"payload": salt.hex().upper()},
        "salt-of-an-unknown-name": {"head": salt.hex()},
        "salts-as-array": [],
    }.items():
        yield refused("format", name, FILE | {"salts": salts})
    twice = to_bytes(CALL.file("payload")).replace(
        b'"salts":{', f'"salts":{{"payload":"{salt.hex()}",'.encode()
    )
    yield refused("format", "salt-twice", twice)


def heads():
    asked = CALL.head["receipt"]
    for name, changes in {
        "asks-for-no-receipt": {"receipt": None},
        "without-a-commitment": {"receipt": without(asked, "request")},
        "with-a-third-commitment": {"receipt": asked | {"output": None}},
        "with-a-short-commitment": {"receipt": asked | {"payload": "ab"}},
        "with-an-unknown-member": {"user": "root"},
        "with-an-empty-chain": {"delegation_chain": []},
        "with-a-short-parent": {"parent_request_sha256": "ab"},
    }.items():
        yield f"head-{name}", CALL.with_head(**changes).file()
    yield "head-with-a-malformed-credential", Call([without(CHAIN[0], "depth")]).file()
    for name, head in {
        "without-a-member": canonical(without(CALL.head, "grant")),
        "unsorted": compact(CALL.head),
        "with-a-duplicate": HEAD.replace(b'"session"', b'"requested_capability":"read","session"'),
    }.items():
        yield f"head-{name}", CALL.file(head=head)


def tokens():
    def signed(claims=CLAIMS, header=receipts.HEADER):
        return receipts.sign(AGENT.seed, claims, header)

    good, header = FILE["jws"], json.loads(receipts.HEADER)
    unsigned = to_base64url(compact(header | {"alg": "none"}))
    for name, jws in {
        "alg-none": f"{unsigned}.{to_base64url(CLAIMS)}.",
        "alg-ed25519": signed(header=compact(header | {"alg": "Ed25519"})),
        "typ-jwt": signed(header=compact(header | {"typ": "JWT"})),
        "header-with-kid": signed(header=canonical(header | {"kid": "1"})),
        "header-reordered": signed(header=compact(dict(reversed(header.items())))),
        "four-parts": good + ".",
        "padded": good + "==",
        # The last character of a signature has four bits that no byte uses.
        "trailing-bits": good[:-1] + chr(ord(good[-1]) + 1),
        "trailing-newline": good + "\n",
        "short-signature": good[:-2],
        "claims-unsorted": signed(compact(CALL.claims)),
        "claims-spaced": signed(CLAIMS.replace(b'"status":', b'"status": ')),
        "claims-with-a-duplicate": signed(CLAIMS.replace(b'"status"', b'"status":403,"status"')),
        "claims-without-code": signed(without(CALL.claims, "code")),
        "claims-with-exp": signed(CALL.claims | {"exp": 1}),
        "iat-fractional": signed(CLAIMS.replace(b',"iss"', b'.0,"iss"')),
        "iat-negative": signed(CALL.claims | {"iat": -1}),
        "iss-uppercase": signed(CALL.claims | {"iss": AGENT.signer.upper()}),
        "output-null": signed(CALL.claims | {"output": None}),
        "status-302": signed(CALL.claims | {"status": 302}),
        "status-past-16-bits": signed(CALL.claims | {"status": 2**16 + 200}),
    }.items():
        yield f"jws-{name}", FILE | {"jws": jws}


def cases():
    yield from spellings()
    yield from salts()
    for group in (files, heads, tokens):
        yield from (refused("format", name, file) for name, file in group())
