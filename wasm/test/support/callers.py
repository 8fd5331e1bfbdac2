"""Print as JSON what the unmodified reference client makes of each chain: callers.py URL..."""

import json
import sys
from pathlib import Path

from ca2a_runtime.delegation.credential import DelegationCredential
from ca2a_runtime.errors import CA2AError
from ca2a_runtime.transport.client import send_task
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

sys.path.append(str(Path(__file__).resolve().parents[3] / "tests/peer"))
from chains import CHAINS, HOLDER_SEED


def verdict(url: str, chain: list[dict]) -> str:
    try:
        body = send_task(
            url,
            [DelegationCredential.from_dict(hop) for hop in chain],
            "read",
            "record-1",
            holder_key=Ed25519PrivateKey.from_private_bytes(HOLDER_SEED),
            payload=b"hello",
            require_authenticated_response=True,
        )
    except CA2AError as error:
        return error.code
    return body["record"]["record_hash"]


verdicts = [[verdict(url, chain) for chain in CHAINS.values()] for url in sys.argv[1:]]
print(json.dumps({"chains": list(CHAINS.values()), "verdicts": verdicts}))
