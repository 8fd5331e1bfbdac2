"""Answer each line of JSON on stdin with one on stdout, until stdin closes.

A request has `platform`, and may have `options` for the provider and the `key`, `nonce` and `role`
to attest. The answer has the `policy` that trusts the provider, and its `offer` as on the wire.
"""

import json
import sys

from . import PROVIDERS

for line in sys.stdin:
    request = json.loads(line)
    provider = PROVIDERS[request["platform"]](**request.get("options", {}))
    offer = provider.offer(
        request.get("key", "09" + "00" * 31),
        request.get("nonce", "n"),
        request.get("role", "callee"),
    )
    print(json.dumps({"policy": provider.policy(), "offer": offer}), flush=True)
