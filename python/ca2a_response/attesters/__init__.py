"""Attesters that ask this machine's hardware for evidence, on Linux.

Give one to `Callee` or to a call as its `attester`. Each is a blocking function that threads may
share, and raises `AttesterError` when it can get no evidence. A bad setting raises
`InvalidConfiguration`.
"""

from .._errors import InvalidConfiguration
from ._endorsements import Endorsements
from ._error import AttesterError
from ._platforms import AzureAttester, SevSnpAttester, TdxAttester, TpmAttester

__all__ = [
    "AttesterError",
    "AzureAttester",
    "Endorsements",
    "InvalidConfiguration",
    "SevSnpAttester",
    "TdxAttester",
    "TpmAttester",
]
