"""The ways to get one file's diagnostics from a server, each with its own proof that the server is done.

What a server pushes may describe an older text, or be only the first half of what it has to say.
"""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lsp_agent.checkers.connection import Connection, NoAnswer, Refused
from lsp_agent.checkers.documents import Document, Documents
from lsp_agent.checkers.findings import probed
from lsp_agent.checkers.rpc import UNKNOWN_METHOD
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.core.messages import Json
from lsp_agent.core.text import split_lines

_TS_SEVERITIES = {"error": 1, "warning": 2}
_BEFORE_A_DIRECTIVE = re.compile(r"\A(?:\s|//.*|(?s:/\*.*?\*/))*+(?=#)")


class Diagnoser:
    def __init__(self, spec: CheckerSpec, connection: Connection, documents: Documents) -> None:
        self._spec = spec
        self._connection = connection
        self._documents = documents
        self._pushes = spec.dialect == "versioned" or (
            spec.dialect == "unknown" and bool(spec.probe) and not connection.provides("diagnostic")
        )
        self.proves_coverage = self._pushes and spec.dialect == "unknown"  # every answer holds a probe

    async def items(
        self, overlays: Mapping[str, Document], asked: Mapping[str, Document]
    ) -> dict[str, list[Json]]:
        """The diagnostics of each document that is asked about, with the overlays in view."""
        if self._pushes:
            return await self._pushed(overlays, asked)
        self._documents.show({**overlays, **asked})
        ways = {"typescript": self._from_typescript, "tsserver": self._from_tsserver}
        pull = ways.get(self._spec.dialect, self._pulled)
        return dict(zip(asked, await asyncio.gather(*map(pull, asked)), strict=True))

    async def _pulled(self, path: str) -> list[Json]:
        params = {"textDocument": {"uri": self._documents.uri(path)}}
        try:
            items: list[Json] = (await self._connection.request("textDocument/diagnostic", params))["items"]
        except Refused as refusal:
            if re.search(self._spec.disowns, str(refusal)):
                return []
            if refusal.code != UNKNOWN_METHOD:
                raise
            setting = f"checkers.{self._spec.name}.probe"
            raise NoAnswer(f"only pushes diagnostics: set {setting} to tell when it is done") from refusal
        return items or []

    async def _from_typescript(self, path: str) -> list[Json]:
        """A file that no tsconfig.json includes is checked by guessed settings, which nobody builds with."""
        params = {"textDocument": {"uri": self._documents.uri(path)}}
        with suppress(Refused):  # the request is no part of LSP
            if not (await self._connection.request("custom/projectInfo", params))["configFilePath"]:
                return []
        return await self._pulled(path)

    async def _from_tsserver(self, path: str) -> list[Json]:
        def place(point: Json) -> Json:
            return {"line": point["line"] - 1, "character": point["offset"] - 1}

        async def ask(request: str) -> Any:
            arguments = [request, {"file": self._documents.uri(path)}]
            params = {"command": "typescript.tsserverRequest", "arguments": arguments}
            return (await self._connection.request("workspace/executeCommand", params))["body"]

        if "inferredProject" in (await ask("projectInfo"))["configFileName"]:
            return []
        found = [*await ask("syntacticDiagnosticsSync"), *await ask("semanticDiagnosticsSync")]
        return [
            {
                "range": {"start": place(said["start"]), "end": place(said["end"])},
                "severity": _TS_SEVERITIES.get(said["category"], 3),
                "code": said["code"],
                "message": said["text"],
            }
            for said in found
        ]

    async def _pushed(
        self, overlays: Mapping[str, Document], asked: Mapping[str, Document]
    ) -> dict[str, list[Json]]:
        """A document is opened afresh, since a server need not speak again of one that did not change."""
        self._documents.show(overlays)
        # While an overlay is being reopened, the others would be checked against its text on disk.
        # One file's probe would show in the files that include it.
        alone = [path for path in asked if path in overlays or self.proves_coverage]
        found = {}
        for path in alone:
            found[path] = await self._reopened(path, asked[path])
            if self._spec.has_preamble:  # navigation needs the text as it is, with a preamble of its own
                await self._versioned(path, asked[path])  # without this wait, clangd can fall silent
        rest = [path for path in asked if path not in found]
        found |= zip(rest, await asyncio.gather(*(self._reopened(p, asked[p]) for p in rest)), strict=True)
        return found

    async def _reopened(self, path: str, document: Document) -> list[Json]:
        if self._spec.dialect == "versioned":
            if self._spec.has_preamble and not path.endswith(".c"):
                document = replace(document, text=_without_a_preamble(document.text))
            return await self._versioned(path, document)
        return await self._probed(path, document)

    async def _versioned(self, path: str, document: Document) -> list[Json]:
        self._connection.forget_push(uri := self._documents.uri(path))
        version = self._documents.reopen(path, document)
        return await self._connection.pushed(uri, lambda push: push.get("version") == version)

    async def _probed(self, path: str, document: Document) -> list[Json]:
        self._connection.forget_push(uri := self._documents.uri(path))
        # The push that reports the probe is about this text, and comes from the pass that finds such errors.
        # The probe moves down each time, so that no late push about the last one is taken for it.
        end = len(split_lines(document.text))
        padding = self._documents.turn(path) * (len(split_lines(self._spec.probe or "")) + 1)
        text = probed(self._spec, document.text + "\n" * padding)
        place = range(end + padding, len(split_lines(text)))
        version = self._documents.reopen(path, replace(document, text=text))

        def is_final(push: Json) -> bool:
            lines = (item["range"]["start"]["line"] for item in push["diagnostics"])
            return push.get("version") in (None, version) and any(line in place for line in lines)

        items = await self._connection.pushed(uri, is_final)
        self._documents.change(path, document.text)
        return [item for item in items if item["range"]["start"]["line"] < end]


def _without_a_preamble(text: str) -> str:
    """A comment before the first directive ends it, so that the headers' templates have their bodies."""
    return _BEFORE_A_DIRECTIVE.sub(r"\g<0>/**/", text)
