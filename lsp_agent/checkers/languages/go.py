"""Go."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lsp_agent.checkers.command import CommandSpec, Invocation
from lsp_agent.checkers.languages.language import BlindSpot, Language, Silencer, Source
from lsp_agent.checkers.lsp.connection import Connection, Refused
from lsp_agent.checkers.lsp.diagnostics import Diagnostics, PulledDiagnostics
from lsp_agent.checkers.lsp.documents import Documents, OpenText
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.outputs import Printed, lsp_item, matches
from lsp_agent.checkers.spec import Checker, CheckerSpec, FormatterSpec, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.messages import Json
from lsp_agent.project import Check, FileSet, Package, Workspace
from lsp_agent.project.files import tables
from lsp_agent.sandbox import Ran
from lsp_agent.workspace.snapshot import Snapshot

_CONSTRAINT = re.compile(r"(?m)^//go:build (.*)")
_SYSTEMS = (
    "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows"
)
_PROCESSORS = "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm"
_PLATFORMS = {*_SYSTEMS.split(), *_PROCESSORS.split()}
_ANALYZERS_OF_GO_TEST = re.compile(
    r"atomic|bools|buildtag|directive|errorsas|ifaceassert|nilfunc|printf|stringintconv|tests"
)


class _GoChecker(CheckerSpec):
    extensions = (".go",)
    # go.mod can name a toolchain and modules to download. With no proxy, go uses those that it has already.
    variables = {"GOPROXY": "off", "GO_TELEMETRY_CHILD": "2"}
    settings_files = ("go.mod", "go.work", "go.sum")
    probe = '\n\nvar _ int = ""\n'

    def may_be_loosened_by(self, change: Change) -> bool:
        return False

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool | None:
        if path not in checker.check.files:
            return False
        text = snapshot.text(path)
        name_parts = path.removesuffix(".go").split("_")[1:]
        is_conditional = _CONSTRAINT.search(text) or "// +build" in text or 'import "C"' in text
        return None if is_conditional or _PLATFORMS.intersection(name_parts) or self.is_configured else True


class Gopls(_GoChecker, ServerSpec):
    name = "gopls"
    command = ("gopls",)
    install = "go install golang.org/x/tools/gopls@latest"
    least_version = "0.17"
    hears_of_changes = True
    validates_settings = True  # the go command beside it does

    def initialization_options(self, checker: Checker) -> Json:
        return {"pullDiagnostics": True} if self.options is None else self.options

    def diagnostics(self, connection: Connection, documents: Documents) -> Diagnostics:
        return _InTheBuild(connection, documents, self.name)

    def hides_others(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.code == "syntax"


class _InTheBuild(PulledDiagnostics):
    async def of(
        self, asked: Mapping[str, OpenText], overlays: Mapping[str, OpenText]
    ) -> dict[str, list[Json]]:
        """One by one. Until it has loaded a package, gopls starts a `go list` for each request about it."""
        self.documents.show({**overlays, **asked})
        return {path: await self.pull(path) for path in asked}

    async def pull(self, path: str) -> list[Json]:
        try:
            return await super().pull(path)
        except Refused as refusal:
            if "no package metadata" not in str(refusal):  # how it says that a file is outside the build
                raise
            return []


class GoCompiler(_GoChecker, CommandSpec):
    """It compiles each package with its tests, and links and runs nothing."""

    name = "go"
    command = ("go",)
    install = "install Go"
    least_version = "1.19"
    version_arguments = ("version",)
    pattern = r"^(?:vet: )?(?P<path>(?:[A-Za-z]:)?[^:\n]+\.go):(?P<line>\d+):(?P<column>\d+): (?P<message>.+)"
    encoding = "utf-8"
    shared_build = "go"
    repeats: tuple[str, ...] = ("gopls",)

    def arguments(self, invocation: Invocation) -> list[str]:
        return ["list", "-export", "-test", "-buildvcs=false", "-gcflags=-e", *invocation.flags(), "./..."]

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        return matches(self.pattern, ran.errors)

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        """A package that does not compile keeps those that import it from being compiled."""
        return super().result(invocation, replace(ran, exit_code=2) if ran.exit_code else ran, diagnostics)

    def advice(self, ran: Ran) -> str:
        return " (run `go mod download` first)" if "GOPROXY=off" in ran.errors else ""


class GoVet(GoCompiler):
    name = "go-vet"
    role = "lint"
    repeats = ("gopls", "go")

    def arguments(self, invocation: Invocation) -> list[str]:
        return ["vet", "-json", *invocation.flags(), "./..."]

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        """It prints a JSON object for each package, on either stream, and compile errors as text."""
        yield from super().parse(invocation, ran)
        for block in re.findall(r"(?ms)^\{\r?$.*?^\}", f"{ran.output}\n{ran.errors}"):
            for by_analyzer in json.loads(block).values():
                for analyzer in filter(self.counts, by_analyzer):
                    for said in tables(by_analyzer[analyzer]):
                        path, line, column = said["posn"].rsplit(":", 2)
                        parts = {"line": line, "column": column, "code": analyzer, "message": said["message"]}
                        yield path, lsp_item(parts)

    def counts(self, analyzer: str) -> bool:
        return True


class VetOfGoTest(GoVet):
    """The analyzers that make `go test` fail. Older versions refuse the flags of those that they lack."""

    key = "vet of go test"

    def counts(self, analyzer: str) -> bool:
        return bool(_ANALYZERS_OF_GO_TEST.fullmatch(analyzer))


class Gofmt(FormatterSpec):
    name = "gofmt"
    command = ("gofmt",)
    extensions = (".go",)


class Go(Language):
    checkers = (Gopls, GoCompiler, GoVet, VetOfGoTest)
    formatters = (Gofmt,)
    silencers = (
        Silencer("an escape to any", r"\bany\b|\binterface\s*\{\s*\}", "code", "anywhere"),
        Silencer("a cast", r"\bunsafe\.Pointer\(", "code", "anywhere"),
        Silencer("a discarded value", r"(?<![\w,])_ = \w+\s*$", "code", "anywhere"),
        Silencer("a build constraint", r"^//(go:build| \+build)\b", "comment", "anywhere"),
    )

    def navigation(self, workspace: Workspace, package: Package) -> Iterator[Check]:
        yield Check("gopls", files=FileSet((package.path, ".")))

    def uncovered(self, source: Source, checkers: Sequence[Checker]) -> BlindSpot | None:
        """A file behind build tags is compiled with them."""
        constraint = _CONSTRAINT.search(source.text)
        tags = sorted(set(re.findall(r"(?<![!\w.])[\w.]+", constraint[1])) - _PLATFORMS) if constraint else []
        own = next((check for check in source.package.checks if check.checker == "go"), None)
        if not (tags and own):
            return None
        return BlindSpot(source.path, check=replace(own, arguments=(f"-tags={','.join(tags)}",)))
