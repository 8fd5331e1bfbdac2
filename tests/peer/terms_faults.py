"""What the fault server can do to terms. Each serves a handshake and a renewal alike."""

import json
import os
import time

import faults
from faults import edited, encoded
from independent.callee import Callee
from independent.terms import MEMBER, Inquiry
from wire import CANARY

# These are for a renewal alone.
hang_up, endless_json = faults.hang_up, faults.endless


def new_callee(run, secret=None):
    """No two terms share a challenge or a prekey, so a request shows which ones it used."""
    changes = {"key_id": len(run.vouched) % 256, "note": CANARY, **run.call.spec.get("terms", {})}
    return Callee(secret or run.upstream.channel_secret.private_bytes_raw(), **changes)


def send(run, http, vouched, status=200, member=MEMBER):
    is_handshake = run.kind_of(http) == "handshake"
    reply = json.loads(run.forward(http)[1]) | {member: vouched} if is_handshake else vouched
    http.send(status, encoded(reply))


def give_terms(run, http, after_ms=0, **changes):
    if run.kind_of(http) == "renewal" and f"callee={run.upstream.channel_key}" not in http.path:
        faults.unsigned(run, http, 404)
        return
    run.callee = new_callee(run)
    run.callee.terms |= changes
    vouched = run.callee.vouch(run.caller_key(http))
    run.vouched.append((run.kind_of(http), vouched))
    time.sleep(after_ms / 1000)
    send(run, http, vouched)


def edit_terms(run, http, before_mac=None, after_mac=None, status=200):
    callee = new_callee(run)
    vouched = callee.vouch(run.caller_key(http), edited(callee.terms, before_mac or {}))
    send(run, http, edited(vouched, after_mac or {}), status)


def swap_prekey(run, http):
    edit_terms(run, http, after_mac={"terms.prekey": Callee().terms["prekey"]})


def replay_terms(run, http, source):
    """Answer with the last good terms that a `handshake` or a `renewal` gave."""
    send(run, http, dict(run.vouched)[source])


def another_callers_terms(run, http):
    send(run, http, new_callee(run).vouch(Inquiry().key))


def another_agents_terms(run, http):
    """Another agent answers this very request, and claims the real one's signer."""
    stranger = new_callee(run, os.urandom(32))
    stated = stranger.terms | {"signer": new_callee(run).terms["signer"]}
    send(run, http, stranger.vouch(run.caller_key(http), stated))


def version_1(run, http):
    send(run, http, {"max_payload_bytes": 1 << 26}, member="ca2a_response_sealed_v1")


def cut_terms(run, http):
    vouched = new_callee(run).vouch(run.caller_key(http))
    http.send_and_close(http.message(200, encoded(vouched))[:-1])
