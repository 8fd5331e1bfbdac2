"""X-Wing (draft-connolly-cfrg-xwing-kem), put together from ML-KEM-768 and X25519."""

import functools
import hashlib
import os

from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey, MLKEM768PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from kyber_py.ml_kem.default_parameters import DEFAULT_PARAMETERS
from kyber_py.ml_kem.ml_kem import ML_KEM

LABEL = rb"\.//^" + b"\\"
PUBLIC_KEY_BYTES, ENC_BYTES = 1216, 1120


def x25519_public_key(secret):
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def x25519(secret, public_key):
    """Raises ValueError for a key of low order."""
    peer = X25519PublicKey.from_public_bytes(public_key)
    return X25519PrivateKey.from_private_bytes(secret).exchange(peer)


def combined(lattice_secret, curve_secret, enc, public_key):
    parts = lattice_secret, curve_secret, enc[-32:], public_key[-32:], LABEL
    return hashlib.sha3_256(b"".join(parts)).digest()


@functools.cache
def ml_kem_from_seed(public_key, seed):
    """`cryptography` takes no seed. This library does, and is slow, so only vectors use it."""
    kem = ML_KEM(DEFAULT_PARAMETERS["ML768"])
    kem.random_bytes = lambda _: seed
    return kem.encaps(public_key)


def encapsulate(public_key, seed=None):
    """The shared secret and `enc`. `seed` is `eseed`. Raises ValueError for a bad key."""
    lattice_key, curve_key = public_key[:-32], public_key[-32:]
    if seed is None:
        lattice_secret, ciphertext = MLKEM768PublicKey.from_public_bytes(lattice_key).encapsulate()
        ephemeral = os.urandom(32)
    else:
        lattice_secret, ciphertext = ml_kem_from_seed(lattice_key, seed[:32])
        ephemeral = seed[32:]
    enc = ciphertext + x25519_public_key(ephemeral)
    return combined(lattice_secret, x25519(ephemeral, curve_key), enc, public_key), enc


class PrivateKey:
    def __init__(self, seed=None):
        expanded = hashlib.shake_256(seed or os.urandom(32)).digest(96)
        self.lattice, self.curve = MLKEM768PrivateKey.from_seed_bytes(expanded[:64]), expanded[64:]
        lattice_key = self.lattice.public_key().public_bytes_raw()
        self.public_key = lattice_key + x25519_public_key(self.curve)

    def decapsulate(self, enc):
        secrets = self.lattice.decapsulate(enc[:-32]), x25519(self.curve, enc[-32:])
        return combined(*secrets, enc, self.public_key)
