"""Terms: how a callee vouches for them, and how a caller asks for them and checks them."""

import base64
import hmac
import os
import re

from . import keys, xwing
from .errors import Refused, require
from .records import canonical

MEMBER = "ca2a_response_sealed_v2"
PATH = "/ca2a-response/sealed/v2"
HANDSHAKE_PATH = "/.well-known/ca2a/channel?nonce="
NONCE_PREFIX = "sealed2."
KEY_IN_HEX = re.compile(r"[0-9a-f]{64}")


def to_base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "==")


def mac(shared_secret, caller_key, channel_key, terms):
    key = keys.hkdf(shared_secret, caller_key + channel_key, keys.LABEL + b"terms")
    return hmac.digest(key, canonical(terms), "sha256").hex()


def is_unsigned(value):
    return type(value) is int and value >= 0


def is_prekey(value):
    try:
        prekey = from_base64url(value)
        xwing.encapsulate(prekey)
    except (TypeError, ValueError):
        return False
    return to_base64url(prekey) == value


RULES = {
    "challenge": lambda value: isinstance(value, str) and value,
    "valid_for": is_unsigned,
    "prekey": is_prekey,
    "key_id": lambda value: is_unsigned(value) and value <= 255,
    "max_payload_bytes": is_unsigned,
    "signer": lambda value: isinstance(value, str) and KEY_IN_HEX.fullmatch(value),
    "receipts": lambda value: isinstance(value, bool),
    "signer_offer": lambda value: value is None or isinstance(value, dict),
}


class Inquiry:
    """The caller's side of one handshake or renewal. `key` is F's public key.

    The terms that it gives have the appraised key added to them, as `callee`.
    """

    def __init__(self, secret=None):
        self.secret = secret or os.urandom(32)
        self.key = xwing.x25519_public_key(self.secret)
        self.nonce = NONCE_PREFIX + self.key.hex()
        self.handshake_path = HANDSHAKE_PATH + self.nonce

    def renewal_path(self, callee):
        return f"{PATH}?callee={callee}&key={self.key.hex()}"

    def offered(self, offer):
        require(MEMBER in offer, "profile_not_offered")
        return self.checked(offer["channel_public_key"], offer[MEMBER])

    def renewed(self, earlier, vouched):
        terms = self.checked(earlier["callee"], vouched)
        require(terms["signer"] == earlier["signer"], "invalid_offer")
        return terms | {"signer_offer": earlier["signer_offer"]}

    def checked(self, callee, vouched):
        require(isinstance(vouched, dict), "invalid_offer")
        terms, channel_key = vouched.get("terms"), bytes.fromhex(callee)
        require(isinstance(terms, dict), "invalid_offer")
        try:
            shared_secret = xwing.x25519(self.secret, channel_key)
        except ValueError:
            raise Refused("invalid_offer") from None
        right_mac = mac(shared_secret, self.key, channel_key, terms)
        require(vouched.get("mac") == right_mac, "invalid_offer")
        for name, holds in RULES.items():
            require(name in terms and holds(terms[name]), "invalid_offer")
        return terms | {"callee": callee}


def check_signer(terms, policy, asks_for_receipt):
    require(terms["signer"] in policy.get("signers", [terms["signer"]]), "untrusted_peer")
    require(terms["receipts"] or not asks_for_receipt, "profile_not_offered")


def check_usable(terms, payload, seconds_since_asking=0):
    require(seconds_since_asking < terms["valid_for"], "peer_expired")
    require(len(payload or b"") <= terms["max_payload_bytes"], "too_large")
