"""A call's options, on their way to the core, which judges them."""

from collections.abc import Callable, Mapping
from typing import TypeAlias, TypedDict, cast

from .._errors import LostReply, NotSent, require, require_optional_function
from .._offer import Attester
from .._shapes import HeaderFields, TaskFields
from .._types import JsonObject

OnCancel: TypeAlias = Callable[[NotSent | LostReply], object]


class _OfEveryTask(TypedDict, total=False):
    record_id: str | None
    parent_record_hash: str | None
    attester: Attester | None


class _OfEveryCall(_OfEveryTask, total=False):
    headers: Mapping[str, str] | None
    on_cancel: OnCancel | None


class MessageOptions(_OfEveryTask, total=False):
    message_fields: JsonObject | None


class TaskOptions(_OfEveryCall, MessageOptions, total=False):
    timeout: float


class SealedOptions(_OfEveryCall, total=False):
    timeout: float | None
    idle_timeout: float | None
    max_output_bytes: int | None


class _AllOptions(MessageOptions, SealedOptions, total=False):
    pass


def new_task(capability: str, payload: bytes | str | None) -> TaskFields:
    """It cannot fail, so its caller can drop its own name for the payload before anything does."""
    return TaskFields(capability=capability, payload=payload, attest_caller=False, headers=[])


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


def header_fields(headers: Mapping[str, str] | None) -> list[HeaderFields]:
    require(isinstance(headers, Mapping | None), "the headers", "a mapping", headers)
    return [HeaderFields(name=name, value=value) for name, value in (headers or {}).items()]
