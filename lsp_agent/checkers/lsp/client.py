"""What can be asked of a running language server about one snapshot."""

import asyncio
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, Literal

from lsp_agent.checkers.lsp.connection import Connection, Refused
from lsp_agent.checkers.lsp.convert import Converter, sendable_text
from lsp_agent.checkers.lsp.documents import Documents, OpenText, read_documents
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.recent import RecentResults
from lsp_agent.checkers.spec import Checker, NoAnswer, Request, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.core.text import Location, Position, PositionMapper, TextEdit
from lsp_agent.workspace.snapshot import Snapshot

Lookup = Literal["definition", "typeDefinition", "references"]
_OPEN_AT_ONCE = 64


@dataclass(frozen=True)
class QuickFix:
    title: str
    path: str
    edits: tuple[TextEdit, ...]


@dataclass
class RunningServer:
    """One process of a server, with what it has said, which need not be asked again."""

    spec: ServerSpec
    connection: Connection
    documents: Documents
    installed: object
    of_files: RecentResults = field(default_factory=RecentResults)
    of_projects: RecentResults = field(default_factory=RecentResults)
    reports: dict[str, Json] = field(default_factory=dict)  # the last full one for each URI
    converted: dict[str, tuple[object, tuple[Diagnostic, ...]]] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)  # files that it can check only when we open them


class LanguageClient:
    def __init__(
        self, server: RunningServer, checker: Checker, snapshot: Snapshot, overlays: dict[str, OpenText]
    ) -> None:
        self._server = server
        self._checker = checker
        self._spec = server.spec
        self._connection = server.connection
        self._documents = server.documents
        self._snapshot = snapshot
        self._overlays = overlays
        self._converter = Converter(checker.name, snapshot, server.connection.encoding, server.spec.noise)
        self._diagnostics = server.spec.diagnostics(server.connection, server.documents)

    async def version(self) -> str:
        return self._connection.version

    async def diagnose(self, request: Request) -> Result:
        """The same object is returned for as long as nothing has changed."""
        own = [*filter(self._checker.is_about, request.paths)]
        if not request.whole:
            return await self._in_few_files(own)
        if self._spec.reports_workspace:
            return await self._server.of_projects.get(self._state, self._in_workspace)
        files: Sequence[str] = sorted({*self._files(), *own})
        files = await asyncio.to_thread(
            self._spec.dependents, self._checker, self._snapshot, request.paths, files
        )
        return await self._server.of_projects.get((self._state, *files), lambda: self._in_files(files))

    async def quick_fixes(self, path: str, wanted: Collection[Diagnostic]) -> list[QuickFix]:
        """For each diagnostic, the fix that the server prefers, where it prefers exactly one.

        A command's diagnostic is matched with the server's own by its place.
        """
        if not self._connection.provides("codeAction"):
            return []
        items = (await self._diagnostics.of(await self._read([path]), self._overlays)).get(path, [])
        ours = await asyncio.to_thread(lambda: [self._converter.diagnostic(path, item) for item in items])
        own = {(found.range, found.code) for found in wanted if found.source == self._checker.name}
        places = {found.range.start for found in wanted if found.source != self._checker.name}
        fixes = []
        for item, found in zip(items, ours, strict=True):
            is_wanted = found and ((found.range, found.code) in own or found.range.start in places)
            if found and is_wanted and self._spec.has_safe_fix(found):
                fixes.append(await self._quick_fix(path, item))
        return [fix for fix in fixes if fix]

    async def locate(
        self, method: Lookup, path: str, positions: Sequence[Position]
    ) -> list[tuple[Location, ...]]:
        """For each position, the places that it leads to. A definition may lie in a library."""
        extra = {}
        if method == "references":
            extra["context"] = {"includeDeclaration": False}
            await self._load_users(path, positions)
        answers = await self._at_each(method, path, positions, extra)
        listed = [answer if isinstance(answer, list) else [answer] if answer else [] for answer in answers]
        converter = self._converter
        located = map(converter.locations if extra else converter.locations_or_libraries, listed)
        return await asyncio.to_thread(list, located) if any(listed) else [*located]

    async def describe(self, path: str, positions: Sequence[Position]) -> list[str]:
        """The hover text at each position."""
        answers = await self._at_each("hover", path, positions, {})
        return [_hover_text((answer or {}).get("contents") or "") for answer in answers]

    async def rename(self, path: str, position: Position, new_name: str) -> dict[str, list[TextEdit]]:
        """Empty if the server will not, or if it would take more than editing the project's files."""
        await self._load_users(path, [position])
        [answer] = await self._at_each("rename", path, [position], {"newName": new_name})
        return await asyncio.to_thread(self._converter.edits, answer or {}) or {}

    async def symbols(self, name: str) -> tuple[Location, ...]:
        """The project's definitions with exactly this name."""
        if not self._connection.provides("workspaceSymbol"):
            return ()
        await self._show(())
        found = await self._optional("workspace/symbol", {"query": name}) or ()
        places = [item["location"] for item in found if item["name"] == name and "range" in item["location"]]
        return tuple(sorted(await asyncio.to_thread(self._converter.locations, places)))

    @property
    def _state(self) -> object:
        return self._documents.listing, *((path, shown.text) for path, shown in self._overlays.items())

    def _files(self) -> list[str]:
        return [*filter(self._checker.is_about, self._documents.listing.files)]

    async def _in_few_files(self, paths: Collection[str]) -> Result:
        # The listing says nothing of a file that is ignored.
        if not all(path in self._documents.listing.files or path in self._overlays for path in paths):
            return await self._in_files(paths)
        # A file may have been written between the listing and the reading of its text, in either order.
        asked = sorted(paths)
        texts = hash(tuple(document.text for document in (await self._read(asked)).values()))
        return await self._server.of_files.get((self._state, texts, *asked), lambda: self._in_files(paths))

    async def _in_files(self, paths: Collection[str]) -> Result:
        ordered = sorted(paths)
        found: list[Diagnostic] = []
        for start in range(0, len(ordered), _OPEN_AT_ONCE):
            asked = await self._read(ordered[start : start + _OPEN_AT_ONCE])
            items = await self._diagnostics.of(asked, self._overlays) if asked else {}
            if any(items.values()):
                converted = map(self._converter.diagnostics, items, items.values())
                found += await asyncio.to_thread(list, chain.from_iterable(converted))
        return self._result(found)

    async def _in_workspace(self) -> Result:
        shown = await self._show(self._server.unreadable)
        found = await asyncio.to_thread(self._convert, await self._pull_workspace(), shown)
        unreadable = {each.path for each in found if self._spec.is_unreadable(each)}
        if unreadable <= self._server.unreadable:
            return self._result(found)
        self._server.unreadable |= unreadable
        return await self._in_workspace()

    async def _pull_workspace(self) -> Sequence[Json]:
        reports = self._server.reports
        known = [{"uri": uri, "value": report["resultId"]} for uri, report in reports.items()]
        # The request is a long poll, which ends only on news. A file that is gone counts as news.
        gone = f"{self._spec.folder(self._checker)}/no such file{self._spec.extensions[0]}"
        known.append({**self._converter.document(gone), "value": "0"})
        answer = await self._connection.request("workspace/diagnostic", {"previousResultIds": known})
        latest = reports | {report["uri"]: report for report in answer["items"] if report["kind"] == "full"}
        self._server.reports = {uri: r for uri, r in latest.items() if r["items"] and r.get("resultId")}
        return [report for report in latest.values() if report["items"]]

    def _convert(self, reports: Sequence[Json], shown: Mapping[str, OpenText]) -> list[Diagnostic]:
        files, earlier = self._documents.listing.files, self._server.converted
        converted = {}
        for report in reports:
            path = self._converter.path(report["uri"])
            if path and self._spec.handles(path) and (path in shown or path in files):
                key = (report["items"], shown.get(path) or files[path])
                if path in earlier and earlier[path][0] == key:
                    converted[path] = earlier[path]
                else:
                    items = key[0] if path in shown else self._converter.without_bom(path, key[0])
                    converted[path] = key, self._converter.diagnostics(path, items)
        self._server.converted = converted
        return [each for _, found in converted.values() for each in found]

    def _result(self, found: Sequence[Diagnostic]) -> Result:
        """A server that could not load the project's settings goes on with others, and says so once."""
        if complaint := self._connection.complaint:
            detail = self._connection.last_error or complaint.partition(". ")[0]
            detail = detail.replace(f"{self._snapshot.root}{os.sep}", "")  # which may be a checkout's
            raise NoAnswer(f"could not use the project's settings ({detail})")
        return Result(tuple(found))

    async def _read(self, paths: Collection[str]) -> dict[str, OpenText]:
        read = partial(read_documents, self._snapshot, paths)
        return await self._snapshot.once((read_documents, *paths), read) if paths else {}

    async def _show(self, also: Collection[str]) -> dict[str, OpenText]:
        shown = self._overlays | await self._read(also)
        self._documents.show(shown)
        return shown

    async def _load_users(self, path: str, positions: Sequence[Position]) -> None:
        """Some servers know only the files, or the packages, that they have been shown."""

        def users() -> list[str]:
            lines = PositionMapper(sendable_text(self._snapshot, path) or "")
            words = ((p, word) for p in positions for word in re.finditer(r"\w+", lines.line(p.line)))
            names = {word[0] for p, word in words if word.start() <= p.column <= word.end()}
            texts = ((file, sendable_text(self._snapshot, file) or "") for file in self._files())
            return [file for file, text in texts if any(name in text for name in names)]

        if self._spec.loads_lazily:
            files = await asyncio.to_thread(users)
            self._overlays = self._overlays | await self._read(files)
            await self._in_few_files(files)

    async def _at_each(self, method: str, path: str, positions: Sequence[Position], extra: Json) -> list[Any]:
        is_able = self._connection.provides(method)
        if not (positions and is_able and path in await self._show([path])):
            return [None] * len(positions)
        document = self._converter.document(path)
        # The file's text has been read, so this does not block.
        places = [self._converter.position(path, position) for position in positions]
        params = ({"textDocument": document, "position": place, **extra} for place in places)
        return await asyncio.gather(*(self._optional(f"textDocument/{method}", p) for p in params))

    async def _quick_fix(self, path: str, item: Json) -> QuickFix | None:
        context = {"diagnostics": [item], "only": ["quickfix"]}
        params = {"textDocument": self._converter.document(path), "range": item["range"], "context": context}
        actions = await self._optional("textDocument/codeAction", params) or ()
        preferred = [action for action in actions if action.get("isPreferred") and action.get("edit")]
        if len(preferred) != 1:
            return None
        edits = await asyncio.to_thread(self._converter.edits, preferred[0]["edit"])
        if not edits or [*edits] != [path]:
            return None
        return QuickFix(preferred[0]["title"], path, tuple(edits[path]))

    async def _optional(self, method: str, params: Json) -> Any:
        """An error is how some servers say that there is nothing at a place."""
        try:
            return await self._connection.request(method, params)
        except Refused:
            return None


def _hover_text(contents: str | Json | list[str | Json]) -> str:
    parts = contents if isinstance(contents, list) else [contents]
    return "\n\n".join(part if isinstance(part, str) else part.get("value", "") for part in parts)
