"""Run a command with agents up on loopback: with_agents.py COMMAND...

The frozen TypeScript, Kotlin and Swift programs find the agents through these variables. How they
are started may change; what is promised here may not.

ROOT_KEY                 The key file of the issuer that every agent trusts
AGENT_URL, AGENT_KEY     A software-only agent, and its channel key
TLS_URL, TLS_ROOTS       The same over HTTPS, and its authority in PEM
SEV_SNP_URL, TDX_URL     Agents with the synthetic evidence that tests/hardware makes by default
MEASUREMENT              What their evidence measures
SEV_SNP_CERTIFICATES, SEV_SNP_CRL, SEV_SNP_ROOTS, TDX_COLLATERAL, TDX_ROOTS
                         The terms that trust them
CLOSED_URL               A port that refuses connections
REDIS_SOCKET             The path of an empty Redis server's socket

Each agent serves the legacy path too, believes any caller's evidence, and has two capabilities:
see `handle`.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import uvicorn

from ca2a_response import ChannelKey, Evidence, SigningKey, Trust
from ca2a_response.callee import Callee, MemoryStore, Readable, ReadableDenial

TESTS = Path(__file__).resolve().parents[1]

sys.path += [str(TESTS), str(TESTS / "peer")]
import certificates  # noqa: E402
import hardware  # noqa: E402

ROOT_KEY = SigningKey.generate()
CHANNEL_KEY = ChannelKey.generate()


def handle(task):
    """`refuse` is denied. `read` answers with what arrived."""
    if task.capability == "refuse":
        raise ReadableDenial(409, "BUSY", "try later", {"retry": 3})
    return Readable(
        {
            "payload": task.payload and task.payload.decode(),
            "record_id": task.record_id,
            "parent_record_hash": task.parent_record_hash,
            "context_id": task.unverified_message.get("contextId"),
            "caller_measurement": task.caller_measurement,
        }
    )


def start_agent(attester=None, certificate=None):
    callee = Callee(
        handle,
        trusted_issuers=[ROOT_KEY.public_key],
        capabilities=["read", "refuse"],
        attester=attester,
        caller_trust=Trust.verifier(lambda offer: offer.evidence.claimed_measurement),
        channel_key=CHANNEL_KEY,
        store=MemoryStore(),
        legacy=True,
    )
    listener = socket.create_server(("127.0.0.1", 0))
    config = uvicorn.Config(callee, ssl_certfile=certificate, ws="none", log_level="error")
    threading.Thread(target=uvicorn.Server(config).run, args=[[listener]], daemon=True).start()
    return url_of(listener, "https" if certificate else "http")


def url_of(bound, scheme="http"):
    return f"{scheme}://127.0.0.1:{bound.getsockname()[1]}"


def attester_for(provider):
    def attest(binding):
        report = provider.attest(binding.public_key, binding.nonce, role=binding.role)
        return Evidence(report.platform, report.measurement, report.raw_evidence)

    return attest


def start_agents(folder):
    tls = certificates.issue(folder)
    sev_snp, tdx = hardware.SyntheticSevSnp(crl="clean"), hardware.SyntheticTdx()
    sev_snp_policy, tdx_policy = sev_snp.policy(), tdx.policy()
    return {
        "ROOT_KEY": ROOT_KEY.to_pem(),
        "AGENT_URL": start_agent(),
        "AGENT_KEY": CHANNEL_KEY.public_key,
        "TLS_URL": start_agent(certificate=folder / "trusted.pem"),
        "TLS_ROOTS": tls.ca_file.read_text(),
        "SEV_SNP_URL": start_agent(attester_for(sev_snp)),
        "TDX_URL": start_agent(attester_for(tdx)),
        "MEASUREMENT": sev_snp_policy["measurements"][0],
        "SEV_SNP_CERTIFICATES": sev_snp_policy["certificates"],
        "SEV_SNP_CRL": sev_snp_policy["crl"],
        "SEV_SNP_ROOTS": sev_snp_policy["roots"],
        "TDX_COLLATERAL": json.dumps(tdx_policy["collateral"]),
        "TDX_ROOTS": tdx_policy["roots"],
    }


@contextlib.contextmanager
def redis(folder):
    path = str(folder / "redis")
    command = [TESTS.parent / "tools/redis-server", "--port", "0", "--unixsocket", path]
    with subprocess.Popen([*command, "--save", ""], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            if not any(b"ready to accept" in line.lower() for line in server.stdout):
                sys.exit("Redis did not start.")
            yield path
        finally:
            server.kill()


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        redis(Path(folder)) as redis_socket,
        socket.socket() as closed,
    ):
        # Bound and never listening, so that nothing else can take the port.
        closed.bind(("127.0.0.1", 0))
        variables = {"CLOSED_URL": url_of(closed), "REDIS_SOCKET": redis_socket}
        return subprocess.call(
            sys.argv[1:], env=os.environ | variables | start_agents(Path(folder))
        )


if __name__ == "__main__":
    sys.exit(main())
