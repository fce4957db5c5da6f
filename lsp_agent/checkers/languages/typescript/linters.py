"""ESLint and Biome's linter."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_agent.checkers.command import CommandSpec, Invocation
from lsp_agent.checkers.languages.typescript.spec import SCRIPTS, NodeChecker
from lsp_agent.checkers.outputs import Printed, lsp_item
from lsp_agent.checkers.spec import Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.project import Package
from lsp_agent.project.command_lines import value_of
from lsp_agent.project.files import ProjectFiles
from lsp_agent.project.node import LINTER_SETTINGS
from lsp_agent.sandbox import Ran


class ESLint(NodeChecker, CommandSpec):
    name = "eslint"
    command = ("eslint",)
    extensions = (*SCRIPTS, ".vue", ".svelte", ".astro")
    install = "npm install --save-dev eslint"
    least_version = "8"
    role = "lint"
    settings_files = LINTER_SETTINGS["eslint"]
    encoding = "utf-16"

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        return files.above(package.path, *self.settings_files) or files.named(*self.settings_files)

    def runs_sources(self, files: ProjectFiles, package: Package) -> bool:
        return bool(self.project_code(files, package))

    def arguments(self, invocation: Invocation) -> list[str]:
        return [*invocation.flags(), "{files}"]

    def files(self, invocation: Invocation) -> list[str]:
        """A limit on the warnings is about all of its files together."""
        if _max_warnings(invocation) is not None:
            invocation = replace(invocation, request=replace(invocation.request, whole=True))
        return invocation.files()

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        return ("--format", "json")

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        limit = _max_warnings(invocation)
        if limit is not None and sum(found.severity == "warning" for found in diagnostics) > limit:
            diagnostics = [replace(found, severity="error") for found in diagnostics]
        return super().result(invocation, ran, diagnostics)

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        for file in json.loads(ran.output[ran.output.index("[{") :]):  # a plugin may print a line first
            for said in (said for said in file["messages"] if "line" in said):  # others say "file ignored"
                parts = {
                    **said,
                    "code": said["ruleId"],
                    "severity": "error" if said["severity"] > 1 else "warning",
                }
                if "endLine" in said:
                    parts |= {"end_line": said["endLine"], "end_column": said["endColumn"] - 1}
                yield file["filePath"], lsp_item(parts)


def _max_warnings(invocation: Invocation) -> int | None:
    limit = value_of(invocation.checker.check.arguments, "--max-warnings") or ""
    return int(limit) if limit.isdecimal() else None


class BiomeLint(NodeChecker, CommandSpec):
    name = "biome"
    command = ("biome",)
    extensions = (*SCRIPTS, ".vue", ".svelte", ".astro", ".css")
    install = "npm install --save-dev @biomejs/biome"
    least_version = "1.9"
    role = "lint"
    settings_files = LINTER_SETTINGS["biome"]
    pattern = (
        r"^::(?P<severity>\w+) title=(?:lint/)?(?P<code>[^,]*),file=(?P<path>.+?),line=(?P<line>\d+),"
        r"endLine=(?P<end_line>\d+),col=(?P<column>\d+),endColumn=\d+::(?P<message>.*)"
    )

    def arguments(self, invocation: Invocation) -> list[str]:
        return ["lint", *invocation.flags(), "{files}"]

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        return ("--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--colors=off")

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        """It reports settings that it cannot load as a diagnostic, and then checks nothing."""
        own = [found for found in diagnostics if not re.search(r"biome\.jsonc?$", found.path)]
        return super().result(invocation, ran, own)
