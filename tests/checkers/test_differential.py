"""A slice of benchmarks/differential.py: each way to edit, once."""

import pytest

from benchmarks.differential import CHECKERS, compare
from tests.support.environment import download

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("checker", "package"), [("ty", "markdown-it"), ("tsc", "redux")])
async def test_our_verdict_is_that_of_the_checkers_own_command(bench, tmp_path, checker, package):
    download("packages")
    bench.put_on_path(CHECKERS[checker].programs)

    results = await compare(checker, package, 12, seed=1, scratch=tmp_path.resolve())

    assert {result.outcome for result in results} == {"verified", "failing"}, results
