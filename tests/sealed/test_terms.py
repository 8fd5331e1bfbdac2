"""The terms of a handshake, and their renewal."""

import os

import pytest
from delivery import ACCEPTED, deliver, get, handshake, renew, task
from independent import keys
from independent.terms import HANDSHAKE_PATH, MEMBER, PATH, RULES, Inquiry

# Clamping changes both ends of this secret.
SECRET = b"\xff" + os.urandom(30) + b"\xbf"
KEY_FILES = {"channel_key": SECRET.hex(), "challenge_secret": "00" * 32}
KEY = Inquiry().key.hex()
BAD_KEYS = {
    "empty": "",
    "short": KEY[:-2],
    "long": KEY + "00",
    "uppercase": KEY.upper(),
    "not hex": "g" * 64,
    "of order 2": "00" * 32,
    "of order 8": "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
}


@pytest.fixture
def attesting(start):
    return start(attester="watched", **KEY_FILES)


def test_the_terms_have_every_member(agent):
    terms = handshake(agent)
    assert terms.keys() == {"callee", *RULES}
    assert (terms["receipts"], terms["signer_offer"]) == (False, None)
    assert 0 < terms["valid_for"] <= 60


@pytest.mark.parametrize(
    "nonce",
    ["n", KEY, f"sealed1.{KEY}", f"Sealed2.{KEY}", *(f"sealed2.{k}" for k in BAD_KEYS.values())],
    ids=["plain", "no prefix", "another prefix", "uppercase prefix", *BAD_KEYS],
)
def test_any_other_nonce_gets_an_offer_without_terms(agent, nonce):
    status, offer, _ = get(agent, HANDSHAKE_PATH + nonce)
    assert (status, offer["attestation"]["nonce"]) == (200, nonce)
    assert offer.keys() == {"channel_public_key", "attestation", "challenge"}


def test_the_offer_beside_the_terms_is_for_the_whole_nonce(agent):
    inquiry = Inquiry()
    _, offer, _ = get(agent, inquiry.handshake_path)
    assert offer["attestation"]["nonce"] == inquiry.nonce
    assert offer[MEMBER].keys() == {"terms", "mac"}


def test_the_signer_follows_from_the_clamped_channel_secret(attesting):
    assert handshake(attesting)["signer"] == keys.signer(SECRET).hex()


def test_the_prekey_does_not_follow_from_the_key_files(attesting, start):
    one, other = handshake(attesting), handshake(start(**KEY_FILES))
    assert (one["callee"], one["signer"]) == (other["callee"], other["signer"])
    assert one["prekey"] != other["prekey"]


def test_a_renewal_gives_a_new_challenge_and_the_old_one_still_serves(agent):
    first = handshake(agent)
    second = renew(agent, first)
    assert second["challenge"] != first["challenge"]
    for terms in (second, first):
        assert deliver(agent, task(agent, terms=terms)).end == ACCEPTED


def test_a_renewal_is_json_that_no_cache_keeps(agent):
    _, vouched, headers = get(agent, Inquiry().renewal_path(handshake(agent)["callee"]))
    assert vouched.keys() == {"terms", "mac"}
    assert vouched["terms"]["signer_offer"] is None
    assert headers["Content-Type"].startswith("application/json")
    assert "no-store" in headers["Cache-Control"]


def test_a_renewal_does_not_ask_the_attester(attesting):
    terms = handshake(attesting)
    asked = attesting.events("attested")
    assert asked
    assert deliver(attesting, task(attesting, terms=renew(attesting, terms))).end == ACCEPTED
    assert attesting.events("attested") == asked


def test_a_renewal_for_a_key_that_does_not_serve_is_404(agent):
    assert get(agent, Inquiry().renewal_path(KEY))[0] == 404


@pytest.mark.parametrize("fault", [*BAD_KEYS, "absent"])
def test_a_renewal_with_a_bad_key_is_400(agent, fault):
    key = f"&key={BAD_KEYS[fault]}" if fault in BAD_KEYS else ""
    assert get(agent, f"{PATH}?callee={handshake(agent)['callee']}{key}")[0] == 400


def test_a_renewal_without_the_store_is_503(agent):
    terms = handshake(agent)
    agent.take_store_down()
    try:
        assert get(agent, Inquiry().renewal_path(terms["callee"]))[0] == 503
    finally:
        agent.bring_store_up()
    assert deliver(agent, task(agent, terms=renew(agent, terms))).end == ACCEPTED
