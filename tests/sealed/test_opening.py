"""Until its proof has opened, a request gets an unsigned 400. From then on the status is 200."""

import pytest
from delivery import (
    ACCEPTED,
    NOT_PERMITTED,
    UNSIGNED_400,
    Upload,
    deliver,
    flipped,
    handshake,
    refusal,
    sealed,
    task,
)
from independent import chunks, keys, xwing
from independent.records import DATA, HEAD, HTTP, KIB, LIMITS, PROOF, VERDICT, prefix, record


@pytest.mark.parametrize(("capability", "end"), [("read", ACCEPTED), ("write", NOT_PERMITTED)])
def test_any_verdict_comes_under_headers_that_keep_proxies_out_of_the_way(agent, capability, end):
    answer = deliver(agent, task(agent, capability=capability))
    assert answer.end == end
    assert answer.headers["Content-Type"] == chunks.CONTENT_TYPE
    assert answer.headers["Cache-Control"] == "no-store, no-transform"
    assert answer.headers["X-Accel-Buffering"] == "no"
    assert answer.headers["Incremental"] == "?1"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_a_body_needs_no_content_length(agent):
    request = task(agent, payload=b"hello")
    with Upload(agent, request) as upload:
        for piece in chunks.split(request.to_bytes(), 19):
            upload.send(piece)
        upload.end()
        assert upload.answer().items == [b"hello"]


@pytest.mark.parametrize(("chunk_size", "width"), [(1, None), (7, 2), (100, 4), (16_384, 8)])
def test_chunks_and_padding_may_fall_anywhere(agent, chunk_size, width):
    request = task(agent, payload=b"\0hello\0")
    plaintext = b"\0" + b"\0\0".join(request.records()) + b"\0"
    body = b"".join(request.pieces(chunks.split(plaintext, chunk_size), width))
    assert deliver(agent, request, body).items == [b"\0hello\0"]


OPENING = keys.HEADER_BYTES + xwing.ENC_BYTES
UNOPENED = {
    "empty": lambda request, body: b"",
    "json": lambda request, body: b'{"profile": "ca2a-response-mac-v1"}',
    "cut in enc": lambda request, body: body[:20],
    "cut in the first chunk": lambda request, body: body[: OPENING + 60],
    "ML-KEM's part flipped": lambda request, body: flipped(body, 7),
    "X25519's part flipped": lambda request, body: flipped(body, OPENING - 32),
    "X25519's unused bit set": lambda request, body: (
        body[: OPENING - 1] + bytes([body[OPENING - 1] | 0x80]) + body[OPENING:]
    ),
    "first chunk flipped": lambda request, body: flipped(body, OPENING + 60),
    "final chunk alone": lambda request, body: sealed(request),
    "empty chunk": lambda request, body: b"".join(request.pieces([b"", *request.records()])),
    "chunk too long": lambda request, body: b"".join(
        request.pieces([b"".join(request.records()).ljust(chunks.MAX_PLAINTEXT + 1, b"\0")])
    ),
}


@pytest.mark.parametrize("fault", UNOPENED)
def test_a_request_that_does_not_open_is_not_recorded(agent, fault):
    request = task(agent)
    assert refusal(agent, request, UNOPENED[fault](request, request.to_bytes())) == UNSIGNED_400
    assert deliver(agent, request).end == ACCEPTED


@pytest.mark.parametrize("at", range(7))
def test_another_key_id_or_suite_is_refused_though_all_else_agrees_with_it(agent, at):
    request = task(agent)
    request.header = flipped(request.header, at)
    request.head["session"] = request.session.hex()
    assert refusal(agent, request) == UNSIGNED_400


def test_an_enc_of_low_order_is_refused_though_all_else_agrees_with_it(agent):
    request = task(agent)
    lattice_secret, ciphertext = xwing.ml_kem_from_seed(request.prekey[:-32], bytes(32))
    request.enc = ciphertext + bytes(32)
    request.shared_secret = xwing.combined(lattice_secret, bytes(32), request.enc, request.prekey)
    request.head["session"] = request.session.hex()
    assert refusal(agent, request) == UNSIGNED_400


def test_a_request_for_another_callee_is_refused(agent, start):
    request = task(agent, terms=handshake(start(sealed="require")))
    assert refusal(agent, request) == UNSIGNED_400


MISORDERED = {
    "no proof": lambda head, proof: [head],
    "no head": lambda head, proof: [proof],
    "proof first": lambda head, proof: [proof, head],
    "two heads": lambda head, proof: [head, head, proof],
    "data before proof": lambda head, proof: [head, record(DATA, b""), proof],
    "http before proof": lambda head, proof: [head, record(HTTP, {}), proof],
    "verdict first": lambda head, proof: [record(VERDICT, {}), head, proof],
    "unknown type": lambda head, proof: [head, record(6, b""), proof],
    "short proof": lambda head, proof: [head, record(PROOF, proof[5:-1])],
    "long proof": lambda head, proof: [head, record(PROOF, proof[5:] + b"\0")],
    "final chunk in the proof": lambda head, proof: [head, proof[:-1]],
    "head of 4 GiB": lambda head, proof: [prefix(HEAD, 2**32 - 1)],
}


@pytest.mark.parametrize("fault", MISORDERED)
def test_a_request_starts_with_one_head_and_one_proof(agent, fault):
    request = task(agent)
    body = sealed(request, *MISORDERED[fault](*request.records()))
    assert refusal(agent, request, body) == UNSIGNED_400


@pytest.mark.parametrize(("excess", "end"), [(0, ACCEPTED), (1, UNSIGNED_400)])
def test_a_head_has_at_most_256_kib(agent, excess, end):
    request = task(agent)
    request.head["record_id"] += "x" * (LIMITS[HEAD] - len(request.head_bytes) + excess)
    assert deliver(agent, request).end == end


@pytest.mark.parametrize(("padding", "end"), [(508 * KIB, ACCEPTED), (512 * KIB, UNSIGNED_400)])
def test_the_proof_must_open_within_512_kib(agent, padding, end):
    request = task(agent)
    assert deliver(agent, request, sealed(request, bytes(padding), *request.records())).end == end


def test_the_proof_must_open_within_the_read_timeout_however_many_chunks_come(start):
    agent = start(read_timeout=1)
    request = task(agent)
    opening, *padding, _ = request.pieces([b"\0"] * 100)
    with Upload(agent, request) as upload:
        upload.send(opening)
        while not upload.is_answered(within=0.3):
            upload.send(padding.pop(0))
        assert upload.answer().end == UNSIGNED_400
