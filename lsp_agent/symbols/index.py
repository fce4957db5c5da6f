"""The symbol map of one project: brought up to date in the background, and asked at any time."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from functools import lru_cache
from pathlib import Path

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import digest
from lsp_agent.symbols import ranking, search
from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.parsing import Parser, core_count
from lsp_agent.symbols.paths import is_secondary
from lsp_agent.symbols.records import Record
from lsp_agent.symbols.results import RankedFile, Symbol
from lsp_agent.symbols.store import Store
from lsp_agent.symbols.tags import MAX_PARSED_BYTES
from lsp_agent.symbols.worker import records_of
from lsp_agent.workspace import disk
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.traversal import Stamp
from lsp_agent.workspace.tree import Stamps, Tree, changed_paths

__all__ = ["RankedFile", "Symbol", "SymbolIndex"]

_FILES_WORTH_A_CHECKPOINT = 200
_BATCH_BYTES = 2**18
_BATCH_FILES = 100


class SymbolIndex:
    """The queries may be called from any thread. They never wait for a refresh, and see buffers and draft."""

    def __init__(self, root: Path, cache: Path) -> None:
        self._root = root
        self._store = Store(root, cache / "symbols")
        self._corpus = Corpus()
        self._stamps: Stamps | None = None  # of the disk that the corpus has wholly caught up with
        self._is_complete = False
        self._unfinished: set[str] = set()  # the files of a refresh that was cancelled
        self._refreshing = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._listeners: list[Callable[[int, int], None]] = []
        self._overlaid = lru_cache(maxsize=2)(_overlaid)

    @property
    def is_complete(self) -> bool:
        """Whether a refresh has finished, and none has found more to do since."""
        return self._is_complete

    @property
    def trouble(self) -> str | None:
        """What first went wrong with the cache."""
        return self._store.trouble

    async def refresh(
        self, snapshot: Snapshot, on_progress: Callable[[int, int], None] | None = None
    ) -> None:
        """Catch up with the disk. Progress is in files, done and in all. Cancelling keeps what was done."""
        listeners = [on_progress] if on_progress else []
        self._listeners += listeners
        task = asyncio.create_task(self._refresh(snapshot.tree))
        self._tasks.add(task)
        try:
            await task
        finally:
            self._tasks.remove(task)
            for listener in listeners:
                self._listeners.remove(listener)

    async def close(self) -> None:
        """Cancels every refresh."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.to_thread(self._store.close)

    def rank(
        self, snapshot: Snapshot, query: str, open_paths: Sequence[str] = (), limit: int = 50
    ) -> list[RankedFile]:
        """The files that matter most for a task or, for an empty one, to the project."""
        return ranking.rank(self._view(snapshot), query, open_paths, limit)

    def find(self, snapshot: Snapshot, name: str, *, exact: bool, limit: int = 50) -> list[Symbol]:
        """The definitions of `total` or `Cart.total`. Unless `exact`, those with similar names follow."""
        return search.find(self._view(snapshot), name, exact, limit)

    def users_of(self, snapshot: Snapshot, name: str, limit: int = 50) -> list[str]:
        """The files that refer to anything of that name."""
        return search.users_of(self._view(snapshot), snapshot, name, limit)

    def _view(self, snapshot: Snapshot) -> Corpus:
        sources = tuple(item for item in snapshot.overlays().items() if language_of(item[0]))
        return self._overlaid(self._corpus, sources) if sources else self._corpus

    async def _refresh(self, tree: Tree) -> None:
        # A caller that had to wait finds the work done, or takes over from one that was cancelled.
        async with self._refreshing:
            if self._stamps is None:
                self._stamps, self._corpus = await asyncio.to_thread(self._restore)
            stamps, stale = await asyncio.to_thread(self._stale, tree)
            if stale:
                self._is_complete, self._unfinished = False, stale
                await self._index({path: stamps[path] for path in stale if path in stamps}, stale)
                await asyncio.to_thread(self._store.prune, stamps)
            self._stamps = stamps
            self._unfinished = set()
            self._is_complete = True
            if len(stale) > _FILES_WORTH_A_CHECKPOINT:
                await asyncio.to_thread(self._save, stamps, self._corpus)

    def _restore(self) -> tuple[Stamps, Corpus]:
        saved = self._store.checkpoint()
        return (saved["stamps"], Corpus.from_plain(saved)) if saved else ({}, Corpus())

    def _save(self, stamps: Stamps, corpus: Corpus) -> None:
        self._store.save_checkpoint({"stamps": stamps, **corpus.to_plain()})

    def _stale(self, tree: Tree) -> tuple[Stamps, set[str]]:
        stamps = tree.recent().files
        return stamps, set(filter(language_of, changed_paths(self._stamps or {}, stamps))) | self._unfinished

    async def _index(self, stamps: Stamps, stale: set[str]) -> None:
        known = await asyncio.to_thread(self._store.unchanged, stamps)
        await self._publish({**dict.fromkeys(stale - stamps.keys()), **known})
        batches = await asyncio.to_thread(lambda: list(_batches(stamps, known)))
        remaining = iter(batches)
        fresh: dict[str, Record | None] = {}
        publishing = asyncio.Lock()
        done = len(known)

        async def publish() -> None:
            async with publishing:
                changes = dict(fresh)
                fresh.clear()
                await self._publish(changes)

        async def work() -> None:
            nonlocal done
            async with aclosing(Parser(self._root, in_thread=len(batches) < 3)) as parser:
                for batch in remaining:
                    fresh.update(await self._records(batch, parser))
                    done += len(batch)
                    self._report(done, len(stamps))
                    # Publishing rebuilds the tables, so it waits until they would grow severalfold.
                    if len(fresh) > 3 * len(self._corpus.records) and not publishing.locked():
                        await publish()

        self._report(done, len(stamps))
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(core_count(), len(batches))):
                workers.create_task(work())
        await publish()

    async def _records(self, batch: Stamps, parser: Parser) -> dict[str, Record]:
        texts, keys, records = await asyncio.to_thread(self._read, batch)
        missing = {key: (path, texts[path]) for path, key in keys.items() if key not in records}
        parsed = dict(zip(missing, await parser.records_of(list(missing.values())), strict=True))
        files = {path: (batch[path], key) for path, key in keys.items()}
        await asyncio.to_thread(self._store.save, files, parsed)
        records |= parsed
        return {path: records[key] for path, key in keys.items()}

    def _read(self, batch: Stamps) -> tuple[dict[str, str], dict[str, str], dict[str, Record]]:
        texts = {path: _text(self._root, path, stamp) for path, stamp in batch.items()}
        keys = {path: digest(Path(path).suffix, text) for path, text in texts.items()}
        return texts, keys, self._store.records(keys.values())

    async def _publish(self, changes: Mapping[str, Record | None]) -> None:
        self._corpus = await asyncio.to_thread(self._corpus.updated, changes)

    def _report(self, done: int, total: int) -> None:
        for listener in self._listeners:
            listener(done, total)


def _text(root: Path, path: str, stamp: Stamp) -> str:
    """A file that is huge or is not text is indexed by its path alone."""
    with suppress(ToolError):
        if stamp[-1] <= MAX_PARSED_BYTES:
            return disk.read_text(root, path) or ""
    return ""


def _batches(stamps: Stamps, known: Mapping[str, Record]) -> Iterator[Stamps]:
    """The project's own code comes first, which makes a partial index useful sooner."""
    batch: dict[str, Stamp] = {}
    size = 0
    for path in sorted(stamps.keys() - known.keys(), key=lambda path: (is_secondary(path), path)):
        batch[path] = stamps[path]
        size += stamps[path][-1]
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _overlaid(corpus: Corpus, texts: tuple[tuple[str, str | None], ...]) -> Corpus:
    return corpus.overlaid({path: None if text is None else _record(path, text) for path, text in texts})


@lru_cache(maxsize=128)
def _record(path: str, text: str) -> Record:
    return records_of([(path, text)])[0]
