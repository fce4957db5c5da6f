"""Imports a vendor's SDK without the thousands of typed models that we never use. This blocks.

They are nine tenths of its import time. A package's `__init__` that loads them is put off: a name that it
re-exports is imported when it is asked for, and any other name makes it run as usual.
"""

import ast
import importlib
import importlib.util
import re
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_PUT_OFF = re.compile(r"anthropic|(anthropic|openai)\.types(\..+)?")


def import_sdk(name: str) -> ModuleType:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    return importlib.import_module(name)


class _Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path) if _PUT_OFF.fullmatch(fullname) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _OnDemand(fullname, spec.loader.path)
        return spec


class _OnDemand(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        exports = _re_exports(self.get_data(self.path))

        def find(name: str) -> object:
            if name in exports:
                source, original = exports[name]
                return getattr(importlib.import_module(source, module.__name__), original)
            if name.startswith("__") or importlib.util.find_spec(f"{module.__name__}.{name}"):
                raise AttributeError(name)  # Python goes on to import a submodule
            del vars(module)["__getattr__"]
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = find


def _re_exports(source: bytes) -> dict[str, tuple[str, str]]:
    """The module that each name comes from, and its name there."""
    return {
        alias.asname or alias.name: ("." * statement.level + statement.module, alias.name)
        for statement in ast.parse(source).body
        if isinstance(statement, ast.ImportFrom) and statement.module
        for alias in statement.names
    }


_FINDER = _Finder()
