"""The second implementation's suite is the one that `cryptography` has in one-shot form."""

import os

import pytest
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from independent import keys, xwing

SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
HEADER = keys.header_for(1)
INFO = keys.REQUEST_LABEL + HEADER
OURS = xwing.PrivateKey()
THEIRS = hpke.MLKEM768X25519PrivateKey(
    OURS.lattice, X25519PrivateKey.from_private_bytes(OURS.curve)
)


@pytest.mark.parametrize("seed", [None, os.urandom(64)], ids=["fresh", "from a seed"])
def test_cryptography_opens_what_we_seal(seed):
    shared_secret, enc = xwing.encapsulate(OURS.public_key, seed)
    ciphertext = keys.sender_context(shared_secret, HEADER).seal(b"hello")
    assert SUITE.decrypt(enc + ciphertext, THEIRS, INFO) == b"hello"


def test_we_open_what_cryptography_seals():
    sealed = SUITE.encrypt(b"hello", THEIRS.public_key(), INFO)
    enc, ciphertext = sealed[: xwing.ENC_BYTES], sealed[xwing.ENC_BYTES :]
    assert keys.receiver_context(OURS.decapsulate(enc), HEADER).open(ciphertext) == b"hello"
