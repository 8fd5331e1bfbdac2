import json

import pytest
import table

DIFFERENCE = {"runtimes": ["swift"], "why": "No way."}
CASES = {
    "vectors": [{"id": "v1", "row": "RESP-001"}, {"id": "v2", "row": "RESP-002"}],
    "scenarios": [
        {"id": "s1", "row": "RESP-001"},
        {"id": "s2", "row": "RESP-002", "calls": [{"differences": [DIFFERENCE]}]},
    ],
}


@pytest.fixture
def results(tmp_path):
    for runtime, suites in table.RUNTIMES.items():
        for suite in suites:
            passed = {case["id"]: True for case in CASES[suite]}
            (tmp_path / f"{runtime}.{suite}.json").write_text(json.dumps(passed))
    return tmp_path


def test_complete_results_pass_and_show_each_exception(results):
    text, problems = table.report(CASES, results)
    assert problems == []
    assert "RESP-002 1/1 2/2 1/1 2/2 2/2 2/2 2/2 2/2*" in " ".join(text.split())
    assert "* swift, s2: No way." in text


@pytest.mark.parametrize(
    ("reported", "problem"),
    [
        ({"v1": True, "v2": False}, "node failed vectors (1): v2"),
        ({"v1": True, "v2": "false"}, "node failed vectors (1): v2"),
        ({"v1": True}, "node did not run vectors (1): v2"),
        ({"v1": True, "v2": True, "old": True}, "node ran unknown vectors (1): old"),
    ],
)
def test_one_wrong_result_fails(results, reported, problem):
    (results / "node.vectors.json").write_text(json.dumps(reported))
    assert table.report(CASES, results)[1] == [problem]


def test_a_runtime_that_left_no_file_fails(results):
    (results / "kotlin.scenarios.json").unlink()
    assert table.report(CASES, results)[1] == ["kotlin did not run scenarios (2): s1, s2"]


def test_every_requirement_has_a_scenario_and_all_but_the_network_one_have_a_vector():
    rows = {suite: {c["row"] for c in cases} for suite, cases in table.committed_cases().items()}
    requirements = {f"RESP-{number:03}" for number in range(1, 15)}
    assert rows["scenarios"] >= requirements
    assert rows["vectors"] == requirements - {"RESP-011"}
