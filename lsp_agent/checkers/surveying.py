"""Takes the diagnostics of one snapshot from a running server."""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from lsp_agent.checkers.connection import Connection, NoAnswer
from lsp_agent.checkers.dialects import Diagnoser
from lsp_agent.checkers.documents import Document, Documents, read_documents
from lsp_agent.checkers.findings import Findings, probed, recall, shows_probe
from lsp_agent.checkers.includes import with_includers
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.wire import Wire
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.core.text import FileText
from lsp_agent.workspace.snapshot import Snapshot

_OPEN_AT_ONCE = 64
_LEADING_COMMENTS = re.compile(r"(?:\s*#.*)*+")


@dataclass
class Memory:
    """What one run of a checker has said, which need not be asked again."""

    surveys: dict[object, Findings] = field(default_factory=dict)  # of a few files
    projects: dict[object, Findings] = field(default_factory=dict)
    reports: dict[str, Json] = field(default_factory=dict)  # the last full one for each URI
    converted: dict[str, tuple[object, tuple[Diagnostic, ...]]] = field(default_factory=dict)
    covered: dict[str, int] = field(default_factory=dict)  # with the hash of the text that was tried
    unreadable: set[str] = field(default_factory=set)  # files that it can check only when we open them


@dataclass(frozen=True)
class Running:
    spec: CheckerSpec
    connection: Connection
    documents: Documents
    installed: object
    memory: Memory = field(default_factory=Memory)


class Surveying:
    def __init__(self, running: Running, snapshot: Snapshot, overlays: dict[str, Document]) -> None:
        self._spec = running.spec
        self._connection = running.connection
        self._documents = running.documents
        self._memory = running.memory
        self._snapshot = snapshot
        self._overlays = overlays
        self._wire = Wire(self._spec, snapshot, self._connection.encoding)
        self._diagnoser = Diagnoser(self._spec, self._connection, self._documents)

    async def in_files(self, paths: Collection[str]) -> Findings:
        # The listing says nothing of a file that is ignored.
        if not all(path in self._documents.listing.files or path in self._overlays for path in paths):
            return await self._in_files(paths)
        # A file may have been written between the listing and the reading of its text, in either order.
        asked = sorted(paths)
        texts = hash(tuple(document.text for document in (await self._read(asked)).values()))
        return await recall(self._memory.surveys, (self._state, texts, *asked), lambda: self._in_files(paths))

    async def _in_files(self, paths: Collection[str]) -> Findings:
        found: list[Diagnostic] = []
        for batch in _batches(paths):
            found += await self._diagnostics(await self._read(batch))
        return self._trusted(found)

    async def with_dependents(self, paths: Collection[str]) -> Findings:
        """Every file, because any of them may depend on a changed one through a re-export or a subclass."""
        spec, files = self._spec, None
        if spec.dialect != "project":
            files = sorted({*self._files(), *filter(spec.handles, paths)})
        if files and spec.follows_includes and not any(map(spec.is_settings, paths)):
            files = await asyncio.to_thread(with_includers, self._snapshot, paths, files)
        if files is None:
            return await recall(self._memory.projects, self._state, self._in_project)
        return await recall(self._memory.projects, (self._state, *files), lambda: self._in_files(files))

    async def passed_over(self, paths: Collection[str]) -> list[str]:
        """The files in which it reports nothing even when an error is put in, such as excluded ones."""
        if self._diagnoser.proves_coverage:
            return []
        covered, passed_over = self._memory.covered, []
        for batch in _batches(paths):
            documents = await self._read(batch)
            marks = {path: self._mark(shown.text) for path, shown in documents.items()}
            tried = {path: shown for path, shown in documents.items() if covered.get(path) != marks[path]}
            probes = {p: replace(shown, text=probed(self._spec, shown.text)) for p, shown in tried.items()}
            view = replace(self._snapshot, draft={}, buffers={p: FileText(d.text) for p, d in probes.items()})
            for found in await self._diagnostics(probes, Wire(self._spec, view, self._connection.encoding)):
                if shows_probe(found, tried[found.path].text):
                    covered[found.path] = marks[found.path]
            passed_over += [path for path in batch if path not in marks or covered.get(path) != marks[path]]
        return passed_over

    def _mark(self, text: str) -> int:
        """Of what can take a file out of the check. For ty, that is only a comment at its top."""
        top = _LEADING_COMMENTS.match(text) if self._spec.dialect == "project" else None
        return hash(top[0] if top else text)

    @property
    def _state(self) -> object:
        return self._documents.listing, *((path, shown.text) for path, shown in self._overlays.items())

    def _files(self) -> list[str]:
        files = filter(self._spec.handles, self._documents.listing.files)
        return [path for path in files if not re.search(self._spec.skips, path)]

    async def _diagnostics(self, asked: Mapping[str, Document], wire: Wire | None = None) -> list[Diagnostic]:
        items = await self._diagnoser.items(self._overlays, asked) if asked else {}
        if not any(items.values()):
            return []
        convert = (wire or self._wire).diagnostics
        return await asyncio.to_thread(list, chain.from_iterable(map(convert, items, items.values())))

    async def _in_project(self) -> Findings:
        shown = await self._show(self._memory.unreadable)
        found = await asyncio.to_thread(self._convert, await self._pull_project(), shown)
        unreadable = {each.path for each in found if each.code == self._spec.unreadable_code}
        if unreadable <= self._memory.unreadable:
            return self._trusted(found)
        self._memory.unreadable |= unreadable
        return await self._in_project()

    async def _pull_project(self) -> Sequence[Json]:
        reports = self._memory.reports
        known = [{"uri": uri, "value": report["resultId"]} for uri, report in reports.items()]
        # The request is a long poll, which ends only on news. A file that is gone counts as news.
        known.append({**self._wire.document(f"no such file{self._spec.extensions[0]}"), "value": "0"})
        answer = await self._connection.request("workspace/diagnostic", {"previousResultIds": known})
        latest = reports | {report["uri"]: report for report in answer["items"] if report["kind"] == "full"}
        self._memory.reports = {uri: r for uri, r in latest.items() if r["items"] and r.get("resultId")}
        return [report for report in latest.values() if report["items"]]

    def _convert(self, reports: Sequence[Json], shown: Mapping[str, Document]) -> list[Diagnostic]:
        files, earlier = self._documents.listing.files, self._memory.converted
        converted = {}
        for report in reports:
            path = self._wire.path(report["uri"])
            if path and (path in shown or path in files):
                key = (report["items"], shown.get(path) or files[path])
                if path in earlier and earlier[path][0] == key:
                    converted[path] = earlier[path]
                else:
                    items = key[0] if path in shown else self._wire.without_the_mark(path, key[0])
                    converted[path] = key, self._wire.diagnostics(path, items)
        self._memory.converted = converted
        return [each for _, found in converted.values() for each in found]

    async def _read(self, paths: Collection[str]) -> dict[str, Document]:
        read = partial(read_documents, self._snapshot, paths)
        return await self._snapshot.once((read_documents, *paths), read) if paths else {}

    async def _show(self, also: Collection[str]) -> dict[str, Document]:
        self._documents.show(shown := self._overlays | await self._read(also))
        return shown

    def _trusted(self, found: Sequence[Diagnostic]) -> Findings:
        """A checker that could not load the project's settings goes on with others, and says so once."""
        if complaint := self._connection.complaint:
            detail = self._connection.last_error or complaint.partition(". ")[0]
            raise NoAnswer(f"could not use the project's settings ({detail})")
        return Findings(tuple(found))


def _batches(paths: Collection[str]) -> list[list[str]]:
    ordered = sorted(paths)
    return [ordered[start : start + _OPEN_AT_ONCE] for start in range(0, len(ordered), _OPEN_AT_ONCE)]
