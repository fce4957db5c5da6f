"""TypeScript's language servers. They navigate, and give the verdict only where no compiler can run.

A server holds each file to one tsconfig, and leaves out some errors that make the compiler fail.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from lsp_agent.checkers.languages.typescript.spec import TypeScriptChecker, typescript_version
from lsp_agent.checkers.lsp.connection import Connection, Refused
from lsp_agent.checkers.lsp.diagnostics import Diagnostics, PulledDiagnostics
from lsp_agent.checkers.lsp.documents import Documents
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.spec import Checker
from lsp_agent.core.messages import Json
from lsp_agent.project import Package
from lsp_agent.project.files import ProjectFiles

# Left to itself, it downloads type packages with npm.
_NO_DOWNLOADS = {"disableAutomaticTypeAcquisition": True, "disableAutomaticTypingAcquisition": True}
_SEVERITIES = {"error": 1, "warning": 2}


class NativeServer(TypeScriptChecker, ServerSpec):
    name = "typescript"
    command = ("tsc", "--lsp", "--stdio")
    least_version = "7"
    hears_of_changes = True
    loads_lazily = True

    def accepts(self, program: Path) -> bool:
        return self.is_configured or typescript_version(program) >= (7,)

    def initialization_options(self, checker: Checker) -> Json:
        return _NO_DOWNLOADS if self.options is None else self.options

    def diagnostics(self, connection: Connection, documents: Documents) -> Diagnostics:
        return _InAProject(connection, documents, self.name)


class TypeScriptLanguageServer(TypeScriptChecker, ServerSpec):
    name = "typescript-language-server"
    command = ("typescript-language-server", "--stdio")
    install = "npm install --global typescript-language-server"
    least_version = "4.4"
    loads_lazily = True

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        """It loads the project's own TypeScript."""
        folders = ("node_modules", ".yarn/sdks", ".pnpm/sdks", ".vscode/pnpify")
        return list(filter(files.exists, (f"{folder}/typescript/lib/tsserver.js" for folder in folders)))

    def initialization_options(self, checker: Checker) -> Json:
        ours = {**_NO_DOWNLOADS, "tsserver": {"useSyntaxServer": "never"}}
        return ours if self.options is None else self.options

    def configuration(self, checker: Checker) -> Json:
        return self.options or {}

    def diagnostics(self, connection: Connection, documents: Documents) -> Diagnostics:
        return _FromTsserver(connection, documents, self.name)


class _InAProject(PulledDiagnostics):
    """A file that no tsconfig.json includes is checked by guessed settings, which nobody builds with."""

    async def pull(self, path: str) -> list[Json]:
        params = {"textDocument": {"uri": self.documents.uri(path)}}
        with suppress(Refused):  # the request is no part of LSP
            if not (await self.connection.request("custom/projectInfo", params))["configFilePath"]:
                return []
        return await super().pull(path)


class _FromTsserver(PulledDiagnostics):
    """It only pushes, but passes requests on to tsserver, which answers in order."""

    async def pull(self, path: str) -> list[Json]:
        def place(point: Json) -> Json:
            return {"line": point["line"] - 1, "character": point["offset"] - 1}

        async def ask(request: str) -> Any:
            arguments = [request, {"file": self.documents.uri(path)}]
            params = {"command": "typescript.tsserverRequest", "arguments": arguments}
            return (await self.connection.request("workspace/executeCommand", params))["body"]

        if "inferredProject" in (await ask("projectInfo"))["configFileName"]:
            return []
        found = [*await ask("syntacticDiagnosticsSync"), *await ask("semanticDiagnosticsSync")]
        return [
            {
                "range": {"start": place(said["start"]), "end": place(said["end"])},
                "severity": _SEVERITIES.get(said["category"], 3),
                "code": said["code"],
                "message": said["text"],
            }
            for said in found
        ]
