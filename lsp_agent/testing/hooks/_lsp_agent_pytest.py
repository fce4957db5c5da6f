"""A pytest plugin that records each result, and runs only the requested subset."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import _lsp_agent_run as run

_WORST_FIRST = ("failed", "skipped", "passed")


def pytest_configure(config: Any) -> None:
    # A test's own child process may not find this module.
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", __name__)]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    is_worker = hasattr(config, "workerinput")  # of pytest-xdist, whose controller gets the results
    if run.is_outermost():
        run.claim()
        config.pluginmanager.register(Results(str(config.rootdir)))
    elif not is_worker:
        return
    if run.REQUEST["subset"] and hasattr(config, "stash"):  # pytest 7 or later
        config.pluginmanager.register(Subset())
        config.option.continue_on_collection_errors = True
    if run.REQUEST["watched"]:
        config.pluginmanager.register(CoveringFiles())


class Results:
    def __init__(self, root: str) -> None:
        self._root = root
        self._phases: dict[str, list[Any]] = {}
        self._finished = 0

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report.nodeid, report.outcome, 0)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome not in _WORST_FIRST:  # another plugin will run it again
            self._phases.pop(report.nodeid, None)
            return
        self._phases.setdefault(report.nodeid, []).append(report)
        if report.when not in ("setup", "call"):  # its teardown, or the crash of its worker
            phases = self._phases.pop(report.nodeid)
            status = min((phase.outcome for phase in phases), key=_WORST_FIRST.index)
            self._record(report.nodeid, status, sum(phase.duration for phase in phases))
            self._finished += 1

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        was_not_cut_short = exitstatus in (0, 1, 5) and self._finished >= session.testscollected
        run.release(is_complete=was_not_cut_short or _stops_at_a_failure())

    def _record(self, node: str, status: str, seconds: float) -> None:
        file, _, name = node.partition("::")
        path = run.from_root(os.path.join(self._root, file))
        run.record("case", file=path, name=name, status=status, seconds=seconds)


class Subset:
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_a_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return True if is_a_module and run.rank(run.from_root(str(collection_path))) is None else None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        ranks = {item: run.rank(_file_of(item), item.nodeid.partition("::")[2]) for item in items}
        items[:] = sorted(
            (item for item in items if ranks[item] is not None), key=lambda item: ranks[item] or 0
        )

    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> None:
        is_last_of_its_file = nextitem is not None and _file_of(nextitem) != _file_of(item)
        if _stops_at_a_failure() and is_last_of_its_file and item.session.testsfailed:
            item.session.shouldfail = "A related test has failed."


class CoveringFiles:
    def pytest_runtest_setup(self, item: Any) -> None:
        import _lsp_agent_coverage

        _lsp_agent_coverage.now_testing(_file_of(item))


def _stops_at_a_failure() -> bool:
    return bool(run.REQUEST["subset"] and run.REQUEST["subset"]["stops_at_a_failure"])


def _file_of(item: Any) -> str:
    return run.from_root(str(item.fspath))
