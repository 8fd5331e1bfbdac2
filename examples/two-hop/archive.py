"""The second hop, which main.js starts: archive.py ROOT_KEY."""

import socket
import sys

import uvicorn

from ca2a_response.callee import Callee, Readable, Task


def look_up(task: Task) -> Readable:
    return Readable({"bytes_received": len(task.payload or b"")})


app = Callee(look_up, trusted_issuers=[sys.argv[1]], capabilities=["read"])

with socket.create_server(("127.0.0.1", 0)) as listener:
    print(f"http://127.0.0.1:{listener.getsockname()[1]} {app.public_key}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
