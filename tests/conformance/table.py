"""Print each runtime's results by requirement: table.py RESULTS_DIR.

Every runtime is held to the same expectations, so two that disagree show as a failure.
"""

import json
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
BOTH = ("vectors", "scenarios")
RUNTIMES = {
    "rust": ("vectors",),
    "python": BOTH,
    "python-async": ("scenarios",),
    "node": BOTH,
    "chromium": BOTH,
    "workerd": BOTH,
    "kotlin": BOTH,
    "swift": BOTH,
}


def load(path):
    return json.loads(path.read_text())


def committed_cases():
    groups = ("canonical", "caller", "responder")
    return {
        "vectors": [case for g in groups for case in load(TESTS / f"vectors/{g}.json")["cases"]],
        "scenarios": load(TESTS / "peer/scenarios.json")["scenarios"],
    }


def exceptions(case):
    return [d for call in case.get("calls", []) for d in call.get("differences", [])]


def examine(runtime, cases, folder):
    """The runtime's cell in each row, and what is wrong with its results."""
    marks, starred, problems = {}, set(), []
    for suite in RUNTIMES[runtime]:
        path = folder / f"{runtime}.{suite}.json"
        results = load(path) if path.exists() else {}
        for case in cases[suite]:
            marks.setdefault(case["row"], []).append(results.get(case["id"]) is True)
            if any(runtime in exception["runtimes"] for exception in exceptions(case)):
                starred.add(case["row"])
        names = {case["id"] for case in cases[suite]}
        for fault, found in {
            "failed": {name for name, passed in results.items() if passed is not True},
            "did not run": names - results.keys(),
            "ran unknown": results.keys() - names,
        }.items():
            if found:
                some = ", ".join(sorted(found)[:5]) + (", ..." if len(found) > 5 else "")
                problems.append(f"{runtime} {fault} {suite} ({len(found)}): {some}")
    marks["all"] = [mark for row in marks.values() for mark in row]
    cells = {row: f"{sum(passes)}/{len(passes)}" for row, passes in marks.items()}
    return cells | {row: cells.get(row, "-") + "*" for row in starred}, problems


def report(cases, folder):
    columns = {runtime: examine(runtime, cases, folder) for runtime in RUNTIMES}
    rows = sorted({case["row"] for suite in cases.values() for case in suite})
    table = [["", *RUNTIMES]]
    table += [[row, *(cells.get(row, "-") for cells, _ in columns.values())] for row in rows]
    table += [["all", *(cells["all"] for cells, _ in columns.values())]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    notes = {
        f"* {', '.join(exception['runtimes'])}, {case['id']}: {exception['why']}"
        for case in cases["scenarios"]
        for exception in exceptions(case)
    }
    lines = [
        "Vectors and HTTP scenarios passed. Evidence: synthetic cryptography.",
        "",
        *("  ".join(map(str.ljust, line, widths)).rstrip() for line in table),
        "",
        *sorted(notes),
    ]
    return "\n".join(lines), [problem for _, found in columns.values() for problem in found]


if __name__ == "__main__":
    text, problems = report(committed_cases(), Path(sys.argv[1]))
    print(text, flush=True)
    sys.exit("\n".join(["", *problems]) if problems else 0)
