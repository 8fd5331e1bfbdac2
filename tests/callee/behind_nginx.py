"""A silent stream behind nginx. It takes 90 seconds, so only `make nginx` runs it."""

import socket
import subprocess
from contextlib import contextmanager, suppress

from servers import eventually, listen, sealed_agent

from ca2a_response import Client, Identity, SigningKey, Trust

# Only paths are set. Buffering is on, and nginx hangs up after 60 seconds of silence.
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {
        listen 127.0.0.1:%d;
        location / { proxy_pass %s; }
    }
}
"""


@contextmanager
def nginx(folder, upstream):
    def is_listening():
        assert process.poll() is None, "nginx exited"
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with listen() as listener:
        port = listener.getsockname()[1]
    (folder / "nginx.conf").write_text(CONFIGURATION % (port, upstream))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_a_silent_stream_survives_and_its_first_item_is_not_held_back(tmp_path):
    with sealed_agent() as agent, nginx(tmp_path, agent.url) as url:
        identity = Identity(agent.chain, SigningKey.parse(agent.key))
        client = Client(url, identity, trust=Trust.pinned_key(agent.channel_key))
        # Nothing follows the first item for 15 seconds, so nothing could push it through in time.
        with client.stream_sealed_task("pause", "90", timeout=10) as stream:
            assert next(stream) == b"before"
        with client.stream_sealed_task("pause", "90") as stream:
            assert list(stream) == [b"before", b"after"]
    assert stream.accepted.assurance == "pinned"
