"""tsc and its relatives. Each run is for one tsconfig, and its build info keeps the next one short."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_agent.checkers.command import CommandSpec, Invocation, project_path, stopped_at
from lsp_agent.checkers.languages.typescript.sources import reroute_to_sources
from lsp_agent.checkers.languages.typescript.spec import SCRIPTS, TypeScriptChecker, typescript_version
from lsp_agent.checkers.outputs import Printed, lsp_item, matches
from lsp_agent.checkers.spec import Checker, NoAnswer, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import FileText
from lsp_agent.project import Package
from lsp_agent.project.files import ProjectFiles, join
from lsp_agent.project.model import relative
from lsp_agent.project.tsconfig import read_tsconfig
from lsp_agent.sandbox import Ran
from lsp_agent.workspace.snapshot import Snapshot

_FILES_CONFIG = "tsconfig.lsp-agent.json"
# The parser's usual errors. Most other codes in the 1000s come later, with the type errors.
_SYNTAX_CODES = {
    *range(1002, 1015),
    *range(1109, 1147),
    *range(1434, 1444),
    *range(17001, 17022),
    *(1068, 1160, 1161, 1177, 1178, 1179, 1180, 1181, 1185, 1198, 1199, 1381, 1382, 1472, 2657),
} - {1114, 1115, 1116, 1117, 1118, 1119, 1120, 17004, 17005, 17009, 17011}
_SETTINGS_CODES = re.compile(r"TS(5\d{3}|6053|2688)")


def is_syntax_error(diagnostic: Diagnostic) -> bool:
    code = diagnostic.code.removeprefix("TS")
    return code.isdigit() and int(code) in _SYNTAX_CODES


class Compiler(TypeScriptChecker, CommandSpec):
    encoding = "utf-16"

    def view(self, invocation: Invocation) -> Snapshot:
        snapshot = invocation.snapshot
        return replace(snapshot, buffers={**snapshot.buffers, **reroute_to_sources(invocation).manifests})

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        """It sees another package's sources under the wrong settings. That package has its own check."""
        result = super().result(invocation, ran, diagnostics)
        rerouted = reroute_to_sources(invocation)
        own = tuple(found for found in result.diagnostics if not rerouted.holds(found.path))
        return replace(result, diagnostics=own, incomplete=result.incomplete or rerouted.gap(diagnostics))

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool | None:
        if result.files is None and (self.is_configured or "/." in f"/{path}"):
            return None
        if path not in (checker.check.files if result.files is None else result.files):
            return False
        options = read_tsconfig(ProjectFiles(snapshot), checker.check.settings).options
        text = snapshot.text(path)
        if options.get("noCheck") or re.search(r"(?m)^\s*//\s*@ts-nocheck", text):
            return False
        if re.search(r"\.d\.[cm]?ts$", path):
            return not options.get("skipLibCheck")
        is_typed_component = "<script" not in text or re.search(r"""\blang=["']?ts""", text)
        is_typescript = re.search(r"\.[cm]?tsx?$", path) or (
            not path.endswith(SCRIPTS) and is_typed_component
        )
        return bool(is_typescript or options.get("checkJs") or re.search(r"(?m)^\s*//\s*@ts-check", text))


class Tsc(Compiler):
    name = "tsc"
    command: tuple[str, ...] = ("tsc",)
    least_version = "4.5"
    substitutes: tuple[str, ...] = ("typescript", "typescript-language-server")
    complete_exits = (0, 1, 2)
    pattern = (
        r"^(?P<path>.+?)\((?P<line>\d+),(?P<column>\d+)\): (?P<severity>\w+) (?P<code>TS\d+): "
        r"(?P<message>.+(?:\n +.+)*)"
    )

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        check = invocation.checker.check
        if self._builds(invocation):
            return ("--pretty", "false")
        # The sandbox keeps a file with this ending for the next run.
        build_info = f"{check.settings.rpartition('/')[2]}.{self.key.replace(' ', '-')}.lsp-agent.tsbuildinfo"
        conflicting = ("--emitDeclarationOnly", "false") if check.options.get("emitDeclarationOnly") else ()
        incremental = ("--incremental", "--tsBuildInfoFile", build_info)
        return ("--noEmit", "--pretty", "false", "--listFiles", *conflicting, *incremental)

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        # The two that are let pass say that a config has no files.
        if failure := re.search(r"(?m)^error TS(?!1800[23]).*", f"{ran.output}\n{ran.errors}"):
            raise NoAnswer(f"failed: {failure[0].strip()}")
        return matches(self.pattern, ran.output)

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        if not diagnostics and re.search(r"(?m)^error TS1800[23]", ran.output):
            return Result(files=frozenset())
        result = super().result(invocation, ran, diagnostics)
        checker = invocation.checker
        if self._builds(invocation):
            upstream = [found for found in result.errors if found.path not in checker.check.files]
            stops_upstream = checker.program is not None and typescript_version(checker.program) < (5, 6)
            return stopped_at(result, upstream[0]) if upstream and stops_upstream else result
        listed = (line for line in ran.output.splitlines() if "/node_modules/" not in line)
        paths = filter(None, (project_path(invocation, ran, line.strip()) for line in listed))
        rerouted = reroute_to_sources(invocation)
        return replace(result, files=frozenset(path for path in paths if not rerouted.holds(path)))

    def hides_others(self, diagnostic: Diagnostic) -> bool:
        """Errors of syntax and of settings come first, and alone."""
        is_in_settings = diagnostic.path.endswith(".json") and _SETTINGS_CODES.fullmatch(diagnostic.code)
        return is_syntax_error(diagnostic) or bool(is_in_settings)

    def _builds(self, invocation: Invocation) -> bool:
        return "--build" in invocation.checker.check.arguments and not self.command[1:]


class VueTsc(Tsc):
    name = "vue-tsc"
    command = ("vue-tsc",)
    extensions = (*SCRIPTS, ".vue")
    install = "npm install --save-dev vue-tsc"
    least_version = "2.0"
    substitutes = ()


class TscOnFiles(Tsc):
    """A second opinion on files that no tsconfig includes, under the options of the nearest one."""

    key = "tsc on files"
    substitutes = ()

    def view(self, invocation: Invocation) -> Snapshot:
        check = invocation.checker.check
        snapshot = super().view(invocation)
        nearest = read_tsconfig(ProjectFiles(snapshot), check.settings)
        ambient = (path for path in snapshot.paths() if path.endswith(".d.ts") and path in nearest.file_set)
        present = (path for path in invocation.request.paths if snapshot.text(path))
        config = {
            "extends": invocation.named(check.settings),
            "compilerOptions": {
                **dict.fromkeys(("allowJs", "checkJs", "skipLibCheck", "noEmit"), True),
                **dict.fromkeys(
                    ("composite", "declaration", "declarationMap", "isolatedDeclarations"), False
                ),
                **dict.fromkeys(("emitDeclarationOnly", "noImplicitAny"), False),
                "declarationDir": None,
                "rootDir": relative(".", check.folder),
            },
            "files": sorted(map(invocation.named, {*present, *ambient})),
            "include": [],
        }
        generated = {join(check.folder, _FILES_CONFIG): FileText(json.dumps(config))}
        return replace(snapshot, buffers={**snapshot.buffers, **generated})

    def command_lines(self, invocation: Invocation) -> Iterator[list[str]]:
        if any(map(invocation.snapshot.text, invocation.request.paths)):
            yield ["--project", _FILES_CONFIG, *self.output_arguments(invocation)]

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool:
        return True


class SvelteCheck(Compiler):
    name = "svelte-check"
    command = ("svelte-check",)
    extensions = (*SCRIPTS, ".svelte")
    install = "npm install --save-dev svelte-check"
    least_version = "3.4"
    settings_files = (*TypeScriptChecker.settings_files, "svelte.config.*")

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        return files.above(package.path, "svelte.config.*", "vite.config.*")

    def runs_sources(self, files: ProjectFiles, package: Package) -> bool:
        return bool(self.project_code(files, package))

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        return ("--output", "machine-verbose")

    def hides_others(self, diagnostic: Diagnostic) -> bool:
        """After an error in its tsconfig it checks nothing, as before the first `svelte-kit sync`."""
        return diagnostic.path.endswith(".json")

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        if not re.search(r"(?m)^\d+ COMPLETED ", ran.output):
            raise ValueError("it did not finish")
        for said in map(json.loads, re.findall(r"(?m)^\d+ (\{.*)", ran.output)):
            parts = {"severity": said["type"], "code": said.get("code"), "message": said["message"]}
            yield said["filename"], lsp_item(parts) | {"range": {"start": said["start"], "end": said["end"]}}
