"""Ed25519, verified strictly."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from . import xwing

PRIME = 2**255 - 19


def public_key(seed):
    return Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()


def sign(seed, message):
    return Ed25519PrivateKey.from_private_bytes(seed).sign(message)


def verifies(key, signature, message):
    """OpenSSL takes a key of low order, for which anyone can sign. Its X25519 refuses one."""
    y = int.from_bytes(key, "little") % 2**255
    on_curve25519 = (1 + y) * pow(1 - y, PRIME - 2, PRIME) % PRIME
    try:
        xwing.x25519(bytes(32), on_curve25519.to_bytes(32, "little"))
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True
