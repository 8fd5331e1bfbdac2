"""The ciphers of a request and of its reply."""

import hmac

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from pyhpke import AEADId, CipherSuite, KDFId, KEMId

SUITE = CipherSuite.new(KEMId.DHKEM_X25519_HKDF_SHA256, KDFId.HKDF_SHA256, AEADId.CHACHA20_POLY1305)
SUITE_IDS = bytes.fromhex("002000010003")
REQUEST_LABEL = b"ca2a-response/sealed/v1 request\0"
REPLY_LABEL = b"ca2a-response/sealed/v1 response"
HEADER_BYTES, ENC_BYTES, NONCE_BYTES = 7, 32, 32


def header_for(callee_key):
    return callee_key[:1] + SUITE_IDS


def sender_context(callee_key, header, ikm):
    """Returns `enc` and the context."""
    public_key = SUITE.kem.deserialize_public_key(callee_key)
    ephemeral = SUITE.kem.derive_key_pair(ikm)
    return SUITE.create_sender_context(public_key, REQUEST_LABEL + header, eks=ephemeral)


def receiver_context(callee_secret, header, enc):
    private_key = SUITE.kem.deserialize_private_key(callee_secret)
    return SUITE.create_recipient_context(enc, private_key, REQUEST_LABEL + header)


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
