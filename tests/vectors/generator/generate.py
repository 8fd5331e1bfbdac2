"""Write the vector files, one case to a line: generate.py [FOLDER]."""

import json
import sys
from pathlib import Path

import caller
import canonical
import responder

GROUPS = {"canonical": canonical, "caller": caller, "responder": responder}


def render(group):
    cases = [{**case, "id": f"{group}/{case['id']}"} for case in GROUPS[group].cases()]
    if len({case["id"] for case in cases}) != len(cases):
        raise AssertionError(f"two {group} cases share an ID")
    lines = ",\n".join(map(json.dumps, cases))
    return f'{{"version": 1, "evidence": "synthetic cryptography", "cases": [\n{lines}\n]}}\n'


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]
    for group in GROUPS:
        (folder / f"{group}.json").write_text(render(group))
