"""The workflow for the three systems, and the one place for their differences."""

import re
import subprocess

import pytest

from tests.support.environment import REPOSITORY, program


@pytest.mark.slow
def test_the_workflows_pass_actionlint():
    workflows = [*REPOSITORY.glob(".github/workflows/*.yml")]
    done = subprocess.run([program("actionlint"), *workflows], capture_output=True, text=True, check=False)

    assert workflows
    assert (done.returncode, done.stdout) == (0, "")


def test_only_the_system_package_asks_for_the_platform():
    """The test hooks run in the project's Python, which cannot import us."""
    asking = re.compile(r"""(?<!["'\w])(sys\.platform|os\.name|platform\.system)\b""")
    package = REPOSITORY / "lsp_agent"
    files = (file for file in package.rglob("*.py") if file.parent.name not in ("system", "hooks"))

    assert [str(file) for file in files if asking.search(file.read_text("utf-8"))] == []
