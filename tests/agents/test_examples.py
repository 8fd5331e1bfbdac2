"""The programs in examples/ that have several parties, and those in the manual."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from contextlib import AsyncExitStack
from pathlib import Path

import httpx
import pytest
from http_app import App
from parties import COMMAND, HERE, PATIENCE, running
from servers import serving

from ca2a_response import AsyncClient, Chain, ChannelKey, Denied, Identity, SigningKey, Trust
from ca2a_response.a2a import identity_of, user_of

REPOSITORY = HERE.parents[1]
PLACEHOLDER = "https://agent.example"


def code_blocks(language, page="docs/agents.md"):
    text = (REPOSITORY / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(COMMAND.parent), prepend=os.pathsep)


def test_the_example_agent_and_its_client():
    Path("examples").symlink_to(REPOSITORY / "examples")
    _install, script = code_blocks("sh")[0].split("\n", 1)
    script = script.replace('agent.py "$root"', 'agent.py "$root" 0').replace(
        "\n}", "; echo end\n}"
    )
    command = "bash", "-c", script
    with subprocess.Popen(command, stdout=-1, text=True, start_new_session=True) as shell:
        try:
            lines = list(iter(lambda: shell.stdout.readline().strip() or "end", "end"))
        finally:
            os.killpg(shell.pid, signal.SIGKILL)
    caller = SigningKey.parse(Path("caller.pem").read_bytes()).public_key
    assert lines[-3:] == [f"Hello, {caller}", "HELLO", "THERE"]


def test_the_four_parties():
    Path("examples").symlink_to(REPOSITORY / "examples")
    _install, script = code_blocks("sh", "docs/users.md")[0].split("\n", 1)
    result = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, timeout=PATIENCE
    )
    assert (result.returncode, result.stderr) == (0, "")
    users = re.findall(r"^The \w+ user, (\w+),", result.stdout, re.MULTILINE)
    assert re.findall(r"your notes are on (.*)\.", result.stdout) == ["tides", "bees"]

    audit = COMMAND, "verify-receipt", "--policy=policy.json", "--trusted-issuer=root.pub", "--json"
    calls = json.loads(subprocess.check_output([*audit, "receipts"], cwd="audit"))["calls"]

    def path_to(call):
        above = [] if call["parent"] is None else path_to(calls[call["parent"]])
        return [*above, (call["user"], call["capability"])]

    paths = {tuple(path_to(call)) for call in calls if call["capability"] == "notes"}
    assert paths == {((user, "plan"), (user, "research"), (user, "notes")) for user in users}


def test_the_demo_ends_with_an_audit():
    command = sys.executable, REPOSITORY / "examples/python_demo_audit.py"
    _, false_claim, true_claim = subprocess.check_output(command, text=True).split("\n$ ")
    assert "FAILED plan.json: the receipt fails the check `content`" in false_claim
    assert re.search(r"\nplan: accepted.*checked: +payload.*\n`-- pay: accepted", true_claim, re.S)


def test_acting_for_a_user(parties, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "examples/four-party")
    from a2a_parts import agent_app, ask
    from hosting import Host

    async def research(context):
        return f"{user_of(context)} {list(identity_of(context).chain.leaf.scope)}"

    async def run():
        async with AsyncExitStack() as stack:
            host = Host(stack, trusted_issuers=[parties.root], receipts=True)
            onward = await host.start("research", lambda url: agent_app("a", url, research))
            names = {"ask": ask, "trust": Trust.from_policy(host.policy())}
            exec(agent_side.replace(PLACEHOLDER, onward._base_url), names)
            first = await host.start("plan", lambda url: agent_app("b", url, names["plan"]))
            trust = Trust.from_policy(host.policy())
            names["orchestrator"] = AsyncClient(first._base_url, Identity(chain, key), trust=trust)
            exec(f"async def call():\n{textwrap.indent(user_side, '  ')}  return answer", names)
            return await names["call"]()

    _, user_side, agent_side = code_blocks("python", "docs/users.md")
    key = SigningKey.generate()
    chain = Chain.issue(parties.root_key, key.public_key, ["plan", "research", "notes"])
    assert asyncio.run(run()) == f"{key.public_key} ['notes']"


@pytest.mark.parametrize("page", ["README.md", "docs/agents.md"])
def test_the_lines_that_change_are_the_examples(page):
    programs = "".join(path.read_text() for path in (REPOSITORY / "examples/a2a").glob("*.py"))
    added = re.findall(r"^\+(?:app = )?(.*)", "".join(code_blocks("diff", page)), re.MULTILINE)
    assert len(added) >= 2
    for line in added:
        assert "".join(line.split()) in "".join(programs.split())


def test_the_gateway_and_the_transport(parties, capsys):
    agent_side, *_, caller_side = code_blocks("python")
    app = App()
    app.card = b'{"data": []}'
    names = {"app": app, "root": parties.root, "identity": parties.identities["first"]}
    exec(agent_side, names)
    names["trust"] = Trust.pinned_key(names["gateway"].public_key)
    with serving(names["gateway"]) as url:
        exec(caller_side.replace(PLACEHOLDER, url), names)
        with pytest.raises(Denied):
            names["http"].get(f"{url}/admin/echo")
    assert capsys.readouterr().out == "200 pinned\n[]\n"
    assert app.targets == ["/v1/models"] * 2


def test_the_two_commands(parties):
    def start(script, placeholder, url):
        assert placeholder in script
        script = f"root={parties.root}; exec {script.strip()} --port 0 --json"
        return running(["bash", "-c", script.replace(placeholder, url)])

    key = ChannelKey.generate()
    Path("agent.pem").write_text(key.to_pem())
    Path("agent.pub").write_text(key.public_key + "\n")
    Path("card.json").symlink_to(HERE / "card.json")
    Path("caller.pem").symlink_to(parties.folder / "first.pem")
    Path("caller.pub").write_text(parties.subjects["first"])
    Path("chain.json").symlink_to(parties.folder / "first.json")
    *_, serve, proxy = code_blocks("sh")
    with (
        serving(App()) as upstream,
        start(serve, "http://127.0.0.1:9999", upstream) as server,
        start(proxy, PLACEHOLDER, server.url) as beside,
    ):
        response = httpx.get(f"{beside.url}/echo", trust_env=False, timeout=PATIENCE)
    assert ["ca2a-user", parties.subjects["first"]] in response.json()["headers"]
