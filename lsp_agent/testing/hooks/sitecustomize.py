"""Python loads this at its start, in each process of a test run. See README.md in this folder."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from typing import Any


class _RunnerWatch:
    """Sees a test runner being imported. To import one ourselves would slow every other process."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == "_pytest.config":
            plugins = os.environ.get("PYTEST_PLUGINS")
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, (plugins, "_lsp_agent_pytest")))
        elif name == "unittest.main":  # the package has loaded its suites and results by now
            import _lsp_agent_unittest

            _lsp_agent_unittest.install()
        return None


def _load_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_load_the_one_that_this_hides()
if "LSP_AGENT_TEST_ROOT" in os.environ:
    with suppress(Exception):  # a fault of ours must not change what the tests do
        import _lsp_agent_run as run

        sys.meta_path.insert(0, _RunnerWatch())
        if run.REQUEST["watched"]:
            import _lsp_agent_coverage

            _lsp_agent_coverage.start()
