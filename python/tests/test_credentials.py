"""Keys and chains, against OpenSSL's formats and the live reference."""

import pickle
import time
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from support import refused

from ca2a_response import (
    CallError,
    Chain,
    ChannelKey,
    Client,
    Denied,
    Identity,
    InvalidInput,
    NotSent,
    SigningKey,
    Trust,
)


@pytest.fixture
def root(peer):
    return SigningKey.from_bytes(bytes.fromhex(peer.root_seed))


@pytest.mark.parametrize("kind", [SigningKey, ChannelKey])
def test_keys_survive_every_format(kind):
    key = kind.generate()
    theirs = serialization.load_pem_private_key(key.to_pem().encode(), None)
    assert theirs.private_bytes_raw() == key.to_bytes()
    assert theirs.public_key().public_bytes_raw().hex() == key.public_key
    for copy in kind.parse(key.to_pem()), kind.parse(key.to_pem().encode()):
        assert copy.public_key == kind.from_bytes(key.to_bytes()).public_key == key.public_key
    with refused(InvalidInput, "invalid_key", "32 bytes, not 31"):
        kind.from_bytes(bytes(31))
    with refused(InvalidInput, "invalid_input", "must be bytes, not str"):
        kind.from_bytes("00" * 32)


def test_the_reference_admits_an_issued_chain_within_its_scope_and_dates(client, root):
    middle, leaf = SigningKey.generate(), SigningKey.generate()
    elsewhere = SimpleNamespace(public_key=middle.public_key, sign=middle.sign)
    parent = Chain.issue(root, middle.public_key, {"read", "write"}, credential_id="first")

    def call(scope, **dates):
        chain = parent.extend(elsewhere, leaf.public_key, scope, **dates)
        assert chain.leaf.depth == 1
        assert chain.leaf.parent_id == "first"
        assert chain.leaf.scope == scope
        return client(identity=Identity(chain, leaf)).send_task("read")

    assert call(("read",), not_before=1, not_after=2**37).body["effective_scope"] == ["read"]
    with pytest.raises(Denied, match="SCOPE_NOT_PERMITTED"):
        call(("write",))
    with pytest.raises(Denied, match="CREDENTIAL_EXPIRED"):
        call(("read",), not_after=int(time.time()) - 2)
    with refused(NotSent, "invalid_chain", "expired"):
        call(("read",), not_after=1)


def test_every_form_of_a_chain_is_the_same_chain(peer):
    chain = Chain(peer.chain)
    forms = [
        Chain(chain),
        Chain({"chain": peer.chain}),
        Chain(chain.credentials),
        Chain.from_json(chain.to_json()),
        pickle.loads(pickle.dumps(chain)),
    ]
    assert {chain, *forms} == {chain}
    assert chain != Chain(peer.chain[:1])


@pytest.mark.parametrize(
    ("change", "reason", "cause"),
    [
        ({"scope": "read"}, "invalid_input", "list of capabilities, not str"),
        ({"scope": [1]}, "invalid_input", "must be a str, not int"),
        ({"scope": []}, "invalid_chain", "scope"),
        ({"subject": b"k" * 32}, "invalid_key", "hex str, not bytes"),
        ({"not_after": 1.5}, "invalid_input", "not_after"),
        ({"not_after": 1_800_000_000_000}, "invalid_input", "seconds, not milliseconds"),
        ({"not_before": True}, "invalid_input", "not_before"),
        ({"not_before": 2, "not_after": 1}, "invalid_chain", "later than"),
        ({"signer": "00" * 32}, "invalid_input", "SigningKey or a Signer"),
        ({"signer": SimpleNamespace(public_key="0a" * 32, sign=int)}, "signer_failed", "signer"),
        ({"signer": SimpleNamespace(public_key="0a" * 32, sign=len)}, "signer_failed", "signer"),
    ],
)
def test_a_bad_grant(root, change, reason, cause):
    with refused(InvalidInput, reason, cause):
        Chain.issue(**{"signer": root, "subject": root.public_key, "scope": ["read"]} | change)


def test_no_failure_outside_a_call_invites_a_retry(identity, trust):
    for attempt in (
        lambda: SigningKey.parse("{"),
        lambda: Chain.from_json("{"),
        lambda: Trust.from_policy("{"),
        lambda: Client("{", identity, trust=trust),
    ):
        with pytest.raises(InvalidInput) as caught:
            attempt()
        assert not isinstance(caught.value, CallError)
        assert pickle.loads(pickle.dumps(caught.value)).reason == caught.value.reason


def test_a_bad_identity(peer, root, key):
    with refused(InvalidInput, "key_mismatch"):
        Identity(peer.chain, root)
    for chain in [], None, [{}]:
        with refused(InvalidInput, "invalid_chain"):
            Identity(chain, key)
