"""The two judges of a draft: the package's own tests, and a fresh run of the checker's command."""

import asyncio
import re
import sys
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from benchmarks.differential import CHECKERS, errors_by_command
from benchmarks.evaluation.subjects import Subject
from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings
from lsp_agent.core.errors import UserError
from lsp_agent.sandbox import Access, Ran, Sandbox
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

Texts = Mapping[str, str | None]  # None is a deleted file
Errors = Counter[tuple[str, str]]

TY = CHECKERS["ty"]
_MIN_SECONDS, _SLOWDOWN = 60, 10
# An installed copy would stand in for a package whose __init__.py the draft has deleted.
_RUN_TESTS = """
import importlib.util, os, sys, pytest
assert importlib.util.find_spec(sys.argv[1]).origin.startswith(os.getcwd())
sys.exit(pytest.main(sys.argv[2:]))
"""
# Old releases turn a newer pytest's deprecations into errors.
_OPTIONS = ("-q", "-x", "--tb=no", "-p", "no:cacheprovider", "-W", "ignore::pytest.PytestDeprecationWarning")


class Judge:
    def __init__(self, subject: Subject, scratch: Path) -> None:
        self.subject = subject
        self.files = {**subject.sources(), **TY.settings}  # all that the model's project holds
        self._scratch = scratch
        self._sandbox = Sandbox(subject.root, Home(scratch, scratch, scratch), SandboxSettings())
        self._seconds: float = _MIN_SECONDS * _SLOWDOWN
        self._test_count = 0
        self._old_errors: Errors = Counter()

    async def calibrate(self) -> None:
        """Takes both judges' word on the release as it is."""
        if not await self._sandbox.is_confined():
            raise UserError("The judge runs a model's code, so it needs a sandbox. Install bubblewrap.")
        began, ran = time.monotonic(), await self._run_tests({})
        self._seconds = max(_MIN_SECONDS, _SLOWDOWN * (time.monotonic() - began))
        self._test_count = _passed(ran)
        if not self._test_count:
            why = (ran.output.strip() or ran.errors.strip()).rpartition("\n")[2]
            raise UserError(f"The tests of {self.subject.name} do not pass here, even with no fault: {why}")
        self._old_errors = await self._errors({})

    async def tests_pass(self, changed: Texts) -> bool:
        """They are counted, since code can also skip them or exit before they run."""
        return _passed(await self._run_tests(changed)) == self._test_count

    async def new_errors(self, changed: Texts) -> list[str]:
        """Those that the release does not have."""
        return [f"{path}: error{text}" for path, text in await self._errors(changed) - self._old_errors]

    async def _errors(self, changed: Texts) -> Errors:
        copy = self._scratch / "fresh"
        return await asyncio.to_thread(errors_by_command, TY, copy, {**self.files, **changed}, {})

    async def _run_tests(self, changed: Texts) -> Ran:
        subject, release = self.subject, Snapshot(Tree(self.subject.root))
        texts = {path: text for path, text in changed.items() if subject.is_source(path)}
        variables = {
            "PATH": "/usr/bin:/bin",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(PurePosixPath(subject.package).parent),
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        # It starts from no variables at all, so it does not matter what the user calls their key.
        bare = ("env", "-i", *(f"{name}={value}" for name, value in variables.items()))
        return await self._sandbox.run(
            release.with_texts(texts),
            [*bare, sys.executable, "-B", "-c", _RUN_TESTS, subject.name, *_OPTIONS, subject.tests],
            workdir=uuid.uuid4().hex,  # nothing that one draft leaves may meet the next
            timeout=self._seconds,
            access=Access(exposed=(Path(sys.prefix), Path(sys.base_prefix))),
        )


def _passed(ran: Ran) -> int:
    counts = re.findall(r"(?m)^(\d+) passed\b", ran.output)
    return int(counts[-1]) if counts and ran.exit_code == 0 else 0
