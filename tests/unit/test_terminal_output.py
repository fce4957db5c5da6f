import pytest

from lsp_agent.core.terminal_output import without_passes


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("    --- PASS: TestA/b (0.00s)", "--- FAIL: TestB (0.00s)"),
        ("tests/test_a.py::test_a[x y] PASSED    [  9%]", "tests/test_a.py::test_b FAILED    [ 10%]"),
        ("test parse::empty ... ok", "test parse::full ... FAILED"),
        ("   ✓ parse > empty 3ms", "   ✕ parse > full 3ms"),
    ],
)
def test_long_runs_of_passing_tests_are_folded_and_failures_stay(passing, failing):
    folded = without_passes("\n".join([*[passing] * 30, *[failing] * 9, passing, passing]))

    assert folded.split("\n") == ["[29 lines of passing tests]", passing, *[failing] * 9, passing, passing]
