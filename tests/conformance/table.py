"""Print each runtime's results by requirement: table.py RESULTS_DIR.

Every runtime is held to the same expectations, so two that disagree show as a failure.
"""

import json
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
BOTH = ("vectors", "scenarios")
RUNTIMES = {
    "rust": BOTH,
    "python": BOTH,
    "python-async": ("scenarios",),
    "node": BOTH,
    "chromium": BOTH,
    "workerd": BOTH,
    "kotlin": BOTH,
    "swift": BOTH,
}
# The runtimes that make sealed calls. Each must have results for the same suites as above.
SEALED_RUNTIMES = [
    "rust",
    "python",
    "python-async",
    "node",
    "chromium",
    "workerd",
    "kotlin",
    "swift",
]
VECTOR_RUNTIMES = [runtime for runtime, suites in RUNTIMES.items() if "vectors" in suites]


def load(path):
    return json.loads(path.read_text())


def committed_cases():
    groups = ("canonical", "caller", "responder")
    return {
        "vectors": [case for g in groups for case in load(TESTS / f"vectors/{g}.json")["cases"]],
        "scenarios": load(TESTS / "peer/scenarios.json")["scenarios"],
    }


def http_runtimes(target):
    """Kotlin and Swift take a URL, so they cannot pass on a target that is not a plain path."""
    is_path = target.startswith("/") and "#" not in target
    return ["rust", "kotlin", "swift"] if is_path else ["rust"]


def committed_sealed_cases():
    vectors = load(TESTS / "vectors/sealed.json")
    http_cases = [
        {**case, "only": http_runtimes(vectors["requests"][case["request"]]["http"]["target"])}
        for case in vectors["http_cases"]
    ]
    return {
        "vectors": vectors["cases"] + http_cases,
        "scenarios": load(TESTS / "peer/sealed_scenarios.json")["scenarios"],
    }


def committed_vectors(group):
    return {"vectors": load(TESTS / f"vectors/{group}.json")["cases"], "scenarios": []}


def exceptions(case):
    return [d for call in case.get("calls", []) for d in call.get("differences", [])]


def examine(runtime, cases, folder, prefix):
    """The runtime's cell in each row, and what is wrong with its results."""
    marks, starred, problems = {}, set(), []
    for suite in RUNTIMES[runtime]:
        path = folder / f"{runtime}.{prefix}{suite}.json"
        results = load(path) if path.exists() else {}
        required = [case for case in cases[suite] if runtime in case.get("only", RUNTIMES)]
        for case in required:
            marks.setdefault(case["row"], []).append(results.get(case["id"]) is True)
            if any(runtime in exception["runtimes"] for exception in exceptions(case)):
                starred.add(case["row"])
        names = {case["id"] for case in required}
        for fault, found in {
            "failed": {name for name, passed in results.items() if passed is not True},
            "did not run": names - results.keys(),
            "ran unknown": results.keys() - names,
        }.items():
            if found:
                some = ", ".join(sorted(found)[:5]) + (", ..." if len(found) > 5 else "")
                problems.append(f"{runtime} {fault} {prefix}{suite} ({len(found)}): {some}")
    marks["all"] = [mark for row in marks.values() for mark in row]
    cells = {row: f"{sum(passes)}/{len(passes)}" for row, passes in marks.items()}
    return cells | {row: cells.get(row, "-") + "*" for row in starred}, problems


def report(cases, folder, runtimes=RUNTIMES, prefix=""):
    """One table. `prefix` starts the name of each of its suites."""
    columns = {runtime: examine(runtime, cases, folder, prefix) for runtime in runtimes}
    rows = sorted({case["row"] for suite in cases.values() for case in suite})
    table = [["", *runtimes]]
    table += [[row, *(cells.get(row, "-") for cells, _ in columns.values())] for row in rows]
    table += [["all", *(cells["all"] for cells, _ in columns.values())]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    notes = {
        f"* {', '.join(exception['runtimes'])}, {case['id']}: {exception['why']}"
        for case in cases["scenarios"]
        for exception in exceptions(case)
    }
    lines = [
        *("  ".join(map(str.ljust, line, widths)).rstrip() for line in table),
        "",
        *sorted(notes),
    ]
    return "\n".join(lines), [problem for _, found in columns.values() for problem in found]


def idle_losses(folder):
    for path in sorted(folder.glob("*.idle.json")):
        counts = (f"{name} {o.count('lost')} of {len(o)}" for name, o in sorted(load(path).items()))
        yield f"{path.name.removesuffix('.idle.json')}: {', '.join(counts)}"


def all_reports(folder):
    base, problems = report(committed_cases(), folder)
    sealed, sealed_problems = report(committed_sealed_cases(), folder, SEALED_RUNTIMES, "sealed-")
    revocation, revocation_problems = report(
        committed_vectors("revocation"), folder, VECTOR_RUNTIMES, "revocation-"
    )
    receipts, receipt_problems = report(
        committed_vectors("receipts"), folder, VECTOR_RUNTIMES, "receipt-"
    )
    problems += sealed_problems + revocation_problems + receipt_problems
    heading = "Vectors and HTTP scenarios passed. Evidence: synthetic cryptography."
    parts = [heading, base, "The same for sealed calls.", sealed]
    parts += ["Vectors for revocation and the offline check.", revocation]
    parts += ["Vectors for verifying receipts.", receipts]
    parts += [
        "Calls lost to a server that closes idle connections.",
        "\n".join(idle_losses(folder)),
    ]
    return "\n\n".join(part.rstrip() for part in parts), problems


if __name__ == "__main__":
    text, problems = all_reports(Path(sys.argv[1]))
    print(text, flush=True)
    sys.exit("\n".join(["", *problems]) if problems else 0)
