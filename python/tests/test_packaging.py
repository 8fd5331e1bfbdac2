"""Each way of installing the package gives one that makes a call, away from the checkout."""

import json
import os
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from support import REPOSITORY, code_blocks, run

VERSION = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]["package"]["version"]


def maturin(*arguments):
    """Run maturin with the Makefile's settings, so that it reuses what make has compiled."""
    program, environment = Path(sys.prefix, "bin/maturin"), os.environ | {"VIRTUAL_ENV": sys.prefix}
    run(program, *arguments, cwd=REPOSITORY / "python", env=environment)


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """The `bin` of an environment that has neither the package nor the reference."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / "bin"


@pytest.fixture
def install_and_call(scripts, peer, key, tmp_path):
    def install_and_call(command):
        environment = os.environ | {
            "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}",
            # Builds from source reuse the dependencies that the suite's own build compiled.
            "CARGO_TARGET_DIR": os.environ.get("CARGO_TARGET_DIR", str(REPOSITORY / "target")),
            "MATURIN_PEP517_ARGS": "--profile dev",
            "PIP_CACHE_DIR": str(tmp_path / "cache"),
        }
        run(scripts / "pip", "uninstall", "--yes", "ca2a-response")
        run("bash", "-ec", command, cwd=REPOSITORY, env=environment)

        (tmp_path / "chain.json").write_text(json.dumps(peer.chain))
        (tmp_path / "caller.pem").write_text(key.to_pem())
        call = f"call {peer.reference_url} read --key caller.pem --chain chain.json --unattested"
        assert "accepted" in run(scripts / "ca2a-response", *call.split(), cwd=tmp_path)
        assert run(scripts / "ca2a-response", "--version") == f"ca2a-response {VERSION}\n"
        assert "ca2a-runtime" not in run(scripts / "pip", "list")

    return install_and_call


def test_the_wheel(install_and_call, tmp_path):
    """`make walk` tests the optimized one."""
    optimized_core = "profile.dev.package.ca2a-response.opt-level=2"
    maturin("build", "--locked", "--config", optimized_core, "--out", tmp_path)
    [wheel] = tmp_path.glob(f"ca2a_response-{VERSION}-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert {"py.typed", "_native.pyi", "LICENSE"} <= names
    install_and_call(f"pip install '{wheel}'")


def test_the_sdist(install_and_call, tmp_path):
    maturin("sdist", "--out", tmp_path)
    install_and_call(f"pip install '{tmp_path}/ca2a_response-{VERSION}.tar.gz'")


@pytest.mark.parametrize("command", code_blocks("docs/python.md", "sh")[0].splitlines())
def test_the_documented_commands(install_and_call, command):
    install_and_call(command)


def test_the_stubs_match_the_bridge(tmp_path):
    run(sys.executable, "-m", "mypy.stubtest", "ca2a_response._native", cwd=tmp_path)
