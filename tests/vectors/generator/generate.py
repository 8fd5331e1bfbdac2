"""Write the vector files, one case to a line: generate.py [FOLDER]."""

import json
import sys
from pathlib import Path

import caller
import canonical
import key_files
import receipt_cases
import responder
import revocation
import sealed_cases

GROUPS = {
    "canonical": lambda: {"cases": list(canonical.cases())},
    "caller": lambda: {"cases": list(caller.cases())},
    "responder": lambda: {"cases": list(responder.cases())},
    "keys": lambda: {"cases": list(key_files.cases())},
    "sealed": sealed_cases.sections,
    "revocation": revocation.sections,
    "receipts": receipt_cases.sections,
}


def render_section(value):
    if isinstance(value, list):
        return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"
    return json.dumps(value)


def render(group):
    sections = {"version": 1, "evidence": "synthetic cryptography", **GROUPS[group]()}
    cases = sections["cases"] + sections.get("http_cases", [])
    for case in cases:
        case["id"] = f"{group}/{case['id']}"
    if len({case["id"] for case in cases}) != len(cases):
        raise AssertionError(f"two {group} cases share an ID")
    members = (f'"{name}": {render_section(value)}' for name, value in sections.items())
    return "{" + ", ".join(members) + "}\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]
    for group in GROUPS:
        (folder / f"{group}.json").write_text(render(group))
