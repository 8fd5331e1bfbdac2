"""Every manifest and page names the version in Cargo.toml. `--locked` holds Cargo's locks to it."""

import json
import re
import tomllib
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
VERSION = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]["package"]["version"]


def read(name):
    return (REPOSITORY / name).read_text()


def test_npm():
    package, lock = (json.loads(read(name)) for name in ("package.json", "package-lock.json"))
    assert {package["version"], lock["version"], lock["packages"][""]["version"]} == {VERSION}


@pytest.mark.parametrize("project", ["bindings", "examples", "bench"])
def test_maven(project):
    ours = r"<artifactId>ca2a-response</artifactId>\s*<version>(.*)</version>"
    assert re.findall(ours, read(f"{project}/kotlin/pom.xml")) == [VERSION]


def test_the_packages_that_the_manual_names():
    manual = "".join(map(read, ["README.md", *REPOSITORY.glob("docs/*.md")]))
    assert set(re.findall(r"(?i)ca2a[-_]?response(?:-tokio)?[-:@](\d+\.\d+\.\d+)", manual)) == {
        VERSION
    }


def test_the_changelog():
    assert re.search(r"(?m)^## (?!Unreleased$)(\S+)", read("CHANGELOG.md"))[1] == VERSION
