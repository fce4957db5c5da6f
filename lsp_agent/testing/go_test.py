"""`go test`: the flags that make it report, and how to read its events and its coverage profile."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lsp_agent.core.messages import Json
from lsp_agent.project import Workspace
from lsp_agent.project.files import folder_of, join
from lsp_agent.project.model import is_within, relative
from lsp_agent.testing.reports import json_lines
from lsp_agent.testing.results import Case, Coverage, Status, Subset
from lsp_agent.testing.statements import Statement
from lsp_agent.testing.suites import Suite
from lsp_agent.workspace.snapshot import Snapshot

_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_TEST_FUNCTION = re.compile(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")
_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$")


class GoTest:
    """The flags go on the command itself. In GOFLAGS they would reach each `go` that a test starts."""

    def __init__(self, suite: Suite, workspace: Workspace, snapshot: Snapshot) -> None:
        self._suite = suite
        self._snapshot = snapshot
        self._modules = {each.name: each.path for each in workspace.packages if each.language == "go"}

    def command(self, command: str, subset: Subset | None, watched: Iterable[str], profile: Path) -> str:
        flags = ["-json"]
        packages = sorted({*filter(None, map(self._import_path, watched))})
        if packages and not re.search(r"\s--?cover", command):
            flags += [f"-coverpkg={','.join(packages)}", f"-coverprofile={profile}"]
        if subset:
            names = {name.partition("/")[0] for file in subset.files for name in self._names(subset, file)}
            if "-run" not in command:
                flags.append(f"-run=^({'|'.join(sorted(names))})$")
            folders = {folder_of(file) if file.endswith(".go") else file for file in subset.files}
            places = (f"./{relative(folder, self._suite.folder)}" for folder in sorted(folders))
            command = command.replace("./...", shlex.join(places))
        return re.sub(r"\bgo test\b", lambda found: f"{found[0]} {shlex.join(flags)}", command, count=1)

    def read(self, output: str) -> tuple[str, list[Case], bool]:
        """What it would have printed, its tests, and whether one of them ended its package's run."""
        printed: list[str] = []
        of_tests: dict[tuple[str, str], list[str]] = defaultdict(list)
        results: dict[tuple[str, str], Json] = {}
        for line in output.splitlines():
            event = next(json_lines(line), None)
            if event is None or "Action" not in event:
                printed.append(f"{line}\n")
                continue
            key = (event.get("Package", ""), event.get("Test", ""))
            if event["Action"] in _STATUSES:
                results[key] = event
                lines = of_tests.pop(key, [])
                printed += lines if event["Action"] == "fail" else []
            else:
                (of_tests[key] if key[1] else printed).append(event.get("Output", ""))
        printed += (line for lines in of_tests.values() for line in lines)
        text = re.sub(r"(?m)^(=== (RUN|PAUSE|CONT|NAME) .*|PASS|coverage: .*)\n", "", "".join(printed))
        return text, [*self._cases(results)], bool(of_tests)

    def coverage(self, profile: str, watched: Mapping[str, Sequence[Statement]]) -> Coverage:
        ran: dict[str, set[int]] = defaultdict(set)
        missed: dict[str, set[int]] = defaultdict(set)
        for name, *numbers in _BLOCK.findall(profile):
            path = self._path(name)
            first_line, first_column, last_line, last_column, count = map(int, numbers)
            for each in watched.get(path, ()):
                if (first_line, first_column) <= (each.line, each.column + 1) < (last_line, last_column):
                    (ran if count else missed)[path].add(each.line)
        return Coverage(dict(ran), dict(missed), languages=frozenset({"go"}))

    def _cases(self, results: Mapping[tuple[str, str], Json]) -> Iterator[Case]:
        failing = {
            package for (package, name), event in results.items() if name and event["Action"] == "fail"
        }
        files: dict[str, dict[str, str]] = {}
        for (package, name), event in results.items():
            folder = self._path(package)
            if name:
                if folder not in files:
                    files[folder] = self._test_functions(folder)
                file = files[folder].get(name.partition("/")[0], folder)
                seconds = 0 if "/" in name else event.get("Elapsed", 0)
                yield Case(file, name, _STATUSES[event["Action"]], seconds)
            elif event["Action"] == "fail" and package not in failing:  # it did not build, or it crashed
                yield Case(folder, "", "failed")

    def _test_functions(self, folder: str) -> dict[str, str]:
        """The file that holds each."""
        paths = self._snapshot.cached("go tests", self._test_files)
        own = (path for path in paths if folder_of(path) == folder)
        return {name: path for path in own for name in _TEST_FUNCTION.findall(self._snapshot.text(path))}

    def _test_files(self) -> list[str]:
        return [path for path in self._snapshot.paths() if path.endswith("_test.go")]

    def _names(self, subset: Subset, file: str) -> list[str]:
        """A package that failed as a whole is only built and started, which shows whether it can be."""
        if not file.endswith(".go"):
            return subset.names_in(file)
        return subset.names_in(file) or _TEST_FUNCTION.findall(self._snapshot.text(file))

    def _path(self, import_path: str) -> str:
        module = max((name for name in self._modules if is_within(import_path, name)), key=len, default=None)
        return join(self._modules[module], relative(import_path, module)) if module else import_path

    def _import_path(self, path: str) -> str | None:
        holding = (item for item in self._modules.items() if is_within(path, item[1]))
        module = max(holding, key=lambda item: len(item[1].removeprefix(".")), default=None)
        if module is None or not path.endswith(".go"):
            return None
        return join(module[0], relative(folder_of(path), module[1]))
