"""examples/a2a, and the examples in docs/agents.md and the README."""

import os
import re
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
from http_app import App
from parties import COMMAND, HERE, PATIENCE, running
from servers import serving

from ca2a_response import ChannelKey, Denied, SigningKey, Trust

REPOSITORY = HERE.parents[1]
PLACEHOLDER = "https://agent.example"


def code_blocks(language, page="docs/agents.md"):
    text = (REPOSITORY / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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


@pytest.mark.parametrize("page", ["README.md", "docs/agents.md"])
def test_the_lines_that_change_are_the_examples(page):
    programs = "".join(path.read_text() for path in (REPOSITORY / "examples/a2a").glob("*.py"))
    added = re.findall(r"^\+(?:app = )?(.*)", "".join(code_blocks("diff", page)), re.MULTILINE)
    assert len(added) >= 2
    for line in added:
        assert "".join(line.split()) in "".join(programs.split())


def test_the_gateway_and_the_transport(parties, capsys):
    agent_side, caller_side = code_blocks("python")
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
    _, serve, proxy = code_blocks("sh")
    with (
        serving(App()) as upstream,
        start(serve, "http://127.0.0.1:9999", upstream) as server,
        start(proxy, PLACEHOLDER, server.url) as beside,
    ):
        response = httpx.get(f"{beside.url}/echo", trust_env=False, timeout=PATIENCE)
    assert ["ca2a-subject", parties.subjects["first"]] in response.json()["headers"]
