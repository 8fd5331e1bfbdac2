"""The stored files, and the parties that they were made with."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Callee

V0_1_0, V0_2_0 = (Path(__file__).with_name(version) for version in ("0.1.0", "0.2.0"))
ROOT, HOLDER = SigningKey.from_bytes(b"r" * 32), SigningKey.from_bytes(b"h" * 32)
IDENTITY = Identity(Chain.issue(ROOT, HOLDER.public_key, ["read", "write"]), HOLDER)


def read_json(path):
    return json.loads(path.read_bytes())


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
