"""A short test of the binary that `STANDALONE` names, on any system. It needs pytest alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from test_version import VERSION

BINARY = Path(os.environ["STANDALONE"])


def way_into(root):
    """The start of a command line that runs a program with `root` as its root folder."""
    if sys.platform != "linux":
        pytest.skip("only the Linux binary is linked statically")
    for tool, *options in ["chroot", "{}"], ["unshare", "--map-root-user", "--root={}"]:
        if program := shutil.which(tool):
            trial = [program, *(option.format("/") for option in options), "true"]
            if subprocess.run(trial, capture_output=True).returncode == 0:
                return [program, *(option.format(root) for option in options)]
    pytest.skip("needs the right to use chroot, or user namespaces")


def serve_and_call(*command, **options):
    def run(line):
        return subprocess.check_output([*command, *line.split()], text=True, **options).strip()

    assert run("--version") == f"ca2a-response {VERSION}"
    root, caller = run("keygen root.pem"), run("keygen caller.pem")
    run(f"delegate --key root.pem --subject {caller} --scope read --out chain.json")
    serve = f"serve --echo --trusted-issuer {root} --capability read --port 0 --json"
    with subprocess.Popen([*command, *serve.split()], stdout=subprocess.PIPE, **options) as process:
        try:
            agent = json.loads(process.stdout.readline())
            call = f"call {agent['url']} read --key caller.pem --chain chain.json --sealed"
            assert run(f"{call} --pin {agent['channel_key']} --payload hello") == "hello"
        finally:
            process.kill()


def test_it_serves_a_call(tmp_path):
    serve_and_call(BINARY.resolve(), cwd=tmp_path)


def test_it_serves_a_call_from_an_otherwise_empty_root_folder(tmp_path):
    shutil.copy(BINARY, tmp_path / "ca2a-response")
    serve_and_call(*way_into(tmp_path), "/ca2a-response", env={})
