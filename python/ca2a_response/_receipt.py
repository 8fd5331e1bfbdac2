"""A receipt, as it is kept. `receipts` verifies one."""

from typing import Literal, TypeAlias, final

from . import _native
from ._shapes import ReceiptFields

Content: TypeAlias = Literal["payload", "request", "output", "response", "body"]


@final
class Receipt:
    """A caller's signed request and the agent's signed answer, for `verify_receipt` to judge."""

    __module__ = "ca2a_response.receipts"
    __slots__ = ("_fields",)
    _fields: ReceiptFields

    def __init__(self) -> None:
        raise TypeError("a receipt comes with a call's outcome, or from Receipt.from_json")

    @staticmethod
    def from_json(text: str | bytes) -> "Receipt":
        """Read the contents of a receipt's file, or raise `InvalidInput`. That verifies nothing."""
        return _holding(_native.read_receipt(text, []))

    def to_json(self) -> str:
        """Return the file's contents. Whoever has a salt in it can test guesses of that content."""
        return self._fields.json

    def without_salts(self, *names: Content) -> "Receipt":
        """Return a copy with which nobody can check or guess these contents, or by default any."""
        fields = _native.read_receipt(self.to_json(), list(names or self.salts))
        fields.request_record, fields.response_record = self.request_record, self.response_record
        return _holding(fields)

    @property
    def salts(self) -> tuple[Content, ...]:
        """The contents whose salts it has."""
        return tuple(self._fields.salts)

    @property
    def request_sha256(self) -> str:
        """The digest of its request, in hex, which makes a good name for its file."""
        return self._fields.request_sha256

    @property
    def request_record(self) -> bytes | None:
        """The content `request`: the method, target and headers of your own HTTP request.

        It is not in the file, so keep it too if an auditor is to check it.
        """
        return self._fields.request_record

    @property
    def response_record(self) -> bytes | None:
        """The content `response`: the status and headers that answered `request_record`."""
        return self._fields.response_record

    def __reduce__(self) -> tuple[object, tuple[str]]:
        # Only what its file has, since the records may hold secret headers.
        return Receipt.from_json, (self.to_json(),)

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Receipt) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __repr__(self) -> str:
        return f"Receipt(request_sha256={self.request_sha256!r})"


def receipt_from(fields: ReceiptFields | None) -> Receipt | None:
    return None if fields is None else _holding(fields)


def _holding(fields: ReceiptFields) -> Receipt:
    receipt = Receipt.__new__(Receipt)
    receipt._fields = fields
    return receipt
