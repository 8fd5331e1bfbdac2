"""A class for each of the core's shapes, which cross the bridge in both directions.

An enum's variants are classes inside it, such as `CallStep.Read`. A field that is optional in Rust
may be left out. `make` writes the types of all these to `_shapes.pyi`.
"""

from types import SimpleNamespace
from typing import Any

from . import _native


class Shape(SimpleNamespace):
    def __repr__(self) -> str:
        # Error reporters print a frame's variables, and these hold secrets and unverified bytes.
        return f"{type(self).__qualname__}(...)"


def _new_class(name: str, base: type, fields: list[tuple[str, str]], **more: str) -> type:
    absent = {field: None for field, rust_type in fields if rust_type.startswith("Option")}
    return type(name, (base,), {"__module__": __name__, **absent, **more})


def _declare(form: str, name: str, variants: list[tuple[str, list[tuple[str, str]]]]) -> type:
    if form == "names":
        return str
    if form == "struct":
        return _new_class(name, Shape, variants[0][1])
    enum = _new_class(name, Shape, [])
    for kind, fields in variants:
        variant = _new_class(kind, enum, fields, kind=kind, __qualname__=f"{name}.{kind}")
        setattr(enum, kind, variant)
    return enum


_CLASSES = {shape[1]: _declare(*shape) for shape in _native.shape_declarations()}


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(name)
    return _CLASSES[name]
