"""The ways to get files' diagnostics from a server, each with its own proof that the server is done.

What a server pushes may describe an older text, or be only the first half of what it has to say.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from lsp_agent.checkers.lsp.connection import Connection, Refused
from lsp_agent.checkers.lsp.documents import Documents, OpenText
from lsp_agent.checkers.lsp.rpc import UNKNOWN_METHOD
from lsp_agent.checkers.spec import NoAnswer
from lsp_agent.core.messages import Json
from lsp_agent.core.text import split_lines


class Diagnostics:
    def __init__(self, connection: Connection, documents: Documents) -> None:
        self.connection = connection
        self.documents = documents

    async def of(
        self, asked: Mapping[str, OpenText], overlays: Mapping[str, OpenText]
    ) -> dict[str, list[Json]]:
        """The diagnostics of each document that is asked about, with the overlays in view."""
        raise NotImplementedError


class PulledDiagnostics(Diagnostics):
    """The reply to `textDocument/diagnostic` is the proof."""

    def __init__(self, connection: Connection, documents: Documents, checker: str) -> None:
        super().__init__(connection, documents)
        self._checker = checker

    async def of(
        self, asked: Mapping[str, OpenText], overlays: Mapping[str, OpenText]
    ) -> dict[str, list[Json]]:
        self.documents.show({**overlays, **asked})
        return dict(zip(asked, await asyncio.gather(*map(self.pull, asked)), strict=True))

    async def pull(self, path: str) -> list[Json]:
        params = {"textDocument": {"uri": self.documents.uri(path)}}
        try:
            items: list[Json] = (await self.connection.request("textDocument/diagnostic", params))["items"]
        except Refused as refusal:
            if refusal.code != UNKNOWN_METHOD:
                raise
            setting = f"checkers.{self._checker}.probe"
            raise NoAnswer(f"only pushes diagnostics: set {setting} to tell when it is done") from refusal
        return items or []


class ProbedDiagnostics(Diagnostics):
    """An error is added to the text. The push that reports it comes from the pass that finds such errors."""

    def __init__(self, connection: Connection, documents: Documents, probe: str) -> None:
        super().__init__(connection, documents)
        self._probe = probe

    async def of(
        self, asked: Mapping[str, OpenText], overlays: Mapping[str, OpenText]
    ) -> dict[str, list[Json]]:
        """One by one, since a file's probe would show in the files that include it."""
        self.documents.show(overlays)
        return {path: await self._probed(path, document) for path, document in asked.items()}

    async def _probed(self, path: str, document: OpenText) -> list[Json]:
        uri = self.documents.uri(path)
        self.connection.forget_push(uri)
        # The probe moves down each time, so that no late push about the last one is taken for it.
        end = len(split_lines(document.text))
        padding = self.documents.turn(path) * (len(split_lines(self._probe)) + 1)
        text = document.text + "\n" * padding + f"\n{self._probe}\n"
        place = range(end + padding, len(split_lines(text)))
        version = self.documents.reopen(path, replace(document, text=text))

        def is_final(push: Json) -> bool:
            lines = (item["range"]["start"]["line"] for item in push["diagnostics"])
            return push.get("version") in (None, version) and any(line in place for line in lines)

        items = await self.connection.pushed(uri, is_final)
        self.documents.change(path, document.text)
        return [item for item in items if item["range"]["start"]["line"] < end]
