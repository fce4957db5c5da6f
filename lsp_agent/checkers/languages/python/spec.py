"""What all Python checkers share."""

import re
from pathlib import Path

from lsp_agent.checkers.spec import Checker, CheckerSpec, Result
from lsp_agent.core.draft import Change
from lsp_agent.core.text import split_lines
from lsp_agent.project.environments import site_packages
from lsp_agent.project.files import parse_toml, table
from lsp_agent.symbols.syntax import parse
from lsp_agent.workspace.snapshot import Snapshot

_DIRECTIVE = re.compile(r"(?m)^#\s*(?:(?:type|ty|mypy|pyright|pyrefly):|/// ).*")
# Folders that one checker or another passes over unless it is told otherwise.
_USUALLY_SKIPPED = re.compile(r"(^|/)(\.[^/]+|_?build|dist|venv|env|__pypackages__|buck-out)/")
_NARROWING = re.compile(r"(?i)exclude|ignore.errors|'ignore':|extends|executionEnv|'off'|'all'|=all|follow")


class PythonChecker(CheckerSpec):
    extensions: tuple[str, ...] = (".py", ".pyi")
    probe = '_probe: int = "" if _probe_undefined else len()'

    def is_affected_by(self, change: Change) -> bool:
        if change.path.endswith("pyproject.toml"):
            before, after = (table(parse_toml(text or ""), "project") for text in (change.base, change.text))
            is_retargeted = before.get("requires-python") != after.get("requires-python")
            return is_retargeted or self.may_be_loosened_by(change)
        return self.reads(change.path)

    def may_be_loosened_by(self, change: Change) -> bool:
        if change.path.endswith("pyproject.toml"):
            before, after = (table(parse_toml(text or ""), "tool") for text in (change.base, change.text))
            return any(
                before.get(name) != after.get(name) for name in (self.name, self.name.removeprefix("based"))
            )
        return self.is_settings(change.path)

    def installed_stamp(self, checker: Checker, environment: Path | None) -> object:
        return tuple((folder, folder.stat().st_mtime_ns) for folder in site_packages(environment))

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool | None:
        check = checker.check
        if self.is_configured or any(map(self.is_settings, snapshot.draft.paths)):
            return None
        if path not in check.files:
            return False
        is_listed = path in snapshot.listing().files or not (snapshot.root / path).exists()
        may_be_skipped = (
            not is_listed
            or _USUALLY_SKIPPED.search(path)
            or _NARROWING.search(repr((check.options, check.arguments)))
            or _DIRECTIVE.search(snapshot.text(path))
            or snapshot.text(f"{path}i")  # a stub stands in for the module
        )
        return None if may_be_skipped else True

    def with_probe(self, path: str, text: str) -> tuple[str, range]:
        """It goes before the first statement, since a checker passes over what follows `sys.exit()`."""
        syntax = parse("a.py", text)
        lines = split_lines(text)
        assert syntax
        start = len(lines)
        for node in syntax.root.named_children:
            is_docstring = node.type == "expression_statement" and node.children[0].type == "string"
            if not is_docstring and node.type not in ("comment", "future_import_statement"):
                start = node.start_point.row
                break
        head = "".join(lines[:start])
        head += "\n" if head and not head.endswith(("\n", "\r")) else ""
        return f"{head}{self.probe}\n{''.join(lines[start:])}", range(start, start + 1)

    def coverage_key(self, text: str) -> object:
        return tuple(_DIRECTIVE.findall(text))
