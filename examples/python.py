"""Send one task to a pinned agent: python.py URL AGENT_KEY CHAIN_FILE KEY_FILE."""

import sys
from pathlib import Path

from ca2a_response import CallError, Chain, Client, Identity, SigningKey, Trust

url, agent_key, chain_file, key_file = sys.argv[1:]

try:
    chain = Chain.from_json(Path(chain_file).read_bytes())
    identity = Identity(chain, SigningKey.parse(Path(key_file).read_bytes()))
    client = Client(url, identity, trust=Trust.pinned_key(agent_key))
    reply = client.send_task("read", payload=b"only the agent can read this")
except CallError as error:
    sys.exit(f"{error.outcome} (execution: {error.execution}): {error}")

print(f"{reply.outcome} (assurance: {reply.assurance}): {reply.body['record']['record_hash']}")
