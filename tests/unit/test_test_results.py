from dataclasses import replace

import pytest

from lsp_agent.testing import Suite
from lsp_agent.testing.comparison import compare
from lsp_agent.testing.console import read_output


def compared(command, after, before, asked=""):
    """Each run is its exit code and what it printed. With no `before`, the two are alike."""
    runs = (
        replace(read_output(text), exit_code=code, output=text) for code, text in (after, before or after)
    )
    return compare(Suite(command), *runs, asked)


def pytest_run(*failing, passed=3):
    lines = [f"FAILED tests/test_a.py::{name} - assert 1 == 2" for name in failing]
    counts = [f"{len(failing)} failed"] * bool(failing) + [f"{passed} passed"] * bool(passed)
    return int(bool(failing)), "\n".join([*lines, f"==== {', '.join(counts)} in 0.01s ===="])


def mocha_run(*failing, passed=3):
    recap = [f"\n  {n}) Cart\n       {name}:\n     Error: got:\n" for n, name in enumerate(failing, 1)]
    totals = [f"  {passed} passing (9ms)"] + [f"  {len(failing)} failing"] * bool(failing)
    return len(failing), "\n".join([*totals, *recap])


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
        ((0, "ok  \tm/b\t0.012s\tcoverage: 80.0%\n?   \tm/d\t[no test files]"), None, "", "passed", 0),
        ((0, "Ran 1 test in 0.004s\n\nOK (skipped=1)"), None, "", "not_run", 0),
        ((0, "Ran 2 tests in 0.004s\n\nOK (expected failures=1)"), None, "", "passed", 0),
        ((0, "ok 1 - works\nnot ok 2 - later # TODO\n# pass 1\n# fail 0"), None, "", "passed", 0),
        ((0, "=== test session starts ===\ncollected 1 item\n\ntest_a.py "), None, "", "not_run", 0),
        ((0, "1 failed, 1 passed in 0.1s"), pytest_run(), "", "failed", 0),
        (mocha_run(passed=0), None, "", "not_run", 0),
        (mocha_run("adds", "adds"), mocha_run("adds"), "", "failed", 1),
        (mocha_run("adds", "sorts"), mocha_run("adds", "rounds", "sorts"), "Fix rounds", "passed", 0),
        (mocha_run("adds"), mocha_run("adds"), "", "not_run", 0),
        (mocha_run("a", "b:\n> 1 | code", "new"), mocha_run("a", "b:\n> 1 | code", "old"), "", "not_run", 0),
    ],
)
def test_only_new_and_targeted_failures_count(after, before, asked, status, failures):
    result = compared("pytest", after, before, asked)
    assert (result.status, len(result.failures)) == (status, failures)


@pytest.mark.parametrize(
    ("output", "failure", "counts"),
    [
        ("FAIL: test_a (m.T) (f=<F at 0x7f>)\nRan 2 tests in 0.0s", "test_a (m.T) (f=<F>)", "Ran 2 tests"),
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
        (mocha_run("adds")[1], "Cart › adds", "3 passing, 1 failing"),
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
    assert (reading.failures, reading.counts, reading.passed > 0) == ((failure,), counts, True)


GO = "--- FAIL: TestNew (0.00s)\nFAIL\nFAIL\tm/a\t0.006s\nok  \tm/c\t0.010s\n"
JEST = "FAIL ./a.test.js\n  ● Test suite failed to run\nTests:       1 passed, 1 total\n"
VITEST = " FAIL  a.test.js > works\n      Tests  1 failed | 1 passed (2)\n"
NODE = "not ok 1 - works\n# pass 1\n# fail 1\n"
CARGO = (
    "old --- FAILED\ntest result: FAILED. 1 passed; 1 failed; 0\nerror: test failed, to rerun pass `--lib`\n"
)
UNITTEST = "ERROR: test_a (unittest.loader._FailedTest.test_a)\nRan 1 test in 0.005s\n\nFAILED (errors=1)\n"
PYTEST = "FAILED test_a.py::test_a - assert 0\n1 failed, 2 passed in 0.1s\n"


@pytest.mark.parametrize(
    ("command", "before", "after", "status", "failures"),
    [
        ("go test", GO, GO, "passed", ()),
        ("go test", GO, GO + "--- FAIL: TestNew (0.00s)\nFAIL\tm/b\t0.1s", "failed", ("TestNew (m/b)",)),
        ("go test", GO, GO + "panic: x\nFAIL\tm/b\t0.025s", "failed", ("m/b",)),
        ("go test", "panic: 1\n" + GO, "panic: 1\n" + GO, "not_run", ()),
        ("jest", JEST, JEST.replace("./a", "b"), "failed", ("b.test.js › Test suite failed to run",)),
        ("vitest", VITEST, VITEST + " FAIL  b.test.js [ b.test.js ]", "failed", ("b.test.js",)),
        ("node --test", NODE, "not ok 2 - works\n" + NODE, "failed", ("works (2)",)),
        ("cargo test", CARGO, CARGO, "not_run", ()),
        ("cargo test --no-fail-fast", CARGO, CARGO + "error: 1 target failed:", "passed", ()),
        ("python -m unittest", UNITTEST, UNITTEST, "not_run", ()),
        ("pytest", PYTEST, PYTEST + "FAILED my tests/b.py::test_b", "failed", ("my tests/b.py::test_b",)),
        ("pytest", PYTEST, PYTEST.replace("1 failed", "1 failed, 1 error"), "failed", ()),
        ("pytest", PYTEST, PYTEST.replace("2 passed", "1 passed"), "not_run", ()),
        ("pytest && npm test", PYTEST, PYTEST, "not_run", ()),
        ("make test", PYTEST, PYTEST, "not_run", ()),
        ("./scripts/check.sh", PYTEST, PYTEST, "not_run", ()),
        ("npm test", NODE, "> app@1 test\n> node --test a && node --test b\n" + NODE, "not_run", ()),
        ("npm test", NODE, "> app@1 test\n> node --test\n" + NODE, "passed", ()),
        ("cd tests && pytest", PYTEST, PYTEST, "passed", ()),
    ],
)
def test_an_old_failure_hides_nothing(command, before, after, status, failures):
    result = compared(command, (1, after), (1, before))
    assert (result.status, result.failures) == (status, failures)


def test_passing_tests_are_folded_in_what_goes_back_to_the_model():
    passes = "--- PASS: TestA (0.00s)\n" * 30

    result = compared("go test -v", (1, passes + GO), (0, passes))

    assert result.status == "failed" and result.output.startswith("[29 lines of passing tests]")
