import pytest

from lsp_agent.suites import Suite, judge_suite
from lsp_agent.suites.reading import read_output
from tests.support.files import drafting, snapshot_of


def pytest_run(*failing, passed=3):
    lines = [f"FAILED tests/test_a.py::{name} - assert 1 == 2" for name in failing]
    counts = [f"{len(failing)} failed"] * bool(failing) + [f"{passed} passed"] * bool(passed)
    return int(bool(failing)), "\n".join([*lines, f"==== {', '.join(counts)} in 0.01s ===="])


UNLOADABLE = 2, "ERROR tests/test_a.py\n!!! Interrupted: 1 error during collection !!!\n1 error in 0.1s"


@pytest.mark.parametrize(
    ("after", "before", "asked", "status", "failures"),
    [
        (pytest_run(), None, "", "passed", 0),
        (pytest_run("test_x"), pytest_run(), "", "failed", 1),
        (pytest_run("test_x"), pytest_run("test_x"), "Add a flag", "passed", 0),
        (pytest_run("test_x", "test_y[a b]"), pytest_run("test_x"), "", "failed", 1),
        (pytest_run("test_x", "test_y"), pytest_run("test_x", "test_y"), "Fix test_y", "failed", 1),
        (pytest_run("test_x"), pytest_run("test_x", "test_y"), "Fix the failing test test_y", "passed", 0),
        (pytest_run("test_x"), pytest_run("test_x"), "Make the tests pass", "failed", 1),
        (pytest_run("test_x", passed=0), pytest_run("test_x", passed=0), "", "not_run", 0),
        (UNLOADABLE, UNLOADABLE, "Make the tests pass", "not_run", 0),
        (UNLOADABLE, pytest_run(), "", "failed", 1),
        ((1, "boom"), (1, "boom"), "", "not_run", 0),
        ((1, "boom"), (0, ""), "", "failed", 0),
        ((4, "ImportError in conftest"), pytest_run("test_x"), "", "failed", 0),
        ((127, "bash: pytest: command not found"), None, "", "not_run", 0),
        ((None, "..."), None, "", "not_run", 0),
        ((5, "no tests ran in 0.01s"), None, "", "not_run", 0),
        ((0, "3 skipped in 0.01s"), None, "", "not_run", 0),
        ((0, "?   example [no test files]"), None, "", "not_run", 0),
    ],
)
async def test_only_new_and_targeted_failures_count(root, after, before, asked, status, failures):
    async def run(snapshot):
        return after if snapshot.draft else before

    result = await judge_suite(Suite("pytest", run), drafting(snapshot_of(root), {"a.py": ""}), asked)
    assert (result.status, len(result.failures)) == (status, failures)


@pytest.mark.parametrize(
    ("output", "failure", "counts"),
    [
        ("FAIL: test_a (m.T.test_a)\nRan 2 tests in 0.0s", "test_a (m.T.test_a)", "Ran 2 tests"),
        ("not ok 1 - adds\n# pass 1\n# fail 1", "adds", "pass 1, fail 1"),
        ("✖ adds (1.2ms)\nℹ pass 1\nℹ fail 1\n✖ failing tests:", "adds", "pass 1, fail 1"),
        (
            "  ● sum › adds\nTests:       1 failed, 1 passed, 2 total",
            "sum › adds",
            "1 failed, 1 passed, 2 total",
        ),
        (
            " FAIL  a.test.ts > adds\n  Tests  1 failed | 1 passed (2)",
            "a.test.ts > adds",
            "1 failed | 1 passed (2)",
        ),
        ("--- FAIL: TestAdd (0.00s)\nok  \tm/b\t0.1s", "TestAdd", "1 package ok"),
        (
            "test t::adds ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0",
            "t::adds",
            "1 passed; 1 failed",
        ),
    ],
)
def test_each_runner_is_read(output, failure, counts):
    reading = read_output(output)
    assert (reading.failures, reading.counts, reading.some_passed) == ((failure,), counts, True)
