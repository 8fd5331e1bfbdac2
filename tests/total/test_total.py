"""tools/total.py, on what the real runners printed for small sample suites."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

LOGS = Path(__file__).with_name("logs")
TOTAL = Path(__file__).resolve().parents[2] / "tools/total.py"

Total = Callable[..., subprocess.CompletedProcess[str]]

REPORTS = {
    "cargo": """
        cargo pass 3 fail 1 skip 3
        2 skipped: needs data
        1 skipped: no reason given
        3 passed, 1 failed, 3 skipped
    """,
    # One failure is a fixture's error, and one skip is an expected failure.
    "pytest": """
        pytest pass 1 fail 2 skip 4
        3 skipped: needs data
        1 skipped: a known bug
        1 passed, 2 failed, 4 skipped
    """,
    # One failure is a timeout. One skip is a to-do, and one is a whole group.
    "node": """
        node pass 2 fail 2 skip 5
        2 skipped: needs data
        1 skipped: no reason given
        1 skipped: not written
        1 skipped: needs a browser
        2 passed, 2 failed, 5 skipped
    """,
    "surefire": """
        surefire pass 1 fail 2 skip 3
        2 skipped: needs data
        1 skipped: needs a phone
        1 passed, 2 failed, 3 skipped
    """,
    # The test that fails has two wrong assertions.
    "xctest": """
        xctest pass 2 fail 1 skip 3
        1 skipped: needs data
        1 skipped: needs a phone
        1 skipped: no reason given
        2 passed, 1 failed, 3 skipped
    """,
}


@pytest.fixture
def total(tmp_path: Path) -> Total:
    def run(*logs: str, make_status: int = 0) -> subprocess.CompletedProcess[str]:
        for name in logs:
            shutil.copy(LOGS / f"{name}.log", tmp_path)
        command = [sys.executable, str(TOTAL), str(tmp_path), str(make_status)]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def lines(text: str) -> list[str]:
    """Without the spaces that align columns."""
    return [" ".join(line.split()) for line in text.strip().splitlines()]


@pytest.mark.parametrize("runner", REPORTS)
def test_each_runners_counts_and_reasons_are_reported(total: Total, runner: str) -> None:
    result = total(runner)
    assert lines(result.stdout) == lines(REPORTS[runner])
    assert result.returncode == 1


def test_the_last_line_adds_up_every_suite(total: Total) -> None:
    assert total(*REPORTS).stdout.endswith("\n9 passed, 8 failed, 18 skipped\n")


def test_skips_count_without_their_reasons_and_do_not_fail_the_run(total: Total) -> None:
    result = total("pytest-no-reasons")
    assert lines(result.stdout)[-2:] == [
        "2 skipped: no reason given",
        "1 passed, 0 failed, 2 skipped",
    ]
    assert result.returncode == 0


def test_a_suite_that_skipped_everything_fails(total: Total) -> None:
    result = total("pytest-all-skipped")
    assert lines(result.stdout)[-1] == "0 passed, 1 failed, 2 skipped"
    assert result.returncode == 1


def test_a_suite_that_reported_nothing_fails(total: Total, tmp_path: Path) -> None:
    (tmp_path / "broken.log").write_text("error: could not compile\n")
    result = total("pytest-no-reasons")
    assert lines(result.stdout)[-1] == "1 passed, 1 failed, 2 skipped"
    assert result.returncode == 1


def test_a_failure_outside_the_suites_fails_the_run(total: Total) -> None:
    result = total("pytest-no-reasons", make_status=2)
    assert lines(result.stdout)[-1] == "1 passed, 1 failed, 2 skipped"
    assert result.returncode == 1
