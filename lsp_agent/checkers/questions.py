"""What can be asked of a running checker about one snapshot.

Diagnostics are always pulled. The reply is the only sign that a checker has finished: what it pushes
may describe an older text, or never come.
"""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, TypeAlias

from lsp_agent.checkers.connection import Connection, NoAnswer
from lsp_agent.checkers.documents import Document, Documents, read_documents
from lsp_agent.checkers.table import CheckerSpec
from lsp_agent.checkers.wire import Wire
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.core.text import Location, Position, TextEdit, split_lines
from lsp_agent.workspace.snapshot import Snapshot

Findings: TypeAlias = Mapping[str, tuple[Diagnostic, ...]]
Lookup = Literal["definition", "typeDefinition", "references"]

_OPEN_AT_ONCE = 64
_SURVEYS_KEPT = 4  # a before and an after for each of two tasks


@dataclass(frozen=True)
class QuickFix:
    title: str
    path: str
    edits: tuple[TextEdit, ...]


@dataclass
class Memory:
    """What one run of a checker has said, which need not be asked again."""

    surveys: dict[object, Findings] = field(default_factory=dict)
    reports: dict[str, Json] = field(default_factory=dict)  # the last full one for each URI
    converted: dict[str, tuple[object, tuple[Diagnostic, ...]]] = field(default_factory=dict)
    covered: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)  # files that it can check only when we open them


class Questions:
    def __init__(
        self,
        spec: CheckerSpec,
        connection: Connection,
        documents: Documents,
        memory: Memory,
        snapshot: Snapshot,
        overlays: dict[str, Document],
    ) -> None:
        self._spec = spec
        self._connection = connection
        self._documents = documents
        self._memory = memory
        self._snapshot = snapshot
        self._overlays = overlays
        self._wire = Wire(spec, snapshot, connection.encoding)

    async def version(self) -> str:
        """Having checked one of the project's files, where there is one, to see that it can."""
        await self.in_files([*filter(self._spec.handles, self._documents.listing.files)][:1])
        return self._connection.version

    async def in_files(self, paths: Collection[str]) -> Findings:
        findings: dict[str, tuple[Diagnostic, ...]] = {}
        ordered = sorted(paths)
        for start in range(0, len(ordered), _OPEN_AT_ONCE):
            shown = await self._show(batch := ordered[start : start + _OPEN_AT_ONCE])
            batch = [path for path in batch if path in shown]
            pulled = await asyncio.gather(*map(self._pull, batch))
            found = await asyncio.to_thread(list, map(self._wire.diagnostics, batch, pulled))
            findings |= zip(batch, found, strict=True)
        return self._trusted(findings)

    async def in_project(self) -> Findings:
        """Every file, because any of them may depend on a changed one through a re-export or a subclass."""
        surveys = self._memory.surveys
        key = (self._documents.listing, tuple((path, shown.text) for path, shown in self._overlays.items()))
        surveys[key] = surveys.pop(key) if key in surveys else await self._survey()
        if len(surveys) > _SURVEYS_KEPT:
            del surveys[next(iter(surveys))]
        return surveys[key]

    async def passed_over(self, paths: Collection[str]) -> list[str]:
        """The files in which it reports nothing even when an error is put in, such as excluded ones."""
        passed_over = []
        for path in sorted(set(paths) - self._memory.covered):
            shown = await self._show([path])
            if document := shown.get(path):
                self._documents.show(shown | {path: replace(document, text=document.text + self._spec.probe)})
                last_line = len(split_lines(document.text)) - 1
                if any(item["range"]["end"]["line"] >= last_line for item in await self._pull(path)):
                    self._memory.covered.add(path)
                    continue
            passed_over.append(path)
        return passed_over

    async def quick_fixes(self, path: str, wanted: Collection[Diagnostic]) -> list[QuickFix]:
        """For each diagnostic, the fix that the checker prefers, where it prefers exactly one."""
        if not self._connection.capabilities.get("codeActionProvider") or path not in await self._show(
            [path]
        ):
            return []
        items = await self._pull(path)
        found = await asyncio.to_thread(lambda: [self._wire.diagnostic(path, item) for item in items])
        fixes = [
            await self._quick_fix(path, item) for item, f in zip(items, found, strict=True) if f in wanted
        ]
        return [fix for fix in fixes if fix]

    async def locate(
        self, method: Lookup, path: str, positions: Sequence[Position]
    ) -> list[tuple[Location, ...]]:
        """For each position, the places in the project that it leads to."""
        extra = {"context": {"includeDeclaration": False}} if method == "references" else {}
        answers = await self._at_each(method, path, positions, extra)
        listed = [answer if isinstance(answer, list) else [answer] if answer else [] for answer in answers]
        return await asyncio.to_thread(list, map(self._wire.locations, listed))

    async def describe(self, path: str, positions: Sequence[Position]) -> list[str]:
        """The hover text at each position."""
        contents = [
            (answer or {}).get("contents") for answer in await self._at_each("hover", path, positions, {})
        ]
        return [content.get("value", "") if isinstance(content, dict) else "" for content in contents]

    async def symbols(self, name: str) -> tuple[Location, ...]:
        """The project's definitions with exactly this name."""
        if not self._connection.capabilities.get("workspaceSymbolProvider"):
            return ()
        await self._show(())
        found = await self._connection.request("workspace/symbol", {"query": name}) or ()
        places = [item["location"] for item in found if item["name"] == name and "range" in item["location"]]
        return tuple(sorted(await asyncio.to_thread(self._wire.locations, places)))

    async def _at_each(self, method: str, path: str, positions: Sequence[Position], extra: Json) -> list[Any]:
        if not self._connection.capabilities.get(f"{method}Provider") or path not in await self._show([path]):
            return [None] * len(positions)
        places = await asyncio.to_thread(
            lambda: [self._wire.position(path, position) for position in positions]
        )
        params = ({"textDocument": self._wire.document(path), "position": place, **extra} for place in places)
        return await asyncio.gather(*(self._connection.request(f"textDocument/{method}", p) for p in params))

    async def _quick_fix(self, path: str, item: Json) -> QuickFix | None:
        context = {"diagnostics": [item], "only": ["quickfix"]}
        params = {"textDocument": self._wire.document(path), "range": item["range"], "context": context}
        actions = await self._connection.request("textDocument/codeAction", params) or ()
        preferred = [action for action in actions if action.get("isPreferred") and action.get("edit")]
        if len(preferred) != 1:
            return None
        edits = await asyncio.to_thread(self._wire.edits, preferred[0]["edit"])
        return (
            QuickFix(preferred[0]["title"], path, tuple(edits[path]))
            if edits and [*edits] == [path]
            else None
        )

    async def _survey(self) -> Findings:
        if not self._spec.reports_project:
            return await self.in_files([*filter(self._spec.handles, self._documents.listing.files)])
        shown = await self._show(self._memory.unreadable)
        findings = await asyncio.to_thread(self._convert, await self._pull_project(), shown)
        code = self._spec.unreadable_code
        unreadable = {found.path for found in chain(*findings.values()) if found.code == code}
        if unreadable <= self._memory.unreadable:
            return self._trusted(findings)
        self._memory.unreadable |= unreadable
        return await self._survey()

    async def _pull_project(self) -> Sequence[Json]:
        reports = self._memory.reports
        known = [{"uri": uri, "value": report["resultId"]} for uri, report in reports.items()]
        # The request is a long poll, which ends only on news. A file that is gone counts as news.
        known.append({**self._wire.document(f"no such file{self._spec.extensions[0]}"), "value": "0"})
        answer = await self._connection.request("workspace/diagnostic", {"previousResultIds": known})
        latest = reports | {report["uri"]: report for report in answer["items"] if report["kind"] == "full"}
        self._memory.reports = {uri: r for uri, r in latest.items() if r["items"] and r.get("resultId")}
        return [report for report in latest.values() if report["items"]]

    def _convert(self, reports: Sequence[Json], shown: Mapping[str, Document]) -> Findings:
        files, earlier = self._documents.listing.files, self._memory.converted
        converted = {}
        for report in reports:
            path = self._wire.path(report["uri"])
            if path and (path in shown or path in files):
                key = (report["items"], shown.get(path) or files[path])
                is_same = path in earlier and earlier[path][0] == key
                converted[path] = earlier[path] if is_same else (key, self._wire.diagnostics(path, key[0]))
        self._memory.converted = converted
        return {path: found for path, (_, found) in converted.items()}

    async def _show(self, also: Collection[str]) -> dict[str, Document]:
        extra = await asyncio.to_thread(read_documents, self._snapshot, also) if also else {}
        self._documents.show(shown := self._overlays | extra)
        return shown

    async def _pull(self, path: str) -> list[Json]:
        params = {"textDocument": self._wire.document(path)}
        items: list[Json] = (await self._connection.request("textDocument/diagnostic", params))["items"]
        return items

    def _trusted(self, findings: Findings) -> Findings:
        """A checker that could not load the project's settings goes on with others, and says so once."""
        if complaint := self._connection.complaint:
            detail = self._connection.last_error or complaint.partition(". ")[0]
            raise NoAnswer(f"could not use the project's settings ({detail})")
        return findings
