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
    assert "RESP-002 2/2 2/2 1/1 2/2 2/2 2/2 2/2 2/2*" in " ".join(text.split())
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


def test_the_sealed_profile_has_a_vector_and_a_scenario_for_every_requirement():
    requirements = {f"RESP-{number:03}" for number in range(1, 15)}
    for cases in table.committed_sealed_cases().values():
        assert {case["row"] for case in cases} >= requirements


def test_only_listed_runtimes_need_sealed_results_and_base_results_do_not_count(results):
    assert table.report(CASES, results, [], "sealed-")[1] == []
    (results / "node.sealed-scenarios.json").write_text('{"s1": true, "s2": true}')
    problems = table.report(CASES, results, ["node"], "sealed-")[1]
    assert problems == ["node did not run sealed-vectors (2): v1, v2"]


def test_a_case_for_one_runtime_is_asked_of_no_other(results):
    for_rust = {"id": "v3", "row": "RESP-001", "only": ["rust"]}
    cases = {**CASES, "vectors": [*CASES["vectors"], for_rust]}
    assert table.report(cases, results)[1] == ["rust did not run vectors (1): v3"]


def test_every_check_of_a_receipt_has_a_refusal_and_a_control():
    checks = table.load(table.TESTS / "conformance/names.json")["receipt_check"]
    cases = table.committed_vectors("receipts")["vectors"]
    assert {case["expect"].get("check") for case in cases} == {None, *checks}
    assert {case["row"] for case in cases if "facts" in case["expect"]} >= {*checks}


@pytest.mark.parametrize("suite", ["revocation-vectors", "receipt-vectors"])
def test_each_runtime_that_runs_vectors_needs_results_for_the_offline_checks(tmp_path, suite):
    _, problems = table.all_reports(tmp_path)
    missing = [problem.split()[0] for problem in problems if suite in problem]
    assert missing == [runtime for runtime in table.RUNTIMES if runtime != "python-async"]
