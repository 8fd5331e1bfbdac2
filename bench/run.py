"""Let the contenders take turns, then print medians and targets: run.py FIXTURES COMMAND..."""

import shlex
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

SIZES = ["typical", "medium", "large"]
LANGUAGES = ["rust", "python", "node", "kotlin", "swift"]

# Turns are short, so that a change in the machine's speed meets every contender alike.
ROUNDS, TURN_SECONDS, WARM_UP_SECONDS = 40, 0.04, 1.0


class Target(NamedTuple):
    """The first's median, divided by the second's, is to be within the bound."""

    first: str
    second: str
    work: str
    sign: str
    bound: float


TARGETS = [
    Target("rust", "rust-x25519", "typical", "≤", 1.2),
    Target("rust", "rust-sha256", "large", "≤", 4),
    Target("kotlin", "rust", "typical", "≤", 1.5),
    Target("swift", "rust", "typical", "≤", 1.5),
    Target("python-reference", "python", "cold", "≥", 9),
    Target("python-reference", "python", "typical", "≥", 9),
    Target("python-reference", "python", "medium", "≥", 40),
    Target("python-reference", "python", "large", "≥", 50),
    Target("node-noble", "node", "typical", "≥", 6),
    Target("node-crypto", "node", "large", "≥", 1),
    Target("callee-reference", "callee", "typical", "≥", 7),
    Target("callee-reference", "callee-command", "typical", "≥", 7),
    Target("python-https", "python-plain-https", "warm-call", "≤", 1.1),
    Target("node-https", "node-plain-https", "warm-call", "≤", 1.1),
    Target("python-sealed-https", "python-plain-https", "warm-call", "≤", 1.1),
    Target("node-sealed-https", "node-plain-https", "warm-call", "≤", 1.1),
    Target("rust-sealed", "rust-sealed-floor", "typical", "≤", 1.25),
    Target("rust-sealed", "rust-sealed-floor", "16MiB", "≤", 1.4),
    Target("rust-receipt", "rust-sealed", "typical", "≤", 1.4),
    Target("python-ehbp", "python-sealed", "1MiB", "≥", 1),
    Target("node-ehbp", "node-sealed", "1MiB", "≥", 1),
    Target("stream", "stream-plain", "64KiB", "≤", 2),
    Target("stream", "stream-plain", "tokens", "≤", 2),
    Target("a2a-plain", "a2a-gateway", "message", "≥", 0.8),
]

Program = subprocess.Popen[str]
Medians = dict[tuple[str, str], float]


def read_words(program: Program) -> list[str]:
    assert program.stdout is not None
    if not (line := program.stdout.readline()):
        sys.exit(f"a contender stopped: {program.args!r}")
    return line.split()


def take_turn(program: Program, name: str, work: str, seconds: float) -> list[float]:
    print(name, work, seconds, file=program.stdin, flush=True)
    return [float(word) for word in read_words(program)]


def measure(fixtures: Path, commands: list[str]) -> Medians:
    with ExitStack() as running:
        by_work: dict[str, dict[str, Program]] = defaultdict(dict)
        for command in commands:
            arguments = [*shlex.split(command), str(fixtures)]
            pipe = subprocess.PIPE
            program = running.enter_context(Program(arguments, stdin=pipe, stdout=pipe, text=True))
            for contender in read_words(program):
                name, *works = contender.split(":")
                for work in works or SIZES:
                    by_work[work][name] = program

        samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        for work, contenders in by_work.items():
            for name, program in contenders.items():
                take_turn(program, name, work, WARM_UP_SECONDS)
            for _ in range(ROUNDS):
                for name, program in contenders.items():
                    samples[name, work] += take_turn(program, name, work, TURN_SECONDS)
    return {key: statistics.median(times) for key, times in samples.items()}


def print_medians(medians: Medians) -> None:
    print(f"\n{'work':<12}{'contender':<24}{'median, µs':>12}")
    for (name, work), seconds in medians.items():
        print(f"{work:<12}{name:<24}{seconds * 1e6:>12,.1f}")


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
    print(f"\n{'ratio of times':<42}{'work':<10}{'measured':>9}  target")
    for first, second, work, sign, bound in TARGETS:
        if (first, work) in medians and (second, work) in medians:
            ratio = medians[first, work] / medians[second, work]
            verdict = "met" if (ratio <= bound if sign == "≤" else ratio >= bound) else "MISSED"
            pair = f"{first} / {second}"
            print(f"{pair:<42}{work:<10}{ratio:>9.2f}  {sign} {bound:<4} {verdict}")


def main(fixtures: Path, commands: list[str]) -> None:
    medians = measure(fixtures, commands)
    print_medians(medians)
    print_growth(medians, fixtures)
    print_targets(medians)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
