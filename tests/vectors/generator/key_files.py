"""Key files as tools and secret stores hand them over, with public keys from `cryptography`."""

import base64
import json
import textwrap
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from encoding import pack

# In hex it starts as a DER sequence would.
SECRET = bytes([0x0A, *range(0xE1, 0x100)])
ED25519, X25519 = "2b6570", "2b656e"
RSA, EC, PBES2, PKCS7 = (
    "2a864886f70d010101",
    "2a8648ce3d0201",
    "2a864886f70d01050d",
    "2a864886f70d010701",
)
NULL = b"\x05\x00"


def tlv(tag, *contents):
    value = b"".join(contents)
    return bytes([tag, len(value)] if len(value) < 128 else [tag, 0x81, len(value)]) + value


def algorithm(oid, parameters=b""):
    return tlv(0x30, tlv(0x06, bytes.fromhex(oid)), parameters)


def pkcs8(identifier, *more, version=0, key=b"\x04\x20" + SECRET):
    return tlv(0x30, tlv(0x02, bytes([version])), identifier, tlv(0x04, key), *more)


def spki(identifier, key):
    return tlv(0x30, identifier, tlv(0x03, b"\0", key))


def b64(data):
    return base64.b64encode(data).decode()


def pem(label, der, width=64):
    lines = [f"-----BEGIN {label}-----", *textwrap.wrap(b64(der), width), f"-----END {label}-----"]
    return "\n".join(lines) + "\n"


def certificate():
    key, name = Ed25519PrivateKey.from_private_bytes(SECRET), x509.Name.from_rfc4514_string("CN=a")
    start, end = datetime(2026, 1, 1, tzinfo=UTC), datetime(2036, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    return builder.sign(key, None).public_bytes(Encoding.DER)


CERTIFICATE = pem("CERTIFICATE", certificate())


def bare(raw):
    return {
        "hex": raw.hex(),
        "hex-saved-on-windows": f"\ufeff{raw.hex().upper()}\r\n",
        "hex-and-blank-lines": raw.hex().upper() + "\n\n\n",
        "hex-in-quotes": f'"{raw.hex()}"\n',
    }


def containers(label, der, raw):
    """What may be around either half of a key."""
    text = pem(label, der)
    return {
        "pem": text,
        "der": der,
        "der-and-newline": der + b"\n",
        "der-in-base64": b64(der),
        "der-in-hex": der.hex(),
        "pem-in-base64": base64.encodebytes(text.encode()),
        "bom-and-crlf": "\ufeff" + text.replace("\n", "\r\n"),
        "indented": "my key\n\n  " + text.replace("\n", " \n\n\u00a0 "),
        "other-width": pem(label, der, 20),
        "text-after": f"{text}ED25519 Private-Key:\npriv:\n    {raw.hex(':')}\n",
        "certificate-before": CERTIFICATE + text,
        "certificate-after": text + CERTIFICATE,
        "bag-attributes": b"Bag Attributes\n    friendlyName: Zo\xeb\n" + text.encode(),
        "older-key-commented-out": textwrap.indent(pem(label, der[:-1] + b"\0"), "# ") + text,
        "note-quotes-the-label": f"It starts with -----BEGIN {label}-----.\n{text}",
        "note-quotes-both-labels": f"-----BEGIN {label}----- to -----END {label}-----\n{text}",
        "line-breaks-lost": (text + CERTIFICATE).replace("\n", ""),
        "all-spaces-lost": "".join(text.split()),
        "line-breaks-as-spaces": text.replace("\n", " "),
        "line-breaks-escaped": text.replace("\n", "\\n"),
        "crlf-escaped-twice": text.replace("\n", "\\\\r\\\\n"),
        "json-string": json.dumps(text).replace("/", "\\/"),
        "env-file": f"KEY='{text}'\n",
    }


def foreign(label, der, raw):
    """What is refused for either half of a key, and a word of the sentence."""
    text, ssh = pem(label, der), Ed25519PrivateKey.from_private_bytes(SECRET).public_key()
    return {
        "empty": (" \n", "empty"),
        "too-large": (text + " " * 2**18, "256 KiB"),
        "words": ("not a key!", "in PEM or DER"),
        "short-hex": (raw.hex()[1:], "has 63"),
        "hex-with-0x": ("0x" + raw.hex(), "0x"),
        "raw": (raw, "raw bytes"),
        "raw-in-base64": (b64(raw), "raw bytes in base64"),
        "utf-16": (b"\xff\xfe" + text.encode("utf-16-le"), "UTF-16"),
        "utf-16-without-bom": (raw.hex().encode("utf-16-be"), "UTF-16"),
        "end-lost": (text[:70], "cut off"),
        "start-lost": (text[20:], "cut off"),
        "byte-lost": (pem(label, der[:-1]), "damaged"),
        "byte-added": (pem(label, der + b"\0"), "damaged"),
        "two-keys": (text + pem(label, der[:-1] + b"\0"), "several keys"),
        "certificate": (CERTIFICATE, "certificate"),
        "certificate-in-der": (certificate(), "certificate"),
        "openssh": (pem("OPENSSH PRIVATE KEY", b"openssh-key-v1\0"), "OpenSSH"),
        "openssh-public": (ssh.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH), "OpenSSH"),
        "jwk": (json.dumps({"kty": "OKP", "crv": "Ed25519", "x": b64(raw)}), "JWK"),
        "pkcs1": (pem("RSA PRIVATE KEY", NULL), "RSA"),
        "sec1": (pem("EC PARAMETERS", NULL) + pem("EC PRIVATE KEY", NULL), "ECDSA"),
        "pkcs12": (tlv(0x30, tlv(0x02, b"\x03"), algorithm(PKCS7)), "PKCS#12"),
        "java-keystore": (bytes.fromhex("feedfeed00000002"), "keytool"),
    }


def secret_files(oid, other_oid, public):
    own = algorithm(oid)
    der, in_v2 = pkcs8(own), tlv(0x81, b"\0", public)
    key_usage = tlv(0xA0, algorithm("551d0f", tlv(0x31, tlv(0x03, b"\0\x80"))))
    encrypted = tlv(0x30, algorithm(PBES2), tlv(0x04, bytes(64)))
    read = containers("PRIVATE KEY", der, SECRET) | {
        "attributes": pem("PRIVATE KEY", pkcs8(own, key_usage)),
        "version-2": pem("PRIVATE KEY", pkcs8(own, key_usage, in_v2, version=1)),
        "ring-0.16": pem("PRIVATE KEY", pkcs8(own, tlv(0xA1, tlv(0x03, b"\0", public)), version=1)),
        "java-11": pkcs8(algorithm(oid, NULL), key=SECRET),
        "beside-its-public-key": pem("PUBLIC KEY", spki(own, public)) + pem("PRIVATE KEY", der),
    }
    wrong = bytes(32)
    refused = foreign("PRIVATE KEY", der, SECRET) | {
        "wrong-public-key": (pkcs8(own, tlv(0x81, b"\0", wrong), version=1), "does not match"),
        "wrong-ring-key": (pkcs8(own, tlv(0xA1, tlv(3, b"\0", wrong)), version=1), "not match"),
        "version-3": (pkcs8(own, version=2), "damaged"),
        "short-secret": (pkcs8(own, key=tlv(0x04, SECRET[:16])), "damaged"),
        "parameters": (pkcs8(algorithm(oid, tlv(0x02, b"\1"))), "damaged"),
        "other-curve": (pkcs8(algorithm(other_oid)), "X25519"),
        "rsa": (pem("PRIVATE KEY", pkcs8(algorithm(RSA, NULL))), "RSA"),
        "ec": (pkcs8(algorithm(EC)), "ECDSA"),
        "encrypted": (CERTIFICATE + pem("ENCRYPTED PRIVATE KEY", encrypted), "encrypted"),
        "encrypted-der": (encrypted, "encrypted"),
        "public": (pem("PUBLIC KEY", spki(own, public)), "public key, not a secret"),
        "public-der": (spki(own, public), "public key, not a secret"),
    }
    refused |= {name: (file, "--import-hex") for name, file in bare(SECRET).items()}
    return read, refused


def public_files(oid, other_oid, public):
    der, secret = spki(algorithm(oid), public), pkcs8(algorithm(oid))
    read = containers("PUBLIC KEY", der, public) | {"java-11": spki(algorithm(oid, NULL), public)}
    read |= bare(public)
    refused = foreign("PUBLIC KEY", der, public) | {
        "short-key": (spki(algorithm(oid), public[1:]), "damaged"),
        "other-curve": (pem("PUBLIC KEY", spki(algorithm(other_oid), public)), "X25519"),
        "rsa": (spki(algorithm(RSA, NULL), public), "RSA"),
        "secret": (pem("PRIVATE KEY", secret), "secret key"),
        "secret-der": (secret, "secret key"),
    }
    return read, refused


def case(key, half, name, file, expect):
    data = file.encode() if isinstance(file, str) else file
    about = {"id": f"{key}-{half}/{name}", "key": key, "half": half}
    return {**about, "file": pack(data), "expect": expect}


def cases():
    for key, kind, oids in [
        ("signing", Ed25519PrivateKey, (ED25519, X25519)),
        ("channel", X25519PrivateKey, (X25519, ED25519)),
    ]:
        public = kind.from_private_bytes(SECRET).public_key().public_bytes_raw()
        for half, files in ("secret", secret_files), ("public", public_files):
            read, refused = files(*oids, public)
            for name, file in read.items():
                yield case(key, half, name, file, {"public_key": public.hex()})
            for name, (file, cause) in refused.items():
                yield case(key, half, name, file, {"reason": "invalid_key", "cause": cause})
