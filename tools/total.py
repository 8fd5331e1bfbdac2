"""Add up what each test runner reported: total.py RESULTS_DIR MAKE_STATUS."""

import re
import sys
from pathlib import Path

COLOUR = re.compile(r"\x1b\[[0-9;]*m")

# Runners that report passes and failures, possibly several times in one log.
PARTS = [
    r"^test result: \w+\. (?P<passed>\d+) passed; (?P<failed>\d+) failed",  # cargo
    r"^(?:=+ )?(?:(?P<failed>\d+) failed, )?(?P<passed>\d+) passed\b.* in [\d.]+s",  # pytest
    r"^\S pass (?P<passed>\d+)\n\S fail (?P<failed>\d+)",  # node --test
]
# Runners whose last such line covers the whole run.
WHOLES = [
    r"Tests run: (?P<ran>\d+), Failures: (?P<failed>\d+), Errors: (?P<errors>\d+), "
    r"Skipped: (?P<skipped>\d+)$",  # Surefire
    r"Executed (?P<ran>\d+) tests?, with (?:(?P<skipped>\d+) tests? skipped and )?"
    r"(?P<failed>\d+) failures?",  # XCTest
]


def numbers(pattern: str, log: str) -> list[dict[str, int]]:
    matches = re.finditer(pattern, log, re.MULTILINE)
    return [{name: int(n) for name, n in match.groupdict("0").items()} for match in matches]


def count(log: str) -> tuple[int, int]:
    parts = [part for pattern in PARTS for part in numbers(pattern, log)]
    passed = sum(part["passed"] for part in parts)
    failed = sum(part["failed"] for part in parts)
    for pattern in WHOLES:
        for whole in numbers(pattern, log)[-1:]:
            broken = whole["failed"] + whole.get("errors", 0)
            passed += max(0, whole["ran"] - broken - whole["skipped"])
            failed += broken
    # A suite that ran nothing has failed.
    return (passed, failed) if passed or failed else (0, 1)


def main(results: Path, make_status: int) -> int:
    all_passed = all_failed = 0
    print()
    for path in sorted(results.glob("*.log")):
        passed, failed = count(COLOUR.sub("", path.read_text(errors="replace")))
        print(f"{path.stem:<24} pass {passed:>5}   fail {failed}")
        all_passed += passed
        all_failed += failed
    if make_status and not all_failed:
        print("A set-up, build or lint step failed; it counts as one failure.")
        all_failed = 1
    print(f"{all_passed} passed, {all_failed} failed")
    return 1 if all_failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
