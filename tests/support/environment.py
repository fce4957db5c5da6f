"""The outside programs and downloads that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
TOOLS = REPOSITORY / ".tools"  # filled by `.ci/install`
KEPT_VARIABLES = {"PATH", "LANG", "CI", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "PYTEST_CURRENT_TEST"}
KEPT_VARIABLES |= {"COMSPEC", "PATHEXT"}  # Windows starts programs by these
# Taken before any test scrubs it. Only pip gets this, to find its packages; the product never does.
INSTALLER_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name in KEPT_VARIABLES | {"HOME"}
    or name.upper().startswith(("PIP_", "SSL_"))
    or name.upper().endswith("_PROXY")
}


def missing(what):
    """A skip on a developer's machine, and a failure in CI."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing: .ci/install should have provided it")
    pytest.skip(f"{what} is missing: run .ci/install")


def program(name):
    folders = [*map(str, sorted(TOOLS.glob("*/bin"))), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(name)


def download(name):
    return TOOLS / name if (TOOLS / name).exists() else missing(name)
