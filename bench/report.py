"""Print the contenders' medians, and each target as a ratio of two: report.py RESULTS_DIR."""

import json
import sys
from pathlib import Path

SIZES = ["typical", "medium", "large"]

# The first median divided by the second is to be at most, or at least, the bound.
AT_MOST = [
    ("rust", "rust-x25519", "typical", 1.2),
    ("rust", "rust-sha256", "large", 4),
    ("kotlin", "rust", "typical", 1.5),
    ("swift", "rust", "typical", 1.5),
]
AT_LEAST = [
    ("python-reference", "python", "typical", 9),
    ("python-reference", "python", "medium", 40),
    ("python-reference", "python", "large", 50),
    ("node-noble", "node", "typical", 5),
    ("node-crypto", "node", "large", 1),
    ("callee-reference", "callee", "typical", 4),
]


def main(results: Path) -> None:
    medians: dict[str, dict[str, float]] = {
        path.stem: json.loads(path.read_text()) for path in sorted(results.glob("*.json"))
    }
    print(f"\n{'median, µs':<20}" + "".join(f"{size:>12}" for size in SIZES))
    for name, seconds in medians.items():
        cells = (f"{seconds[size] * 1e6:,.0f}" if size in seconds else "" for size in SIZES)
        print(f"{name:<20}" + "".join(f"{cell:>12}" for cell in cells))

    print(f"\n{'ratio':<32}{'size':<10}{'measured':>9}  target")
    for targets, sign in (AT_MOST, "≤"), (AT_LEAST, "≥"):
        for first, second, size, bound in targets:
            ratio = medians[first][size] / medians[second][size]
            met = ratio <= bound if sign == "≤" else ratio >= bound
            verdict = "met" if met else "MISSED"
            print(
                f"{f'{first} / {second}':<32}{size:<10}{ratio:>9.2f}  {sign} {bound:<4} {verdict}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
