"""Freeze a release's folder: `checksums.py VERSION` writes VERSION.sha256 beside it."""

import hashlib
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def checksums(version: str) -> list[str]:
    """A line as `sha256sum` writes it, for each file of the folder that git does not ignore."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", version + "/"]
    names = subprocess.check_output(command, cwd=HERE, text=True).split("\0")[:-1]
    return [
        f"{hashlib.sha256((HERE / name).read_bytes()).hexdigest()}  {name}"
        for name in sorted(names)
    ]


if __name__ == "__main__":
    [version] = sys.argv[1:]
    lines = checksums(version)
    with (HERE / f"{version}.sha256").open("x") as file:
        file.writelines(line + "\n" for line in lines)
