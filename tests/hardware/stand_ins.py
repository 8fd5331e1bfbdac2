"""What the attesters talk to in tests: swtpm, and servers on loopback."""

import json
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

from cryptography.hazmat.primitives.serialization import Encoding, load_pem_public_key

from .pki import pem
from .provider import little

VCEK, VLEK = "63da758d-e664-4564-adc5-f4b93be8accd", "a8074bc2-a25a-483e-aae6-39c045a0b8a1"
ASK, ARK = "4ab7b379-bbac-4fe4-a02f-05aef327c782", "c0b406a4-a803-4952-9743-3fb6014cd0ae"
RESTRICTED = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|restricted|sign"


class SoftwareTpm:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.tcti = f"swtpm:path={folder}/tpm"

    def run(self, command, *arguments):
        line = [f"tpm2_{command}", f"--tcti={self.tcti}", *arguments]
        subprocess.run(line, cwd=self.folder, check=True, capture_output=True)

    def exchange(self, command):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(f"{self.folder}/tpm")
            link.sendall(command)
            return link.recv(4096)

    def create_key(self, handle, algorithm):
        """Make an attestation key at a persistent handle, and return its public half."""
        self.run("createprimary", "-G", algorithm, "-a", RESTRICTED, "-c", "key")
        self.run("evictcontrol", "-c", "key", hex(handle))
        self.run("flushcontext", "--transient-object")
        self.run("readpublic", "-c", hex(handle), "-f", "pem", "-o", "key.pem")
        return load_pem_public_key((self.folder / "key.pem").read_bytes())

    @contextmanager
    def holding(self, index, contents):
        (self.folder / "contents").write_bytes(contents)
        self.run("nvdefine", hex(index), "-s", str(len(contents)), "-a", "ownerread|ownerwrite")
        try:
            self.run("nvwrite", hex(index), "-C", "o", "-i", "contents")
            yield
        finally:
            self.run("nvundefine", hex(index))


@contextmanager
def software_tpm():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *("swtpm", "socket", "--tpm2", "--flags", "not-need-init,startup-clear"),
            *("--tpmstate", f"dir={folder}"),
            *("--server", f"type=unixio,path={folder}/tpm"),
            *("--ctrl", f"type=unixio,path={folder}/tpm.ctrl"),
        ]
        with subprocess.Popen(command) as process:
            try:
                while not all(Path(folder, name).exists() for name in ("tpm", "tpm.ctrl")):
                    assert process.poll() is None, "swtpm did not start"
                    time.sleep(0.01)
                yield SoftwareTpm(folder)
            finally:
                process.terminate()


def certificate_table(parties):
    """What an SEV-SNP host hands its guest, from a mapping of GUIDs to parties."""
    entries, contents = b"", b""
    for kind, party in parties.items():
        der = party.certificate.public_bytes(Encoding.DER)
        offset = 24 * (len(parties) + 1) + len(contents)
        entries += uuid.UUID(kind).bytes + little(offset, 4) + little(len(der), 4)
        contents += der
    return entries + bytes(24) + contents + bytes(100)


class Service(ThreadingHTTPServer):
    """AMD's, Intel's and Azure's services in one. `routes` maps a path to a body and headers.

    Each request first takes a status and headers from `refusals`, while there are any.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes, self.requests, self.td_quotes = {}, [], {}
        self.refusals = iter(())

    def endorse(self, host):
        self.routes = _intel(host) if host.platform == "tdx" else _amd(host)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def _amd(host):
    key, *authorities = host.chain
    base = f"/{'vlek' if host.csp_id else 'vcek'}/v1/{host.product}"
    levels = "blSPL=2&teeSPL=3&snpSPL=4&ucodeSPL=200"
    if host.product == "Turin":
        levels = f"fmcSPL=1&{levels}"
    routes = {f"{base}/cert_chain": (pem(*authorities).encode(), {})}
    if not host.csp_id:
        der = key.certificate.public_bytes(Encoding.DER)
        routes[f"{base}/{host.chip_id.hex()}?{levels}"] = der, {}
    return routes


def _intel(host):
    parts = host.collateral()

    def statement(name, member, header):
        body = f'{{"{member}":{parts[name]},"signature":"{parts[f"{name}_signature"]}"}}'
        return body.encode(), {header: quote(parts[f"{name}_issuer_chain"])}

    return {
        f"/tdx/certification/v4/tcb?fmspc={host.fmspc}": statement(
            "tcb_info", "tcbInfo", "TCB-Info-Issuer-Chain"
        ),
        "/tdx/certification/v4/qe/identity": statement(
            "qe_identity", "enclaveIdentity", "SGX-Enclave-Identity-Issuer-Chain"
        ),
        "/sgx/certification/v4/pckcrl?ca=platform&encoding=der": (
            bytes.fromhex(parts["pck_crl"]),
            {"SGX-PCK-CRL-Issuer-Chain": quote(parts["pck_crl_issuer_chain"])},
        ),
        "/sgx/certification/v4/rootcacrl": (parts["root_ca_crl"].encode(), {}),
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.answer(self.server.routes.get(self.path))

    def do_POST(self):
        assert (self.path, self.headers["Content-Type"]) == ("/acc/tdquote", "application/json")
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        td_quote = self.server.td_quotes.get(urlsafe_b64decode(fields["report"] + "=="))
        reply = td_quote and {"quote": urlsafe_b64encode(td_quote).decode().rstrip("=")}
        self.answer((json.dumps(reply).encode(), {}))

    def answer(self, reply):
        status, body, headers = (200, *reply) if reply else (404, b"", {})
        if refusal := next(self.server.refusals, None):
            body, (status, headers) = b"", refusal
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass
