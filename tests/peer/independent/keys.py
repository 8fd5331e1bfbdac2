"""The ciphers of a request and of its reply, and the agent's signer."""

import enum
import hashlib
import hmac

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand
from pyhpke import AEADId, CipherSuite, KDFId, KEMId, KEMInterface

from . import signatures

LABEL = b"ca2a-response/sealed/v2 "
REQUEST_LABEL, REPLY_LABEL = LABEL + b"request\0", LABEL + b"response"
PROOF_LABEL = LABEL + b"holder\0"
SIGNER_LABEL = b"ca2a-response/agent signer/v1"
SUITE_IDS = bytes.fromhex("647a00010003")
HEADER_BYTES, NONCE_BYTES = 7, 32
# This suite only lends its KDF and its AEAD.
CLASSICAL = CipherSuite.new(
    KEMId.DHKEM_X25519_HKDF_SHA256, KDFId.HKDF_SHA256, AEADId.CHACHA20_POLY1305
)


class HybridId(enum.Enum):
    X_WING = 0x647A


class Agreed(KEMInterface):
    """Hands pyhpke's key schedule a secret on which X-Wing has already agreed."""

    id = HybridId.X_WING

    def __init__(self, shared_secret):
        self.shared_secret = shared_secret

    def encap(self, *_):
        return self.shared_secret, b""

    def decap(self, *_):
        return self.shared_secret


def suite(shared_secret):
    return CipherSuite(Agreed(shared_secret), CLASSICAL.kdf, CLASSICAL.aead)


def sender_context(shared_secret, header):
    return suite(shared_secret).create_sender_context(None, REQUEST_LABEL + header)[1]


def receiver_context(shared_secret, header):
    return suite(shared_secret).create_recipient_context(b"", None, REQUEST_LABEL + header)


def header_for(key_id):
    return bytes([key_id]) + SUITE_IDS


def session(prekey, header, enc):
    return hashlib.sha256(prekey + header + enc).digest()


def hkdf(secret, salt, info):
    return HKDF(SHA256(), 32, salt, info).derive(secret)


def signer_seed(channel_secret):
    clamped = bytes([channel_secret[0] & 248, *channel_secret[1:31], channel_secret[31] & 127 | 64])
    return hkdf(clamped, None, SIGNER_LABEL)


def signer(channel_secret):
    """The public key of the agent's signer."""
    return signatures.public_key(signer_seed(channel_secret))


class ReplyCipher:
    """Seals or opens a reply's chunks in turn, as an HPKE context does a request's."""

    def __init__(self, context, enc, nonce):
        prk = hmac.digest(enc + nonce, context.export(REPLY_LABEL, 32), "sha256")
        self.aead = ChaCha20Poly1305(HKDFExpand(SHA256(), 32, b"key").derive(prk))
        self.base_nonce = int.from_bytes(HKDFExpand(SHA256(), 12, b"nonce").derive(prk))
        self.number = 0

    def seal(self, plaintext, aad):
        return self.aead.encrypt(self.next_nonce(), plaintext, aad)

    def open(self, ciphertext, aad):
        return self.aead.decrypt(self.next_nonce(), ciphertext, aad)

    def next_nonce(self):
        nonce = (self.base_nonce ^ self.number).to_bytes(12)
        self.number += 1
        return nonce
