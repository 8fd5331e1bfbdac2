"""The stored files, and the parties that they were made with."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from command import COMMAND

from ca2a_response import Chain, ChannelKey, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Callee

V0_1_0, V0_2_0, V0_3_0 = map(Path(__file__).with_name, ("0.1.0", "0.2.0", "0.3.0"))
ROOT, HOLDER = SigningKey.from_bytes(b"r" * 32), SigningKey.from_bytes(b"h" * 32)
IDENTITY = Identity(Chain.issue(ROOT, HOLDER.public_key, ["read", "write"]), HOLDER)


def read_json(path):
    return json.loads(path.read_bytes())


def secret_key(kind, path, folder):
    """The key in a stored file. One in hex is migrated, as the changelog says."""
    if path.suffix == ".hex":
        channel = ["--channel"] if kind is ChannelKey else []
        subprocess.check_call(
            [COMMAND, "keygen", folder / "key.pem", "--import-hex", path, *channel]
        )
        path = folder / "key.pem"
    key = kind.parse(path.read_bytes())
    if path.suffix == ".pem":
        assert kind.parse(path.read_bytes().decode()).to_bytes() == key.to_bytes()
    return key


def agent(handler=lambda task: None, **settings):
    defaults = {"trusted_issuers": [ROOT.public_key], "capabilities": ["read"]}
    return Callee(handler, **defaults | settings)


def client(url, trust=None):
    return Client(url, IDENTITY, trust=trust or Trust.unattested())


@contextmanager
def fails(kind, reason):
    with pytest.raises(kind) as caught:
        yield
    assert caught.value.reason == reason
