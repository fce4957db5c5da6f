"""Makes unittest record each result, and run only the requested subset. Django's runner is built on it."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import _lsp_agent_run as run

_STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addExpectedFailure": "skipped",
    "addSkip": "skipped",
}
_clock = time.perf_counter


def install() -> None:
    suite_class = sys.modules["unittest.suite"].TestSuite
    result_class = sys.modules["unittest.result"].TestResult
    plain_start, plain_run = result_class.startTestRun, suite_class.run

    def start_test_run(result: Any) -> None:
        plain_start(result)
        if run.is_outermost():
            run.claim()
            _Results(result)

    def run_suite(suite: Any, result: Any, *more: Any, **options: Any) -> Any:
        if run.REQUEST["subset"] and hasattr(result, "_lsp_agent"):
            suite._tests = [test for test in suite._tests if _is_wanted(test, suite_class)]
        return plain_run(suite, result, *more, **options)

    result_class.startTestRun = start_test_run
    if run.REQUEST["subset"]:
        suite_class.run = run_suite


class _Results:
    """Wraps the methods of the runner's own result."""

    def __init__(self, result: Any) -> None:
        self._result = result
        self._current: Any = None
        self._status = ""
        self._began = 0.0
        result._lsp_agent = self
        self._before("startTest", self._start)
        self._before("stopTest", self._stop)
        self._before("stopTestRun", self._end)
        self._before("addSubTest", self._add_subtest)
        for name, status in _STATUSES.items():
            self._before(name, lambda test, *_, status=status: self._add(test, status))

    def _before(self, name: str, observe: Callable[..., object]) -> None:
        plain = getattr(self._result, name)

        def both(*arguments: Any) -> Any:
            observe(*arguments)
            return plain(*arguments)

        setattr(self._result, name, both)

    def _start(self, test: Any) -> None:
        self._current, self._status, self._began = test, "", _clock()

    def _add(self, test: Any, status: str) -> None:
        if self._current is None:  # a class or module failed to set itself up, or a test was never started
            _record(test, status, 0)
        elif self._status != "failed":
            self._status = status

    def _add_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self._add(test, "failed")

    def _stop(self, test: Any) -> None:
        if self._current is not None:
            _record(test, self._status or "failed", _clock() - self._began)
        self._current = None

    def _end(self) -> None:
        run.release(is_complete=not self._result.shouldStop)


def _place(test: Any) -> tuple[str, str]:
    """The file is empty where unittest stands in for a module that it could not load or set up."""
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or module.startswith(("unittest.", "doctest")):
        return "", str(test.id())
    return run.from_root(file), str(test.id())[len(module) + 1 :].replace(".", "::")


def _is_wanted(test: Any, suite_class: type) -> bool:
    if isinstance(test, suite_class):
        return True
    file, name = _place(test)
    return not file or run.rank(file, name) is not None


def _record(test: Any, status: str, seconds: float) -> None:
    file, name = _place(test)
    run.record("case", file=file, name=name, status=status, seconds=seconds)
