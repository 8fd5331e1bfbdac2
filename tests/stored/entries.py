"""Putting a release's entries back in Redis, and sending its requests to today's callee."""

from releases import agent, read_json
from servers import request, serving

from ca2a_response import ChannelKey

SECRET = b"k" * 32


def restore(server, release):
    """With another server's history or clock, the store would rightly start anew."""
    ours = {"history": server.info("replication")["master_replid"], "latest_time": server.time()[0]}
    for key, entry in read_json(release / "redis/entries.json").items():
        if key.endswith(":expiries"):
            server.zadd(key, entry)
        else:
            server.hset(key, mapping=entry | ours if key.endswith(":records") else entry)


def deliver(store, requests):
    """Returns the tasks that ran, and how each request ended."""
    runs, records = [], []
    app = agent(
        handler=runs.append,
        channel_key=ChannelKey.from_bytes(SECRET),
        challenge_secret=SECRET,
        store=store,
        sealed="allow",
        on_outcome=records.append,
    )
    with serving(app) as url:
        for sent in requests:
            request(url, "POST", sent["path"], bytes.fromhex(sent["body"]), sent["headers"])
    return runs, [(record.outcome, record.stage) for record in records]
