"""What a command's view of the project must hold, and what it must not. These calls block."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.core.tasks import Contract
from lsp_agent.permissions import may_read
from lsp_agent.workspace import disk
from lsp_agent.workspace.ignoring import is_environment
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing

_IGNORED_DEPTH = 2  # how far ignored folders are searched for key files


@dataclass(frozen=True)
class Contents:
    root: Path
    listing: Listing
    texts: dict[str, bytes]  # what differs from the disk
    absent: set[str]  # deleted in the draft, or not readable
    loose: list[str]  # ignored files that lie among the others
    links: list[str]  # the ignored ones too
    environments: list[str]
    originals: Mapping[str, str]

    def original(self, path: str) -> Path:
        """The user's file that this one takes its mode from."""
        return self.root / self.originals.get(path, path)

    @property
    def files(self) -> set[str]:
        return {*self.listing.files, *self.texts} - self.absent


def contents_of(snapshot: Snapshot, contract: Contract, exposed: Collection[Path]) -> Contents:
    root, listing, overlays = snapshot.root, snapshot.listing(), snapshot.overlays()
    loose: list[str] = []
    environments: list[str] = []
    ignored: list[str] = []
    for folder in listing.folders:
        for path, is_folder in _entries(root, folder):
            # A link's own name says nothing of what it would open.
            if is_environment(root / path) and is_environment((root / path).resolve()):
                environments.append(path)
            elif is_folder and path not in listing.folders:
                ignored.append(path)
            elif not (is_folder or path in listing.files or path in listing.links):
                loose.append(path)

    def is_hidden(path: str) -> bool:
        return not may_read(contract, path) and not any(map((root / path).is_relative_to, exposed))

    def is_shut(folder: str) -> bool:
        return is_hidden(f"{folder}/any file") and not any(e.is_relative_to(root / folder) for e in exposed)

    deeper = (
        path
        for folder in ignored
        if not is_shut(folder)
        for path in _files_below(root, folder, _IGNORED_DEPTH)
    )
    absent = {path for path, text in overlays.items() if text is None} | {*filter(is_shut, ignored)}
    absent.update(filter(is_hidden, (*listing.files, *overlays, *loose, *deeper)))
    texts = {
        path: disk.encode(disk.byte_order_mark(root / snapshot.originals.get(path, path)) + text)
        for path, text in overlays.items()
        if text is not None and path not in absent
    }
    loose = [path for path in loose if path not in absent]
    linked = {path for path in loose if path not in texts and (root / path).is_symlink()}
    loose = [path for path in loose if path not in linked]
    return Contents(
        root, listing, texts, absent, loose, [*listing.links, *linked], environments, snapshot.originals
    )


def _files_below(root: Path, folder: str, depth: int) -> Iterator[str]:
    for path, is_folder in _entries(root, folder):
        if not is_folder:
            yield path
        elif depth > 1 and not is_environment(root / path):
            yield from _files_below(root, path, depth - 1)


def _entries(root: Path, folder: str) -> list[tuple[str, bool]]:
    with suppress(OSError), os.scandir(root / folder) as entries:
        kept = (entry for entry in entries if entry.name not in (".git", "__pycache__"))
        return [(f"{folder}/{e.name}".removeprefix("/"), e.is_dir(follow_symlinks=False)) for e in kept]
    return []
