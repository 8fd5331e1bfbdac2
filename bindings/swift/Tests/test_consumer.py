"""A separate project builds against the packed package, and runs every Swift example."""

import json
import os
import plistlib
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
# The names by which code reaches each kind of API that Apple wants a reason for.
REQUIRED_REASON_APIS = {
    "SystemBootTime": r"clock_gettime|mach_absolute_time|systemUptime|ContinuousClock",
    "FileTimestamp": r"[fl]?stat(at)?(64)?|f?getattrlist\w*|\w*(reation|odification)Date\w*",
    "DiskSpace": r"f?statv?fs(64)?|volume\w+Capacity\w*|system(Free)?Size",
    "ActiveKeyboards": r"activeInputModes",
    "UserDefaults": r"UserDefaults",
}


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
        agent |= {"GATEWAY_SIGNER": gateway["signer"], "ROOT_KEY": gateway["root_key"]}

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


def test_the_manual_and_its_recipes_run_as_one_program(run):
    recipes = (REPOSITORY / "examples/recipes.swift").read_text()
    assert_prints_its_comments(run, "\n".join([*swift_blocks("docs/swift.md")[1:], recipes]))


def test_the_example_is_the_manuals_first_call():
    manifest, first_call, *_ = swift_blocks("docs/swift.md")
    assert (EXAMPLE / "Sources/main.swift").read_text() == first_call
    in_checkout = manifest.replace('"../CA2AResponse"', '"../../bindings/swift"')
    assert (EXAMPLE / "Package.swift").read_text() == in_checkout


def test_an_app_gets_a_privacy_manifest_for_the_apis_in_use(run):
    assert run("import CA2AResponse\n").returncode == 0
    [bundled] = (PROJECT / ".build/debug").glob("CA2AResponse_*/**/PrivacyInfo.xcprivacy")
    declared = plistlib.loads(bundled.read_bytes())["NSPrivacyAccessedAPITypes"]
    assert all(api["NSPrivacyAccessedAPITypeReasons"] for api in declared)

    package = FOLDER / "CA2AResponse"
    imports = subprocess.check_output(["nm", "-u", *package.glob("Libraries/**/*.a")], text=True)
    sources = [path.read_text() for path in package.glob("Sources/**/*.swift")]
    code = "\n".join([imports, *sources])
    used = [
        kind for kind, api in REQUIRED_REASON_APIS.items() if re.search(rf"\b_?({api})\b", code)
    ]
    assert {api["NSPrivacyAccessedAPIType"] for api in declared} == {
        f"NSPrivacyAccessedAPICategory{kind}" for kind in used
    }


def test_generated_names_are_not_exported(run):
    result = run("import CA2AResponse\nprint(FfiTrust.self)\n")
    assert "cannot find 'FfiTrust' in scope" in result.stdout + result.stderr


def test_the_archive_has_the_workspaces_version():
    workspace = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]
    assert ARCHIVE.name.startswith(f"CA2AResponse-{workspace['package']['version']}-")
