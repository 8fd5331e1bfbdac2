"""Our callee and the reference server give the same verdicts, codes and bodies."""

import copy
import json
import random
from base64 import urlsafe_b64decode
from contextlib import ExitStack

import chains
import pytest
import upstreams
from ca2a_runtime.channel import SealedChannel, generate_channel_keypair
from ca2a_runtime.delegation.credential import DelegationCredential
from ca2a_runtime.errors import CA2AError
from ca2a_runtime.tee.software import SoftwareProvider
from ca2a_runtime.transport import client as reference_client
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hardware import FLAWS, PROVIDERS
from servers import IDENTITY, LEGACY, TASK, appraise, callee, outcome_of, post, request, serving

from ca2a_response import Chain, Evidence, Identity, PendingResponse, SigningKey, Trust

PREFIX = "https://agentrust-io.com/extensions/ca2a/v0.1/"


@pytest.fixture(scope="module")
def pair():
    """Starts the reference and ours with the same demands of callers, and returns both URLs."""
    with ExitStack() as stack:

        def start(required="none", provider=None):
            reference = upstreams.reference(
                require_caller_attestation=required, caller_verifier=provider and provider.verify
            )
            trust = provider and Trust.from_policy(provider.policy())
            ours = callee(require_caller_attestation=required, caller_trust=trust, legacy=True)
            return reference.url, stack.enter_context(serving(ours))

        yield start


@pytest.fixture(scope="module")
def urls(pair):
    return pair()


def by_reference_client(url, chain, authenticated=True, **options):
    try:
        body = reference_client.send_task(
            url,
            [DelegationCredential.from_dict(hop) for hop in chain],
            "read",
            "record-1",
            holder_key=Ed25519PrivateKey.from_private_bytes(chains.HOLDER_SEED),
            require_authenticated_response=authenticated,
            **options,
        )
    except CA2AError as error:
        return type(error), error.code, error.http_status
    body.get("response_authentication", {}).pop("request_sha256", None)
    return body


def same(urls, observe):
    theirs, ours = map(observe, urls)
    assert ours == theirs
    return ours


@pytest.mark.parametrize("authenticated", [True, False])
@pytest.mark.parametrize("name", chains.CHAINS)
def test_named_chains(urls, name, authenticated):
    options = {"payload": b"secret", "parent_record_hash": "é" * 3}
    same(urls, lambda url: by_reference_client(url, chains.CHAINS[name], authenticated, **options))


def test_a_payload_of_ours_opens_only_for_its_sender_unless_the_callee_is_the_reference(
    urls, monkeypatch
):
    root, key = SigningKey.from_bytes(chains.ROOT_SEED), SigningKey.generate()
    victim = Identity(Chain.issue(root, key.public_key, ["read"]), key)

    def submit(url, sender):
        """The reference's client, as `IDENTITY`, submits the payload that `sender` encrypted."""
        message = json.loads(sender.build_message(appraise(url), "read", payload=b"private"))
        stolen = urlsafe_b64decode(message["metadata"][PREFIX + "sealed_payload"] + "==")
        monkeypatch.setattr(reference_client, "seal_to_peer", lambda *_: stolen)
        result = by_reference_client(url, chains.CHAINS["good"], payload=b"replaced")
        return result[1] if isinstance(result, tuple) else "accepted"

    assert [submit(url, IDENTITY) for url in urls] == ["accepted", "accepted"]
    assert [submit(url, victim) for url in urls] == ["accepted", "SEALED_CHANNEL_ERROR"]


def test_chains_with_several_flaws_get_the_first_code(urls):
    rng, codes = random.Random(6), set()
    either = [{"not_after": 1}, {"not_before": chains.FAR_FUTURE}, {"depth": 3}, {"depth": 9}]
    either += [{"parent": "other"}, {"issuer": chains.STRANGER_SEED}]
    of_leaf = [*either, {"name": "root"}, {"scope": {"read", "delete"}}, {"scope": {"write"}}]

    def flawed(make, flaws, chance):
        terms = {k: v for flaw in flaws if rng.random() < chance for k, v in flaw.items()}
        if "not_before" in terms:
            terms.pop("not_after", None)
        return make(**terms) | ({"signature": "0" * 128} if rng.random() < chance else {})

    for _ in range(200):
        chain = [flawed(chains.root, either, 0.05), flawed(chains.leaf, of_leaf, 0.2)]
        result = same(urls, lambda url, chain=chain: by_reference_client(url, chain))
        codes.add(result[1] if isinstance(result, tuple) else "accepted")
    assert len(codes) == 10, codes


# The reference has no verifier for Azure.
@pytest.mark.parametrize("platform", ["sev-snp", "tdx", "tpm"])
@pytest.mark.parametrize("required", ["none", "any", "hardware"])
def test_caller_attestation(pair, platform, required):
    honest = PROVIDERS[platform]()
    urls = pair(required, honest)

    def flawed(flaw):
        # A copy, since the reference pins the very certificate that this instance made.
        provider = copy.copy(honest)
        vars(provider)["flaw"] = flaw
        return provider

    def offering(provider):
        good = chains.CHAINS["good"]
        return same(urls, lambda url: by_reference_client(url, good, caller_provider=provider))

    assert offering(honest)["caller_attestation"] == "hardware"
    for provider in None, SoftwareProvider(), *map(flawed, FLAWS):
        offering(provider)


def edit(path, value):
    """Sets the metadata at `path` to `value` or `value(old)`, or removes it for `...`."""

    def apply(message):
        first, *rest = path.split(".")
        *parents, last = [PREFIX + first, *(int(p) if p.isdigit() else p for p in rest)]
        target = message["metadata"]
        for key in parents:
            target = target[key]
        if value is ...:
            target.pop(last)
        else:
            target[last] = value(target[last]) if callable(value) else value
        return message

    return pytest.param(apply, id=f"{path}={getattr(value, '__name__', value)}")


def flipped(text):
    return text[:-8] + ("1" if text[-8] == "0" else "0") + text[-7:]


FIELDS = ["delegation_chain", "requested_capability", "record_id", "parent_record_hash"]
FIELDS += ["sealed_payload", "holder_proof", "caller_offer", "caller_possession"]
FIELDS += ["holder_proof.challenge", "holder_proof.signature", "caller_offer.attestation"]
FIELDS += ["caller_possession.version", "caller_possession.mac", "caller_offer.attestation.role"]
FIELDS += [f"delegation_chain.1.{name}" for name in chains.leaf()]
TEXTS = ["sealed_payload", "holder_proof.challenge", "holder_proof.signature"]
TEXTS += ["caller_possession.mac", "caller_offer.channel_public_key", "delegation_chain.0.issuer"]
TEXTS += [f"caller_offer.attestation.{name}" for name in ("nonce", "public_key", "platform")]
EDITS = [
    *(edit(path, value) for path in FIELDS for value in (..., None, "", "x", 7, True, [], {})),
    *(edit(path, change) for path in TEXTS for change in (flipped, str.upper)),
    *(edit(f"{path}.extra", 1) for path in ("holder_proof", "caller_offer", "delegation_chain.0")),
    edit("caller_offer.attestation.role", "callee"),
    edit("caller_offer.attestation.raw_evidence", "="),
    edit("delegation_chain.1.not_after", None),
    pytest.param(lambda m: m | {"parts": [1]}, id="parts"),
    pytest.param(lambda m: {}, id="empty"),
    pytest.param(lambda m: {"params": m}, id="rpc"),
    pytest.param(lambda m: {"params": {"message": m}}, id="rpc-message"),
    pytest.param(lambda m: m | {"params": {}}, id="rpc-hides-metadata"),
    pytest.param(lambda m: m | {"params": []}, id="params-not-an-object"),
    pytest.param(
        lambda m: {"params": {"message": m, "metadata": {PREFIX + "record_id": "outer"}}},
        id="rpc-message-wins",
    ),
    pytest.param(
        lambda m: {"params": m | {"message": {"metadata": {PREFIX + "record_id": "inner"}}}},
        id="rpc-message-overrides",
    ),
]


@pytest.mark.parametrize("change", EDITS)
def test_edited_messages(urls, change):
    def observe(url):
        peer = appraise(url)
        message = IDENTITY.build_message(
            peer,
            "read",
            record_id="r",
            payload=b"secret",
            attester=lambda _: Evidence.software_only(),
        )
        pending = PendingResponse(peer, change(json.loads(message)))
        outcome = outcome_of(pending.verify, *post(url, TASK, pending.request_bytes))
        return outcome.body if outcome.outcome == "accepted" else (outcome.status, outcome.code)

    same(urls, observe)


def test_a_payload_sealed_to_another_key(urls):
    def seal_to_another(_peer, payload):
        return SealedChannel(generate_channel_keypair()[1]).seal(payload)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reference_client, "seal_to_peer", seal_to_another)
        result = same(urls, lambda u: by_reference_client(u, chains.CHAINS["good"], payload=b"x"))
    assert result[1] == "SEALED_CHANNEL_ERROR"


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        *(
            ("GET", f"/.well-known/ca2a/channel{query}", None)
            for query in ("", "?nonce=", "?other=1", "?nonce=a&b=c", "?nonce=a+%22%C3%A9%0A")
        ),
        *(("GET", f"/.well-known/ca2a/channel?nonce={'%C3%A9' * n}", None) for n in (256, 257)),
        ("GET", "/elsewhere", None),
        ("POST", "/elsewhere", b"{}"),
        *(("POST", path, body) for path in (TASK, LEGACY) for body in (b"", b"{", b"[]", b"{}")),
    ],
)
def test_requests_that_carry_no_task(urls, method, path, body):
    def observe(url):
        status, raw, _ = request(url, method, path, body)
        reply = json.loads(raw)
        return status, reply["attestation"]["nonce"] if status == 200 else reply["error"]["code"]

    same(urls, observe)
