"""Keys as real tools write them, and the command's care with the files that options name."""

import base64
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)
from support import code_blocks, refused, run_command

from ca2a_response import Chain, ChannelKey, InvalidInput, SigningKey, Trust
from ca2a_response.revocation import InvalidRevocation, Snapshot

ROOT, HOLDER, AGENT = SigningKey.generate(), SigningKey.generate(), ChannelKey.generate()
DELEGATE = "delegate --key root.pem --subject holder.pub --scope read"
SERVE = "serve --echo --capability read --store memory --port 0 --trusted-issuer"


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")


def theirs(key):
    return load_pem_private_key(key.to_pem().encode(), None)


def spki(key, encoding=Encoding.PEM):
    return theirs(key).public_key().public_bytes(encoding, PublicFormat.SubjectPublicKeyInfo)


def shell(script):
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(autouse=True)
def _keys_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, key in ("root", ROOT), ("holder", HOLDER), ("agent", AGENT):
        Path(f"{name}.pem").write_text(key.to_pem())
        Path(f"{name}.pub").write_text(key.public_key + "\n")


@pytest.fixture
def run():
    return lambda line, *more: run_command(*line.split(), *more)


CERTIFY = "openssl req -x509 -key root.pem -subj /CN=a -out crt"
ARCHIVE = f"{CERTIFY}; openssl pkcs12 -export -inkey root.pem -in crt -keysig -passout pass:a"


@needs("openssl")
@pytest.mark.parametrize(
    "script",
    [
        "openssl pkey -in root.pem -text",
        "openssl pkey -in root.pem -outform DER",
        f"{CERTIFY}; cat root.pem; openssl x509 -in crt -text",
        f"{ARCHIVE} | openssl pkcs12 -nodes -passin pass:a",
        "echo $(cat root.pem)",
    ],
)
def test_a_key_from_openssl_is_read(script):
    assert SigningKey.parse(shell(script)).public_key == ROOT.public_key


@needs("openssl")
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (ARCHIVE, "PKCS#12"),
        ("openssl pkcs8 -topk8 -in root.pem -passout pass:a -outform DER", "encrypted"),
        ("openssl genpkey -algorithm ed448", "Ed448"),
        ("openssl ecparam -genkey -name prime256v1 -noout -outform DER", "ECDSA"),
        ("openssl genrsa 1024 | openssl rsa -traditional -outform DER", "RSA"),
    ],
)
def test_anything_else_from_openssl_is_named(script, cause):
    with refused(InvalidInput, "invalid_key", cause):
        SigningKey.parse(shell(script))


@pytest.mark.parametrize("source", ["id_ed25519", pytest.param("key.jwk", marks=needs("node"))])
def test_the_manuals_conversions(source):
    ssh = theirs(ROOT).private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    Path("id_ed25519").write_bytes(ssh)
    halves = {"d": ROOT.to_bytes(), "x": bytes.fromhex(ROOT.public_key)}
    jwk = {name: base64.urlsafe_b64encode(raw).decode().strip("=") for name, raw in halves.items()}
    Path("key.jwk").write_text(json.dumps({"kty": "OKP", "crv": "Ed25519", **jwk}))

    [script] = (block for block in code_blocks("docs/keys.md", "sh") if source in block)
    shell(script.replace("python3", sys.executable))
    assert SigningKey.parse(Path("key.pem").read_bytes()).public_key == ROOT.public_key


def test_an_argument_takes_a_public_key_as_pem(client, peer):
    assert Chain.issue(ROOT, spki(HOLDER).decode(), ["read"]).leaf.subject == HOLDER.public_key
    der = spki(AGENT, Encoding.DER)[:-32] + bytes.fromhex(peer.channel_key)
    pem = f"-----BEGIN PUBLIC KEY-----\n{base64.b64encode(der).decode()}\n-----END PUBLIC KEY-----"
    assert client(trust=Trust.pinned_key(pem)).send_task("read").assurance == "pinned"


@pytest.mark.parametrize(
    "file",
    [HOLDER.public_key.encode(), spki(HOLDER), spki(HOLDER, Encoding.DER)],
    ids=["hex", "pem", "der"],
)
def test_a_subject_is_read_from_its_file(run, file):
    Path("holder.pub").write_bytes(file)
    result = run(DELEGATE)
    assert (Chain.from_json(result.out).leaf.subject, result.err) == (HOLDER.public_key, "")


def test_a_trusted_issuer_is_read_from_its_file(run):
    Path("root.pub").write_bytes(spki(ROOT))
    run(f"{DELEGATE} --out chain.json")
    assert run("verify-chain --chain chain.json --trusted-issuer root.pub").status == 0
    assert run("verify-chain --chain chain.json --trusted-issuer holder.pub").status == 1


def test_a_pin_is_read_from_its_file(run, peer):
    Path("me.key").write_text(peer.holder_pem)
    Path("chain.json").write_text(json.dumps(peer.chain))
    Path("peer.pub").write_text(peer.channel_key)
    call = f"call {peer.reference_url} read --key me.key --chain chain.json --json --pin"
    assert json.loads(run(call, "peer.pub").out)["assurance"] == "pinned"
    assert json.loads(run(call, "agent.pub").out)["reason"] == "untrusted_peer"
    assert json.loads(run(call, "agent.pem").out)["error"].startswith("--pin: agent.pem: ")


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        (f"{DELEGATE} --key root.pub", "--key: root.pub: a .pub file"),
        (f"{SERVE} root.pub --channel-key agent.pub", "--channel-key: agent.pub: a .pub file"),
        (f"{SERVE} root.pub --challenge-secret agent.pub", "--challenge-secret: agent.pub: a .pub"),
        (f"{SERVE} root.pem", "--trusted-issuer: root.pem: the public key is a secret key"),
        ("public-key root.pub", "root.pub: a .pub file"),
        ("keygen new.PUB", "new.PUB: a .pub file"),
        (f"{DELEGATE} --subject holder.pem", "--subject: holder.pem: the public key is a secret"),
        (f"{DELEGATE} --subject absent.pub", "--subject: absent.pub: no such file"),
        (f"{DELEGATE} --subject abc", "--subject: the public key must be 64 hex digits, and has 3"),
    ],
)
def test_a_refusal_names_its_option(run, line, sentence):
    result = run(line)
    assert (result.status, result.out) == (1, "")
    assert sentence in result.err


@pytest.mark.parametrize("option", ["--key", "--subject"])
def test_a_secret_in_an_argument_is_not_shown(run, option):
    result = run(DELEGATE, f"{option}={ROOT.to_pem()}")
    assert result.status == 1
    assert option in result.err
    assert ROOT.to_pem().splitlines()[1] not in result.err


@pytest.mark.parametrize(("kind", "name"), [(SigningKey, "root.pub"), (ChannelKey, "agent.pub")])
def test_a_public_keys_file_never_becomes_a_secret(kind, name):
    with refused(InvalidInput, "invalid_key", "ca2a-response keygen NEW.pem --import-hex FILE"):
        kind.parse(Path(name).read_bytes())


@pytest.mark.parametrize(("key", "option"), [(ROOT, ""), (AGENT, "--channel")])
def test_the_manual_converts_a_secret_in_hex(run, key, option):
    Path("old.hex").write_text(key.to_bytes().hex())
    assert "--import-hex FILE" in run(f"public-key old.hex {option}").err
    [line] = (block for block in code_blocks("docs/keys.md", "sh") if "--import-hex" in block)
    assert run(f"{line.removeprefix('ca2a-response')} {option}").out == key.public_key + "\n"
    assert Path("key.pem").read_text() == key.to_pem()


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        ("keygen new.pem --import-hex root.pub", "root.pub: a .pub file"),
        ("keygen new.pem --import-hex root.pem", "needs no import"),
        (f"{DELEGATE} --subject root.key", "root.key is named like a secret"),
        (f"{DELEGATE} --not-after 1900000000000", "Unix seconds, not milliseconds"),
        (f"{DELEGATE} --not-before 1900000000000", "Unix seconds, not milliseconds"),
        ("keygen -", "not standard output"),
    ],
)
def test_a_slip_that_would_do_harm_writes_nothing(run, line, sentence):
    Path("root.key").write_text(ROOT.to_bytes().hex())
    before = set(Path().iterdir())
    result = run(line)
    assert (result.status, result.out, set(Path().iterdir())) == (1, "", before)
    assert sentence in result.err


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("--not-after 2020-01-01T00:00Z", "--not-after is in the past"),
        ("--scope a,b", "--scope 'a,b' is one capability"),
    ],
)
def test_a_likely_slip_is_granted_with_a_warning(run, options, warning):
    result = run(f"{DELEGATE} {options}")
    assert Chain.from_json(result.out).leaf.issuer == ROOT.public_key
    assert warning in result.err


def test_delegate_reports_when_the_chain_ends(run):
    parent = json.loads(run(f"{DELEGATE} --valid-for 1d --out chain.json --json").out)
    grant = "delegate --key holder.pem --chain chain.json --subject root.pub --scope read"
    result = run(f"{grant} --valid-for 30d --out longer.json --json")
    assert json.loads(result.out)["not_after"] == parent["not_after"]
    assert "when an earlier credential in it does" in result.err


def test_keygen_writes_both_files_or_neither(run):
    assert run("keygen new.pem --public-out root.pub").status == 1
    assert Path("root.pub").read_text() == ROOT.public_key + "\n"
    made = run("keygen new.pem --public-out new.pub")
    key = SigningKey.parse(Path("new.pem").read_bytes())
    assert Path("new.pub").read_text() == made.out == key.public_key + "\n"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("[]".encode("utf-16"), "UTF-16"),
        (b"\n", "empty"),
        (b"```json\n[]\n```", "code fence"),
        (b'{"a": 1 // one\n}', "comments"),
        (b'\xef\xbb\xbf{"a": [1,\n]}', "comma"),
        ("{“a”: 1}".encode(), "straight double quotes"),
        (b"{'a': 1}", "straight double quotes"),
    ],
)
def test_a_json_file_that_was_saved_wrongly_says_how(contents, cause):
    for read in Chain.from_json, Trust.from_policy, Snapshot.from_json:
        with pytest.raises((InvalidInput, InvalidRevocation), match=cause):
            read(contents)
