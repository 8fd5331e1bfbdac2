"""`make walk`: each language's first example runs from the packages in dist/, in a clean folder.

The code is the manual's own. Only the install commands differ, which name the packages here, and
the agent's port, which is a free one.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from test_version import REPOSITORY, VERSION, read

AGENT_IN_THE_README = "http://127.0.0.1:8000"
PAGES = {
    "python": "README.md",
    "js": "docs/javascript.md",
    "kotlin": "docs/kotlin.md",
    "swift": "docs/swift.md",
    "rust": "docs/rust.md",
}


def blocks(language, page="README.md"):
    return re.findall(rf"(?ms)^```{language}(?:,no_run)?\n(.*?)^```$", read(page))


def package(pattern):
    found = list(REPOSITORY.glob(f"dist/{pattern}"))
    assert len(found) == 1, f"dist/ must have one {pattern}: empty it, and run `make dist`"
    return found[0]


def unpack(pattern, folder):
    with tarfile.open(package(pattern)) as archive:
        archive.extractall(folder, filter="data")


def run(*command, **variables):
    return subprocess.check_output(command, text=True, env=os.environ | variables)


@contextmanager
def started(*command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options
    ) as process:
        try:
            yield process.stdout
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def wheel():
    return package(f"ca2a_response-{VERSION}-*.whl")


@pytest.fixture(scope="module")
def scripts(tmp_path_factory, wheel):
    """The `bin` of an environment that has the wheel and its dependencies alone."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", wheel)
    return folder / "bin"


@pytest.fixture(scope="module")
def agent(tmp_path_factory, scripts):
    """The README's agent: its `url`, its `channel_key`, and the `folder` of the files it made."""
    [block] = [block for block in blocks("sh") if "ca2a-response serve" in block]
    script = re.sub(r"(?m)^pip install .*\n", "", block).rstrip() + " --port 0 --json"
    folder, path = tmp_path_factory.mktemp("agent"), f"{scripts}:{os.environ['PATH']}"
    with started("bash", "-ec", script, cwd=folder, env=os.environ | {"PATH": path}) as lines:
        yield json.loads(next(line for line in lines if '"url"' in line)) | {"folder": folder}


@pytest.fixture
def enter(agent, monkeypatch):
    """Moves to a new folder that has the agent's files."""
    return lambda folder: monkeypatch.chdir(shutil.copytree(agent["folder"], folder))


@pytest.fixture(autouse=True)
def _in_a_clean_folder(enter, tmp_path):
    enter(tmp_path / "project")


def write_example(language, path, agent):
    found = blocks(language, PAGES[language])
    [program] = [block for block in found if "swift-tools-version" not in block]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(program.replace(AGENT_IN_THE_README, agent["url"]))


def test_no_language_is_left_out():
    languages = set(re.findall(r"(?m)^```(\w+)", read("README.md")))
    assert languages <= {"sh", "python", "diff", "text", "mermaid"}


def test_python(scripts, agent):
    write_example("python", "main.py", agent)
    assert "pinned" in run(scripts / "python", "main.py")


@pytest.mark.skipif(sys.platform != "linux", reason="only a Linux wheel needs glibc")
def test_the_wheel_needs_no_more_than_glibc_2_17(wheel):
    assert "manylinux_2_17_" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        library = archive.extract("ca2a_response/_native.abi3.so")
    versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", library))
    assert max(map(int, versions)) <= 17
    assert not re.search("RPATH|RUNPATH", run("readelf", "--dynamic", library))


def test_the_wheel_passes_the_workflows_test(scripts):
    run(scripts / "pip", "install", "pytest")
    run(scripts / "pytest", REPOSITORY / "tests/packaging/installed_wheel.py")


def test_the_binary_passes_the_workflows_test():
    binary = package(f"ca2a-response-{VERSION}-*-*-*")
    test = REPOSITORY / "tests/packaging/standalone_command.py"
    run(sys.executable, "-m", "pytest", test, STANDALONE=str(binary))


def test_a2a(scripts, wheel):
    """The README has only the lines that change. tests/agents holds them to these programs."""
    shutil.copytree(REPOSITORY / "examples/a2a", ".", dirs_exist_ok=True)
    run(scripts / "pip", "install", f"{wheel}[a2a]", "a2a-sdk[http-server]")
    command = scripts / "ca2a-response"
    root, caller = (
        run(command, "public-key", f"{name}.pem").strip() for name in ("root", "caller")
    )
    run(
        command, *f"delegate --key root.pem --subject {caller} --scope agent --out a2a.json".split()
    )
    with started(scripts / "python", "agent.py", root, "0") as lines:
        arguments = *next(lines).split(), "a2a.json", "caller.pem", "hello"
        assert "HELLO" in run(scripts / "python", "client.py", *arguments)


def test_javascript(agent):
    Path("package.json").write_text("{}")
    run("npm", "install", "--no-audit", "--no-fund", package(f"ca2a-response-{VERSION}.tgz"))
    write_example("js", "main.mjs", agent)
    assert "pinned" in run("node", "main.mjs")


def test_kotlin(agent):
    jar, pom = (package(f"ca2a-response-{VERSION}.{kind}") for kind in ("jar", "pom"))
    maven = "mvn", "--batch-mode", "--quiet"
    run(*maven, "install:install-file", f"-Dfile={jar}", f"-DpomFile={pom}")
    shutil.copy(REPOSITORY / "examples/kotlin/pom.xml", ".")
    write_example("kotlin", "src/main/kotlin/Main.kt", agent)
    run(*maven, "compile", "dependency:copy-dependencies")
    assert Path("target/dependency", jar.name).read_bytes() == jar.read_bytes()
    classes = "target/classes:target/dependency/*"
    assert "pinned" in run("java", "-cp", classes, "MainKt", agent["url"], agent["channel_key"])


def test_swift(agent, enter):
    # Inside the checkout, which is all that a chrooted Swift can see.
    with tempfile.TemporaryDirectory(dir=REPOSITORY / "build") as folder:
        unpack(f"CA2AResponse-{VERSION}-*.tar.gz", folder)
        enter(Path(folder, "project"))
        Path("Package.swift").write_text(blocks("swift", "docs/swift.md")[0])
        write_example("swift", "Sources/main.swift", agent)
        command = REPOSITORY / "tools/with-swift", "swift", "run"
        assert "pinned" in run(*command, AGENT_URL=agent["url"], AGENT_KEY=agent["channel_key"])


def test_rust(tmp_path, agent):
    run("cargo", "init", "--vcs", "none")
    run("cargo", "add", "tokio", "--features", "macros,rt-multi-thread")
    # One package asks a registry for the other.
    with open("Cargo.toml", "a") as manifest:
        manifest.write(f"[patch.crates-io]\nca2a-response.path = '../ca2a-response-{VERSION}'\n")
    for crate in (f"ca2a-response-{VERSION}", f"ca2a-response-tokio-{VERSION}"):
        unpack(f"{crate}.crate", tmp_path)
        run("cargo", "add", "--path", tmp_path / crate)
    write_example("rust", "src/main.rs", agent)
    assert "pinned" in run("cargo", "run", "--quiet", agent["url"])
