"""Print `ca2a_response/_shapes.pyi`: the type of each shape that the core declares."""

import re

from ca2a_response import _native

# A shape's fields keep their Rust types, word for word, so each of those has an alias.
PRELUDE = """\
# Written by tools/python_shapes.py.
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar, final

from ._native import Chain, ChannelKey, LazyJson as CanonicalJson, Trust
from ._native import Identity as IdentityHandle, Peer as PeerHandle
from ._offer import Evidence as GivenEvidence
from ._types import JsonObject as JsonInput

T = TypeVar("T")
Option: TypeAlias = T | None
Vec: TypeAlias = list[T]
_Bytes: TypeAlias = bytes
String: TypeAlias = str
u16: TypeAlias = int
u64: TypeAlias = int
Status: TypeAlias = int
Timespan: TypeAlias = float
LongBytes: TypeAlias = _Bytes | str
ReplyBytes: TypeAlias = _Bytes
SecretBytes: TypeAlias = _Bytes
StoreWords: TypeAlias = list[str]
Store: TypeAlias = object
"""

# The application's own `Evidence` has the same fields, and is passed on as it is.
ANSWERED_AS = {"EvidenceFields": "GivenEvidence"}


def class_lines(head: str, fields: list[tuple[str, str]]) -> list[str]:
    lines = ["@final", "@dataclass(kw_only=True)", f"class {head}:"]
    for field, rust_type in fields:
        python_type = re.sub(r"Arc<(\w+)>", r"\1", rust_type.replace(" ", ""))
        python_type = python_type.replace("<", "[").replace(">", "]")
        # Inside an enum, `Bytes` may be the name of a variant.
        python_type = re.sub(r"\bBytes\b", "_Bytes", python_type)
        default = " = None" if rust_type.startswith("Option") else ""
        lines.append(f"    {field}: {python_type}{default}")
    return lines if fields else [*lines, "    ..."]


def declare(form: str, name: str, variants: list[tuple[str, list[tuple[str, str]]]]) -> list[str]:
    names = f"Literal{[variant for variant, _ in variants]}"
    if form == "names":
        return [f"{name}: TypeAlias = {names}"]
    if form == "struct":
        return class_lines(*variants[0])
    lines = [f"class {name}:", f"    kind: {names}"]
    for variant, fields in variants:
        if name.endswith("Answer"):
            fields = [(field, ANSWERED_AS.get(kind, kind)) for field, kind in fields]
        lines += [f"    {line}" for line in class_lines(f"{variant}({name})", fields)]
    return lines


if __name__ == "__main__":
    print(PRELUDE)
    for shape in _native.shape_declarations():
        print("\n".join(declare(*shape)), end="\n\n")
