"""What the fault server can do to a sealed call. sealed_scenarios.json names these functions.

Each takes the run and the HTTP exchange, then the arguments that the scenario gives.
"""

import time

import faults
from independent import chunks, keys, xwing
from independent.callee import denial
from independent.records import DATA, MIB, VERDICT, canonical, prefix, record
from sealed_reply import Outgoing, receive
from wire import CANARY

# Far more than every buffer between the two ends.
ENDLESS_BYTES = 64 * MIB
WHOLE = ("nonce", "one", "two", "verdict", "final")

# These do the same to either profile.
relay, stall, drip_headers = faults.relay, faults.stall, faults.drip_headers
unsigned, redirect, not_http = faults.unsigned, faults.redirect, faults.not_http


# Replies under the right key


def answer(run, http, sizes=(32, 32), verdict=None, chunk_size=chunks.MAX_PLAINTEXT, width=None):
    """Items of these sizes and a verdict, back to back, in a body with a Content-Length."""
    reply = Outgoing(run, http)
    plaintext = b"".join(map(reply.item, sizes)) + reply.verdict(**verdict or {})
    plaintexts = chunks.split(chunks.padded(plaintext), chunk_size)
    body = reply.nonce + b"".join(chunks.seal_all(reply.cipher, plaintexts, width))
    run.call.pieces = {"whole": body}
    http.send(200, body, {"Content-Type": chunks.CONTENT_TYPE})


def many_items(run, http, count):
    answer(run, http, sizes=[24] * count)


def deny(run, http, stage, sizes=(), status=403):
    answer(run, http, sizes, {"status": status, "body": denial(stage, "NO")})


def verdict_of_size(run, http, size):
    bare = receive(run, http).statement(body={"accepted": True, "filler": ""})
    filler = "x" * (size - len(canonical(bare)))
    answer(run, http, verdict={"body": {"accepted": True, "filler": filler}})


def edit_verdict(run, http, old, new):
    reply = Outgoing(run, http)
    text = canonical(reply.received.statement(body={"accepted": True, "note": CANARY}))
    reply.start()
    verdict = record(VERDICT, text.replace(old.encode(), new.encode()))
    reply.write(reply.nonce, reply.sealed(verdict), reply.final())
    reply.finish()


def previous_verdict(run, http):
    """The peer's own reply, with the digest of the call before."""
    body = {"accepted": True, "note": CANARY}
    answer(run, http, (), {"request_sha256": run.previous.request_sha256, "body": body})


def announce(run, http, kind, length):
    """An item, then the start of a record whose content never comes."""
    reply = Outgoing(run, http)
    reply.start()
    reply.write(reply.nonce, reply.sealed(reply.item()), reply.sealed(prefix(kind, length)))
    reply.stall()


def no_verdict(run, http):
    reply = Outgoing(run, http)
    reply.start()
    reply.write(reply.nonce, reply.sealed(reply.item()), reply.final())
    reply.finish()


# What someone on the path can do


def altered(run, name):
    """A piece of the reply, as in "two", or what becomes of it, as in "two flipped"."""
    piece, _, change = name.partition(" ")
    data = run.call.pieces[piece]
    match change:
        case "":
            return data
        case "flipped":
            return data[:-1] + bytes([data[-1] ^ 1])
        case "started":
            return data[:1]
        case "unfinished":
            return data[:-1]
        case "moved":
            return run.previous.pieces[piece]
    raise LookupError(name)


def deliver(run, http, pieces=WHOLE, then="finish", status=200, headers=None):
    """Send these pieces of a good reply, then end the body as a method of `Outgoing` does."""
    reply, call = Outgoing(run, http), run.call
    call.pieces = {
        "nonce": reply.nonce,
        "one": reply.sealed(reply.item()),
        "two": reply.sealed(reply.item()),
        "verdict": reply.sealed(reply.verdict()),
        "final": reply.final(),
        "canary": CANARY.encode(),
        "short-length": chunks.varint(chunks.TAG_BYTES),
        "long-length": chunks.varint(chunks.MAX_PLAINTEXT + chunks.TAG_BYTES + 1),
        "longest-length": chunks.varint(2**62 - 1),
    }
    reply.start(status, headers)
    reply.write(*(altered(run, name) for name in pieces))
    if then == "finish":
        reply.finish()
    # A platform may discard what it has not yet handed over when a connection breaks.
    elif call.await_items(sum(name in ("one", "two") for name in pieces)):
        if "final" in pieces:
            call.reported.wait(0.5)
        getattr(reply, then)()


def replay(run, http):
    """Answer with the very reply that the previous call accepted."""
    receive(run, http)
    run.call.pieces = run.previous.pieces
    http.send(200, run.call.pieces["whole"], {"Content-Type": chunks.CONTENT_TYPE})


def another_responder(run, http):
    """A reply with the right digest, from one who knows `enc` but not the prekey's secret."""
    reply = Outgoing(run, http)
    enc, header = reply.received.enc, http.body[: keys.HEADER_BYTES]
    context = keys.receiver_context(xwing.PrivateKey().decapsulate(enc), header)
    reply.cipher = keys.ReplyCipher(context, enc, reply.nonce)
    reply.start()
    reply.write(reply.nonce, reply.sealed(record(DATA, CANARY.encode())))
    reply.conclude()


def restart_then_refuse(run, http):
    receive(run, http)
    run.restart()
    unsigned(run, http, 400)


def reset(run, http):
    Outgoing(run, http).reset()


# Pace


def byte_by_byte(run, http):
    reply = Outgoing(run, http)
    reply.start()
    for byte in reply.nonce + reply.sealed(reply.item() + reply.verdict()) + reply.final():
        reply.write(bytes([byte]))
    reply.finish()


def in_step(run, http, count):
    """Send each item only once the application has the one before."""
    reply = Outgoing(run, http)
    reply.start()
    reply.write(reply.nonce)
    for sent in range(1, count + 1):
        reply.write(reply.sealed(reply.item()))
        run.call.await_items(sent)
    reply.conclude()


def past_idle_timeout(call):
    return time.monotonic() + 1.5 * call.idle_timeout_ms / 1000


def sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))


def slow_headers(run, http):
    sleep_until(past_idle_timeout(run.call))
    answer(run, http)


def pad_then_answer(run, http):
    reply, until = Outgoing(run, http), past_idle_timeout(run.call)
    reply.start()
    reply.write(reply.nonce)
    while time.monotonic() < until:
        reply.write(reply.sealed(b"\0"))
        time.sleep(0.05)
    reply.write(reply.sealed(reply.item()))
    reply.conclude()


def pad_forever(run, http):
    reply = Outgoing(run, http)
    reply.start()
    reply.write(reply.nonce)
    reply.stall(lambda: reply.sealed(b"\0"))


def drip_chunk(run, http):
    """Bytes keep coming, and would take minutes to make a chunk."""
    reply = Outgoing(run, http)
    reply.start()
    reply.write(reply.nonce, chunks.varint(chunks.MAX_PLAINTEXT))
    reply.stall(lambda: b"x")


def late(run, http):
    """A good reply whose final chunk comes only once the whole timeout has passed."""
    reply, call = Outgoing(run, http), run.call
    reply.start()
    reply.write(reply.nonce, reply.sealed(reply.verdict()))
    call.stalled.set()
    time.sleep(call.timeout_ms / 1000 + 0.05)
    reply.write(reply.final())
    reply.finish()


def busy_application(run, http, past):
    """The application holds its first item past the `idle` or the `whole` timeout."""
    reply, call = Outgoing(run, http), run.call
    call.may_read_on.clear()
    reply.start()
    reply.write(reply.nonce, reply.sealed(reply.item()))
    if not call.await_items(1):
        return
    if past == "idle":
        sleep_until(past_idle_timeout(call))
    else:
        call.stalled.set()
        time.sleep(call.timeout_ms / 1000 + 0.05)
    call.may_read_on.set()
    # The client must be waiting by the time that the rest comes.
    time.sleep(0.1)
    reply.conclude()


def endless(run, http):
    reply = Outgoing(run, http)
    reply.start()
    reply.write(reply.nonce)
    try:
        for _ in range(ENDLESS_BYTES // chunks.MAX_PLAINTEXT):
            reply.write(reply.sealed(reply.item(chunks.MAX_PLAINTEXT - 5)))
    except ConnectionError:
        run.call.hung_up.set()
        raise
    run.call.complaints.append(f"the client read {ENDLESS_BYTES} bytes that nobody asked for")
    reply.close()


def flood(run, http):
    """The application holds its first item until the client stops reading."""
    run.call.may_read_on.clear()
    http.connection.settimeout(1)
    try:
        endless(run, http)
    except TimeoutError:
        run.call.may_read_on.set()
        run.call.reported.wait(60)
        http.close_connection = True
    finally:
        run.call.may_read_on.set()
