"""A separate project builds against the packed package, and runs every Swift example."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tomllib

import pytest

from with_peer import REPOSITORY, WITH_SWIFT, peer_and_agents

ARCHIVE = REPOSITORY / os.environ["SWIFT_ARCHIVE"]
EXAMPLE = REPOSITORY / "examples/swift-call"
# Inside the checkout, which is all that a chrooted Swift can see.
FOLDER = REPOSITORY / "build/swift/consumer"
PROJECT = FOLDER / "project"


def swift_blocks(page):
    return re.findall(r"^```swift\n(.*?)^```$", (REPOSITORY / page).read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def run():
    """Builds a program with the manual's own manifest, and runs it against three agents."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    (PROJECT / "Sources").mkdir(parents=True)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(FOLDER, filter="data")
    (PROJECT / "Package.swift").write_text(swift_blocks("docs/swift.md")[0])

    with peer_and_agents() as details:
        sealed, gateway = details["sealed_agent"], details["gateway"]
        (PROJECT / "chain.json").write_text(json.dumps({"chain": details["chain"]}))
        (PROJECT / "caller.pem").write_text(details["holder_pem"])
        (PROJECT / "sealed-chain.json").write_text(sealed["chain"])
        (PROJECT / "gateway-chain.json").write_text(gateway["chain"])
        agent = {"AGENT_URL": details["reference_url"], "AGENT_KEY": details["channel_key"]}
        agent |= {"SEALED_URL": sealed["url"], "SEALED_KEY": sealed["channel_key"]}
        agent |= {"GATEWAY_URL": gateway["url"], "GATEWAY_KEY": gateway["channel_key"]}

        def run(program):
            (PROJECT / "Sources/main.swift").write_text(program)
            command = [WITH_SWIFT, "swift", "run", "call"]
            return subprocess.run(
                command, cwd=PROJECT, env=os.environ | agent, capture_output=True, text=True
            )

        yield run


def assert_prints_its_comments(run, program):
    result = run(program)
    assert result.returncode == 0, result.stdout + result.stderr
    promised = re.findall(r"print\(.*\)  // (.*)", program)
    assert promised
    assert result.stdout.splitlines() == promised


def test_the_manual_runs_as_one_program(run):
    assert_prints_its_comments(run, "\n".join(swift_blocks("docs/swift.md")[1:]))


def test_the_example_is_the_manuals_first_call():
    manifest, first_call, *_ = swift_blocks("docs/swift.md")
    assert (EXAMPLE / "Sources/main.swift").read_text() == first_call
    in_checkout = manifest.replace('"../CA2AResponse"', '"../../bindings/swift"')
    assert (EXAMPLE / "Package.swift").read_text() == in_checkout


def test_the_readme_runs(run):
    assert_prints_its_comments(run, "\n".join(swift_blocks("README.md")))


def test_generated_names_are_not_exported(run):
    result = run("import CA2AResponse\nprint(FfiTrust.self)\n")
    assert "cannot find 'FfiTrust' in scope" in result.stdout + result.stderr


def test_the_archive_has_the_workspaces_version():
    workspace = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]
    assert ARCHIVE.name.startswith(f"CA2AResponse-{workspace['package']['version']}-")
