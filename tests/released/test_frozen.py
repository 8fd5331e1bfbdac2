"""No file of a release's folder is edited, added or removed."""

import pytest
from checksums import HERE, checksums

VERSIONS = sorted({path.name.removesuffix(".sha256") for path in HERE.glob("[0-9]*")})


@pytest.mark.parametrize("version", VERSIONS)
def test_a_release_is_as_it_was_frozen(version):
    frozen = (HERE / f"{version}.sha256").read_text().splitlines()
    differing = {line.split(maxsplit=1)[1] for line in set(frozen) ^ set(checksums(version))}
    assert not differing, "frozen files never change; see tests/released/README.md"
