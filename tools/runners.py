"""Read what each kind of test runner prints."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

NO_REASON = "no reason given"


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    # How many tests were skipped for each reason.
    skips: Counter[str] = field(default_factory=Counter)

    @property
    def skipped(self) -> int:
        return self.skips.total()

    def __add__(self, other: "Tally") -> "Tally":
        passed, failed = self.passed + other.passed, self.failed + other.failed
        return Tally(passed, failed, self.skips + other.skips)


def find(pattern: str, log: str) -> list[str]:
    return re.findall(pattern, log, re.MULTILINE)


def add_up(pattern: str, log: str) -> int:
    return sum(map(int, find(pattern, log)))


def skips(reported: int, reasons: Iterable[str]) -> Counter[str]:
    """Group the reasons. A skip that the runner counted but did not explain still counts."""
    explained = Counter(reasons)
    return explained + Counter({NO_REASON: max(0, reported - explained.total())})


def cargo(log: str) -> Tally:
    summaries = "\n".join(find(r"^test result: .*", log))
    reasons = find(r"^test .* \.\.\. ignored, (.+)", log)
    return Tally(
        passed=add_up(r"(\d+) passed", summaries),
        failed=add_up(r"(\d+) failed", summaries),
        skips=skips(add_up(r"(\d+) ignored", summaries), reasons),
    )


def pytest(log: str) -> Tally:
    """With `-ra`. An expected failure shows nothing to work, so it counts as skipped."""
    summaries = "\n".join(find(r"^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+) in [\d.]+s", log))
    reasons = find(r"^XFAIL .*? - (.+)", log)
    for count, reason in re.findall(r"^SKIPPED \[(\d+)\] \S+: (.+)", log, re.MULTILINE):
        reasons += [reason] * int(count)
    return Tally(
        passed=add_up(r"(\d+) x?passed", summaries),
        failed=add_up(r"(\d+) (?:failed|error)", summaries),
        skips=skips(add_up(r"(\d+) (?:skipped|xfailed|deselected)", summaries), reasons),
    )


def node(log: str) -> Tally:
    """With the `spec` reporter. It leaves a skipped group out of its sums; here that is one."""
    notes = find(r"^ *[\N{SMALL HYPHEN-MINUS}✔⚠] .* \([\d.]+ms\) # (.+)", log)
    reasons = [NO_REASON if note in ("SKIP", "TODO") else note for note in notes]
    return Tally(
        passed=add_up(r"^\S pass (\d+)$", log),
        failed=add_up(r"^\S (?:fail|cancelled) (\d+)$", log),
        skips=skips(add_up(r"^\S (?:skipped|todo) (\d+)$", log), reasons),
    )


def surefire(log: str) -> Tally:
    """Followed by the `<skipped>` lines of its XML reports, which alone have the reasons."""
    summaries = "\n".join(find(r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$", log))
    failed = add_up(r"(?:Failures|Errors): (\d+)", summaries)
    skipped = add_up(r"Skipped: (\d+)", summaries)
    reasons = find(r'^ *<skipped (?:.*?Assumption failed: |message=")([^"\n]+)', log)
    return Tally(
        passed=add_up(r"Tests run: (\d+)", summaries) - failed - skipped,
        failed=failed,
        skips=skips(skipped, reasons),
    )


def xctest(log: str) -> Tally:
    """Its own sum of failures counts assertions, so this counts the lines that end a test."""
    ends = Counter(find(r"Test Case '.*' (passed|failed|skipped) \(", log))
    reasons = find(r" : Test skipped.*? - (.+)", log)
    return Tally(ends["passed"], ends["failed"], skips(ends["skipped"], reasons))


def tally(log: str) -> Tally:
    """Everything that a log reports. It may hold several runs, of several runners."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", log)
    return sum((read(plain) for read in (cargo, pytest, node, surefire, xctest)), Tally())
