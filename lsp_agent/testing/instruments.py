"""Prepares one run of a suite so that it reports its tests and its coverage, and reads that. This blocks."""

import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from lsp_agent import process
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json
from lsp_agent.core.terminal_output import plain
from lsp_agent.project import Workspace
from lsp_agent.project.files import ProjectFiles, join, strings, table
from lsp_agent.sandbox import Access, Ran
from lsp_agent.system import host
from lsp_agent.testing import reports
from lsp_agent.testing.console import read_output
from lsp_agent.testing.go_test import GoTest
from lsp_agent.testing.related import test_files_of
from lsp_agent.testing.results import Reading, Subset
from lsp_agent.testing.statements import Statement
from lsp_agent.testing.suites import Suite
from lsp_agent.workspace import checkout
from lsp_agent.workspace.snapshot import Snapshot

ROOT_VARIABLE = "LSP_AGENT_TEST_ROOT"
_HOOKS = Path(__file__).with_name("hooks")
_PASSED_ON_BY_TOX = f"PYTHONPATH,{ROOT_VARIABLE},XDG_CACHE_HOME"


class Instruments:
    """Owns a folder with the hooks, their request and their records. hooks/README.md has the format."""

    def __init__(
        self,
        parent: Path,
        suite: Suite,
        workspace: Workspace,
        snapshot: Snapshot,
        subset: Subset | None,
        watched: Mapping[str, Sequence[Statement]],
    ) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(dir=parent)).resolve()
        self._suite = suite
        self._snapshot = snapshot
        self._watched = watched
        self._go = GoTest(suite, workspace, snapshot) if re.search(r"\bgo test\b", suite.command) else None
        self._profile = self._folder / "go.profile"
        spec = find_spec("coverage")
        assert spec and spec.origin
        self._coverage = Path(spec.origin).resolve()
        for hook in (*_HOOKS.glob("*.py"), *_HOOKS.glob("*.cjs")):
            shutil.copyfile(hook, self._folder / hook.name)
        (self._folder / "request.json").write_text(json.dumps(self._request(subset)), "utf-8")
        self.command = self._command(subset)

    def access(self, access: Access) -> Access:
        folder = self._folder
        searched_first = {"PYTHONPATH": folder}
        if "NODE_OPTIONS=" in self._suite.script and self._wrap_node():
            searched_first["PATH"] = folder / "bin"
        variables = {
            "CI": "1",
            "NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} {self._node_options()}".strip(),
            # Where the hooks are lost, its output is read. A project's own `-r` would hide the failures.
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} -rfE",
            # A wheel is built in tox's prepared environment. An sdist would need the network to install.
            "TOX_OVERRIDE": f"testenv.pass_env+={_PASSED_ON_BY_TOX};testenv.package=wheel",
        }
        # Go's build cache goes by content, so all runs can share it, and the first fills it for the others.
        go_cache = (folder.parent / "go-build").resolve()
        if self._go:
            go_cache.mkdir(exist_ok=True)
            variables["GOCACHE"] = str(go_cache)
        return replace(
            access,
            variables=variables,
            searched_first=searched_first,
            readable=(self._coverage.parent,),
            writable=(folder, go_cache),
        )

    def read(self, ran: Ran, output: str) -> Reading:
        try:
            reading = self._read(ran, plain(output).replace(f"{ran.root}/", ""))
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"the runner's report cannot be read ({error!r})") from error
        return replace(reading, exit_code=ran.exit_code, seconds=ran.seconds)

    def remove(self) -> None:
        checkout.remove(self._folder)

    def _read(self, ran: Ran, output: str) -> Reading:
        records = [record for text in self._texts("*.jsonl") for record in reports.json_lines(text)]
        jest_reports = [*map(json.loads, self._texts("*.report.json"))]
        cases = [*reports.recorded_cases(records)]
        cases += (case for report in jest_reports for case in reports.jest_cases(report, ran.root))
        cases += (case for report in ran.reports for case in reports.junit_cases(report))
        coverage = reports.recorded_coverage(records, is_vitest="vitest" in self._suite.runners)
        starts = sum(record["kind"] == "start" for record in records)
        ends = len(jest_reports) + sum(
            record["kind"] == "end" and record["is_complete"] for record in records
        )
        stopped_early = ends < starts
        if self._go:
            output, go_cases, has_crashed = self._go.read(output)
            cases += go_cases
            stopped_early |= has_crashed
            for profile in self._texts(self._profile.name):
                coverage = self._go.coverage(profile, self._watched)
        printed = replace(read_output(output), output=output, coverage=coverage)
        if "cargo" in self._suite.runners:
            cases += reports.cargo_cases(output, self._suite.folder)
        if not starts:
            stopped_early |= printed.stopped_early
        return reports.with_cases(printed, cases, stopped_early=stopped_early) if cases or starts else printed

    def _texts(self, glob: str) -> Iterator[str]:
        """A link could lead to a file that the tests themselves may not read."""
        for file in sorted(self._folder.glob(glob)):
            if file.is_file() and not file.is_symlink():
                yield file.read_text("utf-8", "replace")

    def _request(self, subset: Subset | None) -> Json:
        chosen = subset and {
            "files": {file: subset.names_in(file) for file in subset.files},
            "others": [
                path for path in test_files_of(self._snapshot, self._suite) if path not in subset.files
            ],
            "stops_at_a_failure": subset.stops_at_a_failure,
        }
        return {
            "subset": chosen,
            "watched": {
                path: [(each.line, each.column) for each in found] for path, found in self._watched.items()
            },
            "excluded_lines": self._excluded_lines(),
            "coverage": str(self._coverage),
            "began": time.time(),
        }

    def _excluded_lines(self) -> list[str]:
        """What the project's saved settings leave out of its own coverage report."""
        files, folder = ProjectFiles(self._snapshot.saved()), self._suite.folder
        tables = [
            table(files.toml(join(folder, "pyproject.toml")), "tool", "coverage", "report"),
            table(files.ini(join(folder, ".coveragerc")), "report"),
            *(table(files.ini(join(folder, name)), "coverage:report") for name in ("setup.cfg", "tox.ini")),
        ]
        values = (
            value
            for each in tables
            for key in ("exclude_also", "exclude_lines")
            for value in strings(each.get(key))
        )
        return [line.strip() for value in values for line in value.splitlines() if line.strip()]

    def _command(self, subset: Subset | None) -> str:
        command = self._suite.command
        if self._go:
            command = self._go.command(command, subset, self._watched, self._profile)
        if not self._suite.is_configured:
            # An old failure must not hide the targets after it.
            command = command.replace("cargo test", "cargo test --no-fail-fast")
            command = re.sub(r"^python\b", host.PYTHON, command)
        if "cargo" in self._suite.runners and process.shell_for(self._snapshot.root).is_posix:
            command = f"exec 2>&1; {command}"  # it names a target on one stream, and its tests on the other
        hooks = shlex.quote(f"{self._folder}{os.pathsep}")
        return re.sub(r"(?<![\w$:])PYTHONPATH=", lambda found: found[0] + hooks, command)

    def _node_options(self) -> str:
        options = ["--require", json.dumps(str(self._folder / "preload.cjs"), ensure_ascii=False)]
        if "node" in self._suite.runners and "--test-reporter" not in self._suite.script:
            for reporter in ("spec", (self._folder / "reporter.cjs").as_uri()):
                options += [f"--test-reporter={reporter}", "--test-reporter-destination=stdout"]
        return " ".join(options)

    def _wrap_node(self) -> bool:
        """A script that sets NODE_OPTIONS drops ours. A `node` ahead on PATH puts them back."""
        node = process.program_on_path("node", self._snapshot.root)
        if node is None or host.IS_WINDOWS:
            return False
        ours = shlex.quote(self._node_options())
        wrapper = self._folder / "bin/node"
        wrapper.parent.mkdir()
        wrapper.write_text(
            "#!/bin/sh\n"
            f'case "$NODE_OPTIONS" in *{ours}*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS "{ours} ;; esac\n'
            f'exec {shlex.quote(str(node))} "$@"\n'
        )
        wrapper.chmod(0o755)
        return True
