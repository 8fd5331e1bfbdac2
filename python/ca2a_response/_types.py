"""Names for the types that several public signatures share."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

Assurance: TypeAlias = Literal["none", "pinned", "hardware"]
Execution: TypeAlias = Literal["not_started", "unknown"]
Stage: TypeAlias = Literal["authentication", "admission", "duplicate", "handler"]

JsonObject: TypeAlias = Mapping[str, Any] | bytes | str
