"""The core's shapes (`core/src/bridge/shapes.rs`), as they cross the bridge in both directions."""

from types import SimpleNamespace


class Shape(SimpleNamespace):
    """An attribute for each field. A variant of an enum has its name as `kind`."""

    def __repr__(self) -> str:
        # Error reporters print a frame's variables, and these hold secrets and unverified bytes.
        return "Shape(...)"
