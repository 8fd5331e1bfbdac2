"""How an attester fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import InvalidConfiguration, InvalidInput


class AttesterError(Exception):
    """The hardware gave no evidence, or a service gave no endorsements."""


@contextmanager
def reading_settings() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidConfiguration(str(error)) from None
