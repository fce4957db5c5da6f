"""The oracle for tests: the repository's own suite, run as in a terminal, and its own coverage report."""

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import coverage

from benchmarks.replay.clone import Clone
from benchmarks.replay.processes import Output, run

_FAILURE = re.compile(
    r"(?m)^(?:FAILED|ERROR) (\S+\.py\S*)|^ FAIL +(?:\|?[\w@/-]+\|? +)?(\S+\.\w+.*)"
    r"|^ *--- FAIL: (\S+)|^FAIL\t(\S+) \["
)
_SOME_PASSED = re.compile(r"(?m)\d+ passed|^ok\s")
_COVERAGE = {
    "pytest": "python -m coverage run --data-file={0}/data --source=. -m pytest"
    "; python -m coverage lcov --data-file={0}/data -i -o {0}/lcov.info",
    "vitest": "vitest run --coverage --coverage.reporter=lcovonly --coverage.reportsDirectory={0}"
    " --coverage.reportOnFailure",
    "go": "go test -coverpkg=./... -coverprofile={0}/profile ./...",
}
_COMMANDS = {"pytest": "pytest -rfE", "vitest": "vitest run", "go": "go test -count=1"}
_FAIL_FAST = {"pytest": "-x", "vitest": "--bail 1", "go": "-failfast"}


@dataclass(frozen=True)
class SuiteResult:
    failures: frozenset[str]
    is_clean: bool
    has_run: bool
    seconds: float


class Terminal:
    def __init__(self, clone: Clone, runner: str, scratch: Path) -> None:
        self._clone = clone
        self._runner = runner
        self._scratch = scratch
        (scratch / "home").mkdir(parents=True, exist_ok=True)
        shutil.copytree(Path(coverage.__file__).parent, scratch / "python/coverage", dirs_exist_ok=True)

    def test(
        self, commit: str, texts: Mapping[str, str], files: Sequence[str] = (), *, fails_fast: bool = False
    ) -> SuiteResult:
        self._clone.check_out(commit, texts)
        if self._runner == "go":
            files = sorted({f"./{os.path.dirname(file)}" for file in files}) or ["./..."]  # noqa: PTH120
        flags = "--continue-on-collection-errors" if files and self._runner == "pytest" else ""
        if fails_fast:
            flags += f" {_FAIL_FAST[self._runner]}"
        try:
            output = self._run(f"{_COMMANDS[self._runner]} {flags} {shlex.join(files)}")
        finally:
            self._clone.discard(texts)
        text = f"{output.stdout}\n{output.stderr}"
        failures = frozenset("".join(groups).strip() for groups in _FAILURE.findall(text))
        return SuiteResult(failures, output.code == 0, bool(_SOME_PASSED.search(text)), output.seconds)

    def lines(self, commit: str) -> dict[str, dict[int, bool]]:
        """For each file, whether each of its executable lines ran."""
        self._clone.check_out(commit, {})
        folder = self._scratch / "coverage"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        has_its_own = (self._clone.root / ".venv/bin/coverage").exists()
        self._run(
            _COVERAGE[self._runner].format(folder),
            {} if has_its_own else {"PYTHONPATH": str(self._scratch / "python")},
        )
        found: dict[str, dict[int, bool]] = defaultdict(dict)
        for report in folder.glob("lcov.info"):
            for path, body in re.findall(r"(?ms)^SF:(.*?)$(.*?)^end_of_record", report.read_text()):
                found[path] = {
                    int(line): count != "0" for line, count in re.findall(r"DA:(\d+),(\d+)$", body, re.M)
                }
        for report in folder.glob("profile"):
            module = re.findall(r"module (\S+)", (self._clone.root / "go.mod").read_text())[0]
            for path, first, last, count in re.findall(
                r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", report.read_text()
            ):
                lines = found[path.removeprefix(f"{module}/")]
                lines |= {
                    line: lines.get(line, False) or count != "0" for line in range(int(first), int(last) + 1)
                }
        return found

    def _run(self, command: str, variables: Mapping[str, str] | None = None) -> Output:
        root = self._clone.root
        tools = [str(root / name) for name in (".venv/bin", "node_modules/.bin")]
        own = {
            "PATH": os.pathsep.join([*tools, os.environ["PATH"]]),
            "HOME": str(self._scratch / "home"),
            "CI": "1",
        }
        return run(["sh", "-c", command], root, os.environ | own | dict(variables or {}))
