"""A call's options, on their way to the core, which judges them."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias, TypedDict, cast

from .._arguments import as_list
from .._errors import LostReply, NotSent, require, require_optional_function
from .._offer import Attester
from .._receipt import Receipt
from .._shapes import HeaderFields, TaskFields
from .._types import JsonObject

if TYPE_CHECKING:
    from .identity import Identity

OnCancel: TypeAlias = Callable[[NotSent | LostReply], object]
OnReceipt: TypeAlias = Callable[[Receipt], object]


class _OfEveryTask(TypedDict, total=False):
    parent_record_hash: str | None
    attester: Attester | None


class _OfEverySender(_OfEveryTask, total=False):
    # A type checker lets `task.identity` through. If that is None, it is refused.
    identity: "Identity | None"


class _OfEveryCall(_OfEverySender, total=False):
    record_id: str | None
    headers: Mapping[str, str] | None
    on_cancel: OnCancel | None


class MessageOptions(_OfEveryTask, total=False):
    record_id: str | None
    message_fields: JsonObject | None


class TaskOptions(_OfEveryCall, MessageOptions, total=False):
    timeout: float


class TransportOptions(_OfEverySender, total=False):
    idle_timeout: float | None
    grant: Iterable[str] | None
    grant_lifetime: float | None
    receipt: bool


class SealedOptions(_OfEveryCall, TransportOptions, total=False):
    timeout: float | None
    max_output_bytes: int | None


class _AllOptions(MessageOptions, SealedOptions, total=False):
    pass


def new_task(capability: str, payload: bytes | str | None) -> TaskFields:
    """It cannot fail, so its caller can drop its own name for the payload before anything does."""
    return TaskFields(
        capability=capability, payload=payload, attest_caller=False, receipt=False, headers=[]
    )


def set_options(task: TaskFields, given: MessageOptions | SealedOptions) -> None:
    options = cast(_AllOptions, given)
    require_optional_function("the attester", options.get("attester"))
    require_optional_function("on_cancel", options.get("on_cancel"))
    task.record_id = options.get("record_id")
    task.parent_record_hash = options.get("parent_record_hash")
    task.attest_caller = options.get("attester") is not None
    task.headers = header_fields(options.get("headers"))
    task.timeout = options.get("timeout")
    task.message_fields = options.get("message_fields")
    task.idle_timeout = options.get("idle_timeout")
    task.max_output_bytes = options.get("max_output_bytes")
    task.grant = granted(options.get("grant"))
    task.grant_lifetime = options.get("grant_lifetime")
    task.receipt = options.get("receipt", False)


def granted(scope: Iterable[str] | None) -> list[str] | None:
    return None if scope is None else as_list("the grant", "capabilities", scope)


def header_fields(headers: Mapping[str, str] | None) -> list[HeaderFields]:
    require(isinstance(headers, Mapping | None), "the headers", "a mapping", headers)
    return [HeaderFields(name=name, value=value) for name, value in (headers or {}).items()]
