"""Keeps a running checker's picture of the files equal to a snapshot."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from lsp_agent.checkers.lsp.connection import Connection
from lsp_agent.checkers.lsp.convert import sendable_text
from lsp_agent.symbols.languages import language_of
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing, changed_paths

_CREATED, _CHANGED, _DELETED = 1, 2, 3
_TURNS = 8


@dataclass(frozen=True)
class OpenText:
    on_disk: str
    text: str


def read_documents(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, OpenText]:
    disk = snapshot.on_disk()
    texts = {path: sendable_text(snapshot, path) for path in paths}
    return {p: OpenText(sendable_text(disk, p) or "", text) for p, text in texts.items() if text is not None}


class Documents:
    def __init__(self, connection: Connection, root: Path, listing: Listing) -> None:
        self.listing = listing
        self._connection = connection
        self._root = root
        self._open: dict[str, OpenText] = {}
        self._versions = count(1)
        self._turns: Counter[str] = Counter()

    def report_disk(self, listing: Listing) -> None:
        """Checkers do not watch the disk themselves. ty also needs to hear of each new folder."""
        old, self.listing = self.listing, listing
        if old is listing:
            return
        kinds = dict.fromkeys(sorted(listing.folders.keys() - old.folders.keys()), _CREATED)
        for path in sorted(changed_paths(old.files, listing.files)):
            kinds[path] = (
                _DELETED if path not in listing.files else _CHANGED if path in old.files else _CREATED
            )
        kinds |= dict.fromkeys(sorted(old.folders.keys() - listing.folders.keys()), _DELETED)
        kinds |= {name: kind for path, kind in kinds.items() for name in listing.other_names(path)}
        self.show({path: document for path, document in self._open.items() if path not in kinds})
        if kinds:
            changes = [{"uri": self.uri(path), "type": kind} for path, kind in kinds.items()]
            self._connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def show(self, wanted: Mapping[str, OpenText]) -> None:
        """Leave exactly these documents open.

        Each opens and closes with the text on disk: a checker that is given other text on opening
        may leave the file's dependents stale.
        """
        for path in self._open.keys() - wanted.keys():
            self.change(path, self._open[path].on_disk)
            self._close(path)
        for path, document in wanted.items():
            if path not in self._open:
                self._open_document(path, document.on_disk)
            self.change(path, document.text)

    def reopen(self, path: str, document: OpenText) -> int:
        """Gives the new version."""
        if path in self._open:
            self._close(path)
        version = self._open_document(path, document.text)
        self._open[path] = document
        return version

    def turn(self, path: str) -> int:
        """A small number that differs from the last few that were given for this file."""
        self._turns[path] += 1
        return self._turns[path] % _TURNS

    def _close(self, path: str) -> None:
        self._connection.notify("textDocument/didClose", {"textDocument": {"uri": self.uri(path)}})
        del self._open[path]

    def _open_document(self, path: str, text: str) -> int:
        language = language_of(path)
        version = next(self._versions)
        item = {
            "uri": self.uri(path),
            "languageId": language.name if language else path.rpartition(".")[2],
            "version": version,
            "text": text,
        }
        self._connection.notify("textDocument/didOpen", {"textDocument": item})
        self._open[path] = OpenText(text, text)
        return version

    def change(self, path: str, text: str) -> None:
        if self._open[path].text != text:
            document = {"uri": self.uri(path), "version": next(self._versions)}
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._connection.notify("textDocument/didChange", change)
            self._open[path] = OpenText(self._open[path].on_disk, text)

    def uri(self, path: str) -> str:
        return (self._root / path).as_uri()
