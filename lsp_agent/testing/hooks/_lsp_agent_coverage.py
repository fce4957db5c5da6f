"""Measures which statements of the watched files run, with coverage.py: the project's own, or else ours."""

from __future__ import annotations

import atexit
import filecmp
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from typing import Any, NoReturn

import _lsp_agent_run as run


def _places(path: str) -> Iterator[str]:
    """A watched file, and its copies in the environment, where tox installs the draft."""
    file = os.path.realpath(os.path.join(run.ROOT, path))
    yield file
    steps = path.split("/")
    for folder in (each for each in sys.path if each.endswith("site-packages")):
        for copy in (os.path.join(folder, *steps[start:]) for start in range(len(steps))):
            if os.path.isfile(copy) and filecmp.cmp(file, copy, shallow=False):
                yield os.path.realpath(copy)


_WATCHED = [path for path in run.REQUEST["watched"] if path.endswith(".py")]
_FILES = {file: path for path in _WATCHED for file in _places(path)}
_ran: dict[str, set[int]] = {file: set() for file in _FILES}
_left_out: set[str] = set()  # by a measurement of the project's own, which pauses ours
_ours: Any = None
_test_file = ""


def start() -> None:
    global _ours
    if not _FILES:
        return
    try:
        coverage = _load()
    except Exception:
        version = ".".join(map(str, sys.version_info[:2]))
        run.record("unmeasured", language="python", why=f"Python {version} needs coverage.py installed")
        return
    _ours = coverage.Coverage(data_file=None, config_file=False, include=list(_FILES))
    _ours._warn = lambda *_, **__: None  # a test may read standard error
    with suppress(Exception):  # it costs next to nothing, and needs Python 3.12 and coverage.py 7.9
        _ours.set_option("run:core", "sysmon" if sys.version_info >= (3, 12) else None)
    if find_spec("greenlet") and sys.version_info < (3, 12):  # SQLAlchemy's asyncio switches stacks with it
        _ours.set_option("run:concurrency", ["thread", "greenlet"])
    _follow_other_measurements(coverage.Coverage)
    _ours.start()
    atexit.register(_finish)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_finish_at_a_plain_exit)


def now_testing(file: str) -> None:
    """Notes which test file runs the lines that follow, so that it can go first the next time."""
    global _test_file
    if _ours and file != _test_file:
        _test_file = file
        with suppress(Exception):
            _ours.switch_context(file)
            if sys.version_info >= (3, 12):
                sys.monitoring.restart_events()  # each line is reported only once


def _load() -> Any:
    if find_spec("coverage"):
        return __import__("coverage")
    spec = spec_from_file_location("coverage", run.REQUEST["coverage"])
    assert spec and spec.loader
    earlier = sys.pycache_prefix
    sys.pycache_prefix = os.path.join(os.environ["XDG_CACHE_HOME"], "pyc")  # our copy is read-only
    try:
        module = sys.modules["coverage"] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    except Exception:
        del sys.modules["coverage"]
        raise
    finally:
        sys.pycache_prefix = earlier


def _follow_other_measurements(coverage_class: Any) -> None:
    """pytest-cov and `coverage run` get the events in our place, so their results are taken too."""
    plain_save = coverage_class.save

    def save(other: Any) -> None:
        plain_save(other)
        with suppress(Exception):
            _left_out.update(_FILES.keys() - _take(other.get_data()))

    coverage_class.save = save


def _finish_at_a_plain_exit() -> None:
    """A forked child, as of multiprocessing, ends without running `atexit`."""
    plain_exit = os._exit

    def exit_now(status: int) -> NoReturn:
        _finish()
        plain_exit(status)

    os._exit = exit_now


def _take(data: Any) -> set[str]:
    """Returns the watched files that a measurement knows."""
    names = {os.path.realpath(os.path.join(run.ROOT, name)): name for name in data.measured_files()}
    known = names.keys() & _FILES.keys()
    for file in known:
        _ran[file].update(data.lines(names[file]) or ())
    return known


def _finish() -> None:
    with suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _ours.stop()
        data = _ours.get_data()
        _take(data)
        for pattern in run.REQUEST["excluded_lines"]:
            _ours.exclude(pattern)
        for file, path in _FILES.items():
            if file in _left_out and not _ran[file]:
                run.record("unmeasured", file=path, why="the project's own coverage settings leave it out")
            elif _ran[file] or run.has_claimed:
                contexts = {name for names in data.contexts_by_lineno(file).values() for name in names}
                data.add_lines({file: _ran[file]})
                _, statements, _, missed, _ = _ours.analysis2(file)
                ran = sorted(set(statements) - set(missed))
                run.record("lines", file=path, ran=ran, missed=missed, tests=sorted(contexts - {""}))
