"""Which user of this machine is at the other end of a TCP connection. Only Linux says."""

import os
import socket
import struct
import sys
from typing import TypeAlias

Endpoint: TypeAlias = tuple[str, int]

# From sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_TCP_LISTEN = 10
_ALL = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_QUESTION = struct.Struct("=BBxxI2s2s16s16sIII")
_ANSWER = struct.Struct("=xB62xII")


def is_ours(client: Endpoint, server: Endpoint) -> bool:
    """Whether a process of our own user holds the client's socket."""
    try:
        return sys.platform == "linux" and _owner(client, server) == os.geteuid()
    except OSError:
        return False


def is_known(host: str) -> bool:
    """Whether the system tells who connects to this loopback address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as listener:
        server = listener.getsockname()[:2]
        with socket.create_connection(server) as connection:
            return is_ours(connection.getsockname()[:2], server)


def _owner(client: Endpoint, server: Endpoint) -> int | None:
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    ports = (port.to_bytes(2) for _, port in (client, server))
    hosts = (socket.inet_pton(family, host) for host, _ in (client, server))
    question = _QUESTION.pack(family, socket.IPPROTO_TCP, _ALL, *ports, *hosts, 0, _ALL, _ALL)
    header = _HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        # Connected, it takes no message from any other process.
        kernel.connect((0, 0))
        kernel.send(header + question)
        reply = kernel.recv(8192)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, user, inode = _ANSWER.unpack_from(reply, _HEADER.size)
    # A socket that was closed has no inode, and may pass for root's. For one that is gone, the
    # kernel describes whatever listens on its port.
    return int(user) if inode != 0 and state != _TCP_LISTEN else None
