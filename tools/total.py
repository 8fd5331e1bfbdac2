"""Add up what each test runner reported: total.py RESULTS_DIR MAKE_STATUS."""

import sys
from pathlib import Path

from runners import Tally, tally


def report(name: str, suite: Tally) -> None:
    print(f"{name:<24} pass {suite.passed:>5}   fail {suite.failed}   skip {suite.skipped}")
    for reason, count in suite.skips.most_common():
        print(f"    {count} skipped: {reason}")


def main(results: Path, make_status: int) -> int:
    total = Tally()
    print()
    for path in sorted(results.glob("*.log")):
        suite = tally(path.read_text(encoding="utf-8", errors="replace"))
        if not suite.passed and not suite.failed:
            print(f"{path.stem} ran no test; that counts as one failure.")
            suite.failed = 1
        report(path.stem, suite)
        total += suite
    if make_status and not total.failed:
        print("A set-up, build or lint step failed; it counts as one failure.")
        total.failed = 1
    print(f"{total.passed} passed, {total.failed} failed, {total.skipped} skipped")
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
