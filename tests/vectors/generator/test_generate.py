from pathlib import Path

import generate
import pytest


@pytest.mark.parametrize("group", generate.GROUPS)
def test_the_committed_vectors_are_what_the_generator_gives(group):
    committed = Path(__file__).parents[1] / f"{group}.json"
    assert generate.render(group).splitlines() == committed.read_text().splitlines()
