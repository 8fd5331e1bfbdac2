"""Every example in the docs runs, against a reference agent on loopback."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    COMMAND,
    REPOSITORY,
    code_blocks,
    public_data,
    reference_agent,
    run,
    sealed_agent,
)

from ca2a_response import ChannelKey, SigningKey
from ca2a_response.callee import MemoryStore, Sealed

PLACEHOLDER = "https://agent.example"


def aimed_at(url, code):
    assert not re.search("https?://", code.replace(PLACEHOLDER, "")), "an example calls elsewhere"
    return code.replace(PLACEHOLDER, url)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(COMMAND.parent), prepend=os.pathsep)


@pytest.fixture
def _callers_files(peer, key):
    Path("chain.json").write_text(json.dumps({"chain": peer.chain}))
    Path("caller.pem").write_text(key.to_pem())
    Path("agent.pub").write_text(peer.channel_key + "\n")


@pytest.mark.usefixtures("_callers_files")
@pytest.mark.parametrize("name", ["python_recipes.py", "python_migration.py"])
def test_python_examples(peer, name):
    program = (REPOSITORY / "examples" / name).read_text()
    assert "send_task" in program
    run(sys.executable, "-c", aimed_at(peer.reference_url, program))


@pytest.mark.usefixtures("_callers_files")
def test_the_sealed_examples(peer):
    [in_the_manual] = code_blocks("docs/python.md", "python")
    program = (REPOSITORY / "examples/python_sealed_recipes.py").read_text()
    script = next(block for block in code_blocks("docs/cli.md", "sh") if "--sealed" in block)
    Path("report.pdf").write_bytes(bytes(2_000_000))

    def handle(task):
        return Sealed.json({"score": 0.5}) if task.sealed else None

    root, channel_key = peer.root_key, ChannelKey.generate()
    settings = {"receipts": True, "channel_key": channel_key, "store": MemoryStore()}
    with sealed_agent(handle, root, **settings) as (url, key):
        Path("agent.pub").write_text(key)
        Path("signer.pub").write_text(channel_key.signer + "\n")
        Path("root.pub").write_text(root + "\n")
        said = run(sys.executable, "-c", aimed_at(url, in_the_manual))
        assert said.splitlines() == ['pinned {"score":0.5}', """b'{"score":0.5}'"""]
        output = run(sys.executable, "-c", aimed_at(url, program))
        run("bash", "-ec", aimed_at(url, script))
    assert output.count("0.5") == 3
    assert "read accepted ['payload', 'output']" in output
    assert Path("result.json").read_text() == '{"score":0.5}'


def test_the_example_that_installs_the_adapter():
    [program] = code_blocks("docs/migrating.md", "python")
    check = "from ca2a_runtime.transport import client; print(client.PendingResponse.__module__)"
    assert run(sys.executable, "-c", program + check) == "ca2a_response.reference\n"


def test_the_revocation_example():
    [program, *_] = code_blocks("docs/revocation.md", "python")
    assert run(sys.executable, "-c", program) == "CREDENTIAL_REVOKED 0\n"


def test_the_readmes_first_call():
    [program] = code_blocks("README.md", "python")
    install, script = code_blocks("README.md", "sh")[1].split("\n", 1)
    assert install in code_blocks("docs/python.md", "sh")[0]
    # The script ends in `serve`, here on a free port.
    command = "bash", "-ec", script.rstrip() + " --port 0 --json"
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as shell:
        try:
            url = json.loads(next(line for line in shell.stdout if b'"url"' in line))["url"]
            output = run(sys.executable, "-c", program.replace("http://127.0.0.1:8000", url))
        finally:
            os.killpg(shell.pid, signal.SIGTERM)
    assert output == "pinned only the agent can read this\n"


def shell_examples(*subcommands):
    wanted = re.compile(rf"^ca2a-response ({'|'.join(subcommands)}) ", re.MULTILINE)
    blocks = [block for block in code_blocks("docs/cli.md", "sh") if wanted.search(block)]
    blocks = [block for block in blocks if "--sealed" not in block]
    assert len(blocks) >= len(subcommands)
    return "\n".join(blocks)


def test_the_commands_examples():
    run("bash", "-ec", shell_examples("keygen", "delegate", "revoke", "verify-chain"))
    root = SigningKey.parse(Path("root.pem").read_bytes())
    with reference_agent(root.public_key) as (url, node):
        Path("agent.pub").write_text(node.channel_public_key + "\n")
        output = run("bash", "-ec", aimed_at(url, shell_examples("call")))
    assert len(re.findall(r'outcome"?: +"?accepted', output)) == 2


def test_the_inspect_examples():
    data = public_data()
    for name in "report.bin", "vcek.pem", "ask.pem", "ark.pem":
        shutil.copy(data / f"sev-snp/milan-{name}", name)
    for name in "quote.bin", "collateral.json":
        shutil.copy(data / f"tdx/v4-{name}", name)
    output = run("bash", "-ec", shell_examples("inspect"))
    assert re.findall(r"^platform: +(.*)", output, re.MULTILINE) == ["sev-snp", "tdx"]


@pytest.mark.usefixtures("_callers_files")
def test_the_example_program(peer):
    arguments = peer.reference_url, peer.channel_key, "chain.json", "caller.pem"
    output = run(sys.executable, REPOSITORY / "examples/python.py", *arguments)
    assert output.startswith("accepted (assurance: pinned)")


def test_one_trace_crosses_two_hops():
    output = run(sys.executable, REPOSITORY / "examples/tracing.py")
    spans = {span["context"]["span_id"]: span for span in map(json.loads, output.splitlines())}
    assert len({span["context"]["trace_id"] for span in spans.values()}) == 1
    span = next(span for span in spans.values() if "ca2a.outcome" in span["attributes"])
    path = [span["name"].split()[0]]
    while span := spans.get(span["parent_id"]):
        path.append(span["name"].split()[0])
    assert path == ["POST", "send", "POST", "send"]


def test_the_demo():
    output = run(sys.executable, REPOSITORY / "examples/python_demo.py")
    outcomes = re.findall(r"^\d\. .*\n +(\w+):", output, re.MULTILINE)
    assert outcomes == ["accepted", "denied", "unauthenticated", "lost"]
    assert "MAC does not verify" in output


def test_the_sealed_demo():
    output = run(sys.executable, REPOSITORY / "examples/python_demo_sealed.py")
    assert re.findall(r"output: (.*) \n +(\w+):", output) == [
        ("ONLY THE CALLER CAN READ THIS", "accepted"),
        ("ONLY THE CALLER", "lost"),
    ]
