"""Let the contenders take turns, then print medians and targets: run.py FIXTURES COMMAND..."""

import shlex
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

SIZES = ["typical", "medium", "large"]
LANGUAGES = ["rust", "python", "node", "kotlin", "swift"]

# Turns are short, so that a change in the machine's speed meets every contender alike.
ROUNDS, TURN_SECONDS, WARM_UP_SECONDS = 40, 0.04, 1.0

# The first median divided by the second is to be at most, or at least, the bound.
TARGETS = [
    ("rust", "rust-x25519", "typical", "≤", 1.2),
    ("rust", "rust-sha256", "large", "≤", 4),
    ("kotlin", "rust", "typical", "≤", 1.5),
    ("swift", "rust", "typical", "≤", 1.5),
    ("python-reference", "python", "typical", "≥", 9),
    ("python-reference", "python", "medium", "≥", 40),
    ("python-reference", "python", "large", "≥", 50),
    ("node-noble", "node", "typical", "≥", 5),
    ("node-crypto", "node", "large", "≥", 1),
    ("callee-reference", "callee", "typical", "≥", 4),
]

Program = subprocess.Popen[str]
Medians = dict[tuple[str, str], float]


def read_words(program: Program) -> list[str]:
    assert program.stdout is not None
    if not (line := program.stdout.readline()):
        sys.exit(f"a contender stopped: {program.args!r}")
    return line.split()


def take_turn(program: Program, name: str, size: str, seconds: float) -> list[float]:
    print(name, size, seconds, file=program.stdin, flush=True)
    return [float(word) for word in read_words(program)]


def measure(fixtures: Path, commands: list[str]) -> Medians:
    with ExitStack() as running:
        contenders: dict[str, Program] = {}
        for command in commands:
            arguments = [*shlex.split(command), str(fixtures)]
            pipe = subprocess.PIPE
            program = running.enter_context(Program(arguments, stdin=pipe, stdout=pipe, text=True))
            contenders |= dict.fromkeys(read_words(program), program)

        samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        for size in SIZES:
            for name, program in contenders.items():
                take_turn(program, name, size, WARM_UP_SECONDS)
            for _ in range(ROUNDS):
                for name, program in contenders.items():
                    samples[name, size] += take_turn(program, name, size, TURN_SECONDS)
    return {key: statistics.median(times) for key, times in samples.items() if times}


def print_medians(medians: Medians) -> None:
    print(f"\n{'median, µs':<20}" + "".join(f"{size:>10}" for size in SIZES))
    for name in dict.fromkeys(name for name, _ in medians):
        times = [medians[name, size] for size in SIZES if (name, size) in medians]
        print(f"{name:<20}" + "".join(f"{time * 1e6:>10,.0f}" for time in times))


def print_growth(medians: Medians, fixtures: Path) -> None:
    """Time is linear if each byte beyond the typical size costs the same at both larger ones."""
    length = {s: sum(path.stat().st_size for path in fixtures.glob(f"{s}.*.json")) for s in SIZES}
    print(f"\n{'ns a further byte':<30}" + "".join(f"{size:>10}" for size in SIZES[1:]))
    for name in (name for name in LANGUAGES if (name, "typical") in medians):
        costs = (
            (medians[name, size] - medians[name, "typical"]) / (length[size] - length["typical"])
            for size in SIZES[1:]
        )
        print(f"{name:<30}" + "".join(f"{cost * 1e9:>10.1f}" for cost in costs))


def print_targets(medians: Medians) -> None:
    print(f"\n{'ratio':<32}{'size':<10}{'measured':>9}  target")
    for first, second, size, sign, bound in TARGETS:
        if (first, size) in medians and (second, size) in medians:
            ratio = medians[first, size] / medians[second, size]
            verdict = "met" if (ratio <= bound if sign == "≤" else ratio >= bound) else "MISSED"
            pair = f"{first} / {second}"
            print(f"{pair:<32}{size:<10}{ratio:>9.2f}  {sign} {bound:<4} {verdict}")


def main(fixtures: Path, commands: list[str]) -> None:
    medians = measure(fixtures, commands)
    print_medians(medians)
    print_growth(medians, fixtures)
    print_targets(medians)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
