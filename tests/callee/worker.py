"""One of several workers that share a store: worker.py SOCKET_FD REDIS_URL RUNS_FILE LIFETIME."""

import asyncio
import socket
import sys
from pathlib import Path

import redis.asyncio
import uvicorn
from servers import callee

from ca2a_response import ChannelKey
from ca2a_response.callee import RedisStore

descriptor, redis_url, runs_file, challenge_lifetime = sys.argv[1:]


async def handle(task):
    with open(runs_file, "a") as runs:
        runs.write(f"{task.record_id}\n")
    while task.payload == b"wait" and not Path(f"{runs_file}.go").exists():
        await asyncio.sleep(0.02)


app = callee(
    handle,
    channel_key=ChannelKey.from_bytes(b"k" * 32),
    challenge_secret=b"s" * 32,
    store=RedisStore(redis.asyncio.from_url(redis_url)),
    challenge_lifetime=int(challenge_lifetime),
    duplicate_wait=0.5,
    legacy=True,
)
config = uvicorn.Config(app, log_level="critical")
uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])
