"""How 0.1.0 wrote this folder: `PYTHONPATH=tests python write.py REDIS_URL`. No test runs it.

Every secret here was made for these files, and guards nothing.
"""

import asyncio
import base64
import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path

import redis.asyncio
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hardware import SyntheticSevSnp, SyntheticTdx
from hardware.pki import NOW, key_of

from ca2a_response import (
    Chain,
    ChannelKey,
    Handshake,
    Identity,
    SigningKey,
    Trust,
    danger,
)
from ca2a_response.callee import Callee, Readable, ReadableDenial, RedisStore

HERE = Path(__file__).resolve().parent
YEAR_2100 = 4_102_444_800


def write(name, contents):
    if isinstance(contents, dict | list):
        contents = json.dumps(contents, indent=2) + "\n"
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    (HERE / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())


def command(line):
    program = [sys.executable, "-m", "ca2a_response", *line.split()]
    return subprocess.run(program, cwd=HERE, check=True, capture_output=True).stdout


def der(tag, *parts):
    contents = b"".join(parts)
    size = len(contents)
    if size < 0x80:
        return bytes([tag, size]) + contents
    width = 1 if size < 0x100 else 2
    return bytes([tag, 0x80 + width]) + size.to_bytes(width) + contents


def foreign_forms(key, arc):
    """The same key, as other tools and editors leave it."""

    def pem(version, *tail, width=64):
        algorithm = der(0x30, der(0x06, bytes([43, 101, arc])))
        secret = der(0x04, der(0x04, key.to_bytes()))
        text = base64.b64encode(der(0x30, der(0x02, bytes([version])), algorithm, secret, *tail))
        lines = textwrap.fill(text.decode(), width)
        return f"-----BEGIN PRIVATE KEY-----\n{lines}\n-----END PRIVATE KEY-----\n"

    def attributes(text):
        kind = der(0x06, bytes.fromhex("2a864886f70d01090914"))
        return der(0xA0, der(0x30, kind, der(0x31, der(0x0C, text))))

    ours, secret, bits = key.to_pem(), key.to_bytes().hex(), b"\0" + bytes.fromhex(key.public_key)
    public, comment = der(0x81, bits), attributes(b"a comment on this key")
    return {
        "v1-attributes.pem": pem(0, comment),
        "v2-public-key.pem": pem(1, public),
        "v2-attributes-public-key.pem": pem(1, comment, public),
        "v2-long-attributes.pem": pem(1, attributes(b"long" * 80), public),
        "v2-ring-0.16.pem": pem(1, der(0xA1, der(0x03, bits))),
        "v2-one-line.pem": pem(1, public, width=999),
        "v2-76-columns.pem": pem(1, public, width=76),
        "crlf.pem": ours.replace("\n", "\r\n"),
        "cr.pem": ours.replace("\n", "\r"),
        "bom.pem": "\ufeff" + ours,
        "indented.pem": textwrap.indent(ours, " \t  "),
        "blank-lines.pem": "\n" + ours.replace("\n", " \n\n"),
        "no-final-newline.pem": ours.rstrip(),
        "text-before.pem": "Bag Attributes\n    friendlyName: agent\n" + ours,
        "upper-case.hex": secret.upper() + "\n",
        "bom-crlf.hex": f"\ufeff{secret}\r\n",
        "indented.hex": f"\n  {secret}  \n",
    }


def write_keys():
    expected = {}
    for name, kind, arc, flag in (
        ("signing", SigningKey, 112, ""),
        ("channel", ChannelKey, 110, "--channel"),
    ):
        (HERE / "keys" / name).mkdir(parents=True)
        command(f"keygen keys/{name}/keygen.pem {flag}")
        key = kind.parse((HERE / f"keys/{name}/keygen.pem").read_bytes())
        write(f"keys/{name}/to-bytes.hex", key.to_bytes().hex())
        for form, text in foreign_forms(key, arc).items():
            write(f"keys/{name}/{form}", text)
        expected[name] = {"secret": key.to_bytes().hex(), "public_key": key.public_key}
    write("keys/expected.json", expected)


def write_chains(holder):
    """The root delegates to a planner, and the planner to the signing key in keys/."""
    (HERE / "chains").mkdir()
    command("keygen root.pem")
    planner = command("keygen planner.pem").decode()
    command(
        f"delegate --key root.pem --subject {planner} --scope read write écrire --id first "
        "--out chains/one-hop.json"
    )
    second = (
        f"delegate --key planner.pem --chain chains/one-hop.json --subject {holder.public_key} "
        f"--scope read --id second --not-before 1700000000 --not-after {2 * YEAR_2100}"
    )
    command(second + " --out chains/delegate-out.json")
    write("chains/delegate-json.json", command(second + " --json"))
    for name in "root.pem", "planner.pem":
        (HERE / name).unlink()
    chain = Chain.from_json((HERE / "chains/delegate-out.json").read_bytes())
    write("chains/to-json.json", chain.to_json())
    write("chains/expected.json", [asdict(hop) for hop in chain.credentials])
    return chain


def write_policies(channel):
    def policy(name, terms):
        write(f"policies/{name}.json", {"version": 1, **terms})

    policy("unattested", {"trust": "unattested"})
    policy("verifier", {"trust": "verifier"})
    policy("pinned-key", {"trust": "pinned_key", "keys": ["09" + "00" * 31, channel.public_key]})

    at, other = {"at": int(NOW.timestamp())}, "ee" * 48
    ecc = {"platform_info": 0b100}
    sev_snp = SyntheticSevSnp(crl="clean").policy() | at
    sev_snp |= {
        "min_guest_svn": 2,
        "min_tcb": {
            "milan": {"bootloader": 2, "tee": 3, "snp": 4, "microcode": 200},
            "genoa": {"snp": 1},
            "turin": {"fmc": 1},
        },
        "required_platform_flags": ["ecc_enabled"],
        "forbidden_platform_flags": ["smt_enabled"],
    }
    policy("sev-snp", sev_snp)
    policy("sev-snp-revoked", sev_snp | SyntheticSevSnp(crl="revoking").policy())
    policy("sev-snp-lapsed", sev_snp | {"at": YEAR_2100})

    collaterals = [
        SyntheticTdx().terms()["collateral"],
        SyntheticTdx(fmspc="00bb00000000", tcb_status="SWHardeningNeeded").terms()["collateral"],
        SyntheticTdx(fmspc="00cc00000000", tcb_status="OutOfDate").terms()["collateral"],
    ]
    tdx = SyntheticTdx().policy() | at | {f"rtmr{n}": ["sha384:" + f"a{n}" * 48] for n in range(4)}
    policy("tdx", tdx)
    policy("tdx-as-text", tdx | {"collateral": json.dumps(collaterals[0]), "tcb_statuses": None})
    statuses = ["UpToDate", "SWHardeningNeeded"]
    policy("tdx-hosts", tdx | {"collateral": collaterals, "tcb_statuses": statuses})
    for n in range(4):
        policy(f"tdx-other-rtmr{n}", tdx | {f"rtmr{n}": ["sha384:" + other]})

    for name, provider in {
        "sev-snp": SyntheticSevSnp(**ecc),
        "sev-snp-other-guest": SyntheticSevSnp(**ecc, measurement=other),
        "sev-snp-old-guest": SyntheticSevSnp(**ecc, guest_svn=1),
        "sev-snp-old-firmware": SyntheticSevSnp(**ecc, launch_tcb={"snp": 3}),
        "sev-snp-no-ecc": SyntheticSevSnp(),
        "sev-snp-smt": SyntheticSevSnp(platform_info=0b101),
        "sev-snp-debug": SyntheticSevSnp(**ecc, guest_policy=0xB0000),
        "tdx": SyntheticTdx(),
        "tdx-other-guest": SyntheticTdx(measurement=other),
        "tdx-needs-hardening": SyntheticTdx(fmspc="00bb00000000"),
        "tdx-out-of-date": SyntheticTdx(fmspc="00cc00000000"),
    }.items():
        write(f"evidence/{name}.bin", provider.evidence(b"\x07" * 64))
    # With these, a test can bind the evidence to a fresh nonce.
    for name, key in (
        ("sev-snp", key_of("vendor vcek host", "p384")),
        ("tdx", key_of("attestation key", "p256")),
    ):
        text = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        write(f"evidence/{name}-signer.pem", text)


class StoreIn2100(RedisStore):
    """Dates its challenges in 2100, so that their records are still live when a test loads them."""

    async def execute(self, command):
        if command[0] == "claim":
            self.last_claim = command
        reply = await super().execute(command)
        return [*reply[:2], str(YEAR_2100)] if command[0] == "epoch" else reply


async def exchange(app, method, target, body=b""):
    path, _, query = target.partition("?")
    scope = {"type": "http", "method": method, "path": path, "query_string": query.encode()}
    events = asyncio.Queue()

    async def receive():
        return {"type": "http.request", "body": body}

    await app(scope | {"headers": []}, receive, events.put)
    return (await events.get())["status"], (await events.get())["body"]


async def write_redis(identity, channel):
    client = redis.asyncio.from_url(sys.argv[1], decode_responses=True)
    store, secret, started = StoreIn2100(client, namespace="agent"), os.urandom(32), asyncio.Event()

    async def handle(task):
        if task.record_id == "running":
            started.set()
            await asyncio.Future()
        if task.record_id == "denied":
            raise ReadableDenial(418, "NO_COFFEE", "this is a teapot")
        return Readable("x" * 20_000 if task.record_id == "not_kept" else "from 0.1.0: é")

    app = Callee(
        handle,
        trusted_issuers=[identity.chain.credentials[0].issuer],
        capabilities=["read"],
        channel_key=channel,
        challenge_secret=secret,
        store=store,
        store_capacity=128 << 10,
        legacy=True,
    )
    handshake = Handshake(Trust.unattested())
    peer = handshake.finish(*await exchange(app, "GET", handshake.path))
    keys = [f"ca2a-response:v1:{{agent}}:{name}" for name in ("records", "expiries")]
    requests = {}
    for name in "answered", "denied", "legacy", "not_kept", "running", "unsent":
        if name == "unsent":
            records = await client.hgetall(keys[0])
            expiries = dict(await client.zrange(keys[1], 0, -1, withscores=True))
        message = identity.build_message(peer, "read", b"payload", record_id=name)
        secrets = {"caller_secret": os.urandom(32), "session": os.urandom(32)}
        pending = danger.pending_from_secrets(peer.public_key, message, **secrets)
        path = "/ca2a/task" if name == "legacy" else "/ca2a/task/authenticated"
        body = message if name == "legacy" else pending.request_bytes
        delivery = asyncio.create_task(exchange(app, "POST", path, body))
        await (started.wait() if name == "running" else delivery)
        requests[name] = {
            "message": message.decode(),
            **{key: value.hex() for key, value in secrets.items()},
            "path": path,
            "body": body.decode(),
            "claim": store.last_claim,
        }
        if name in ("answered", "denied", "legacy"):
            status, reply = delivery.result()
            requests[name] |= {"status": status, "reply": reply.decode()}
    write("redis/requests.json", {"challenge_secret": secret.hex(), "requests": requests})
    write("redis/entries.json", {keys[0]: records, keys[1]: expiries})
    shutil.copyfile(HERE.parents[3] / "core/src/callee/store/redis.lua", HERE / "redis/script.lua")


write_keys()
holder = SigningKey.parse((HERE / "keys/signing/keygen.pem").read_bytes())
channel = ChannelKey.parse((HERE / "keys/channel/keygen.pem").read_bytes())
identity = Identity(write_chains(holder), holder)
write_policies(channel)
asyncio.run(write_redis(identity, channel))
