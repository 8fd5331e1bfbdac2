"""The settings that a callee and a gateway share, on their way to the core, which judges them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypedDict

from .._client.options import OnReceipt
from .._errors import (
    InvalidConfiguration,
    InvalidInput,
    InvalidRevocation,
    require,
    require_optional_function,
)
from .._native import ChannelKey
from .._offer import Attester
from .._shapes import CalleeFields
from .._trust import Trust
from ._functions import listed
from ._observers import OnError, OnOutcome
from ._revocations import Revocations, RevocationSource
from ._store import MemoryStore, Store
from ._task import Policy


class Settings(TypedDict, total=False):
    capabilities: Iterable[str] | None
    policy: Policy | None
    max_depth: int | None
    attester: Attester | None
    require_caller_attestation: Literal["none", "any", "hardware"] | None
    caller_trust: Trust | None
    channel_key: ChannelKey | None
    previous_channel_keys: Iterable[ChannelKey]
    challenge_secret: bytes | None
    challenge_lifetime: float | None
    store: Store | None
    store_capacity: int | None
    duplicate_wait: float | None
    read_timeout: float | None
    cors_origins: Iterable[str]
    max_payload_bytes: int | None
    payload_budget: int | None
    upload_timeout: float | None
    write_timeout: float | None
    max_concurrent_tasks: int | None
    queue_timeout: float | None
    revocations: Revocations | RevocationSource | None
    max_revocation_staleness: float | None
    health_path: str | None
    receipts: bool
    on_receipt: OnReceipt | None
    on_outcome: OnOutcome | None
    on_error: OnError | None


@contextmanager
def as_configuration() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, InvalidRevocation, TypeError) as error:
        raise InvalidConfiguration(str(error)) from error


def callee_fields(trusted_issuers: Iterable[str], settings: Settings) -> CalleeFields:
    capabilities, trust = settings.get("capabilities"), settings.get("caller_trust")
    store, revocations = settings.get("store"), settings.get("revocations")
    if (capabilities is None) == (settings.get("policy") is None):
        raise InvalidConfiguration("a callee needs either capabilities or a policy, not both")
    if settings.get("max_revocation_staleness") is not None and revocations is None:
        raise InvalidConfiguration("max_revocation_staleness needs revocations")
    if settings.get("on_receipt") is not None and not settings.get("receipts"):
        raise InvalidConfiguration("on_receipt needs receipts=True")
    require_optional_function("the policy", settings.get("policy"))
    require_optional_function("the attester", settings.get("attester"))
    require_optional_function("on_receipt", settings.get("on_receipt"))
    require_optional_function("on_outcome", settings.get("on_outcome"))
    require_optional_function("on_error", settings.get("on_error"))
    require(isinstance(trust, Trust | None), "caller_trust", "a Trust", trust)
    require(store is None or hasattr(store, "execute"), "the store", "a Store", store)
    old_keys = settings.get("previous_channel_keys", ())
    return CalleeFields(
        trusted_issuers=listed("trusted_issuers", trusted_issuers),
        capabilities=None if capabilities is None else listed("capabilities", capabilities),
        attest=settings.get("attester") is not None,
        caller_trust=None if trust is None else trust._native,
        previous_channel_keys=listed("previous_channel_keys", old_keys),
        store=store._native if isinstance(store, MemoryStore) else store,
        cors_origins=listed("cors_origins", settings.get("cors_origins", ())),
        ask_for_revocations=callable(revocations),
        receipts=settings.get("receipts", False),
        legacy=False,
        has_little_memory=False,
        has_handler_threads=False,
        max_depth=settings.get("max_depth"),
        require_caller_attestation=settings.get("require_caller_attestation"),
        channel_key=settings.get("channel_key"),
        challenge_secret=settings.get("challenge_secret"),
        challenge_lifetime=settings.get("challenge_lifetime"),
        store_capacity=settings.get("store_capacity"),
        duplicate_wait=settings.get("duplicate_wait"),
        read_timeout=settings.get("read_timeout"),
        max_payload_bytes=settings.get("max_payload_bytes"),
        payload_budget=settings.get("payload_budget"),
        upload_timeout=settings.get("upload_timeout"),
        write_timeout=settings.get("write_timeout"),
        max_concurrent_tasks=settings.get("max_concurrent_tasks"),
        queue_timeout=settings.get("queue_timeout"),
        max_revocation_staleness=settings.get("max_revocation_staleness"),
        health_path=settings.get("health_path"),
    )
