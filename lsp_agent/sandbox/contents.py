"""What a command's view of the project must hold, and what it must not. These calls block."""

import os
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from lsp_agent.core.tasks import PathScope
from lsp_agent.sandbox.hidden_files import CLONE_CONFIG, hidden_within, is_hidden
from lsp_agent.system.files import is_link
from lsp_agent.workspace import disk
from lsp_agent.workspace.checkout import Layout, stamp, unlisted
from lsp_agent.workspace.ignore_rules import Ignoring, holds_dependencies
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing

_MAX_LOOSE_BYTES = 2**26
_FOUND: WeakKeyDictionary[Snapshot, dict[object, "Contents"]] = WeakKeyDictionary()
_FINDING = threading.Lock()  # checkers start together, and would each do the same work


@dataclass(frozen=True)
class Contents:
    root: Path
    listing: Listing
    ignoring: Ignoring
    texts: dict[str, bytes]  # what differs from the disk
    absent: set[str]  # deleted in the draft, or not readable
    hidden: set[str]  # the ones that are not readable
    loose: list[str]  # ignored files that lie among the others
    links: list[str]  # the ignored ones too
    environments: list[str]
    replaced: Mapping[str, Path]  # the environments that private ones stand in for
    originals: Mapping[str, str]

    def original(self, path: str) -> Path:
        """The user's file that this one takes its mode from."""
        return self.root / self.originals.get(path, path)

    @cached_property
    def files(self) -> set[str]:
        return {*self.listing.files, *self.texts} - self.absent

    @cached_property
    def layout(self) -> Layout:
        """The contents as a copy holds them."""
        copied = dict(self.listing.files)
        for path in self.loose:
            with suppress(FileNotFoundError):
                status = (self.root / path).lstat()
                if status.st_size <= _MAX_LOOSE_BYTES:
                    copied[path] = stamp(status)
        layout = Layout(self.root, copied, self.texts, self.absent, self.originals)
        for path in (*self.replaced, *self.environments, *self.links):
            layout.link(path, self.replaced.get(path))
        layout.add_folders(self.listing.folders)
        return layout

    def without_environments(self) -> "Contents":
        return replace(self, environments=[], replaced={})


@dataclass(frozen=True)
class _Disk:
    """The part of the contents that no draft changes."""

    hidden: set[str]
    loose: list[str]
    links: list[str]
    environments: list[str]


def contents_of(
    snapshot: Snapshot, path_scope: PathScope, exposed: Collection[Path], replaced: Mapping[str, Path]
) -> Contents:
    """The result is shared between all commands on one snapshot."""
    key = (path_scope, *exposed, *replaced.items())
    with _FINDING:
        found = _FOUND.setdefault(snapshot, {})
        if key not in found:
            found[key] = _contents(snapshot, path_scope, exposed, replaced)
        return found[key]


def _contents(
    snapshot: Snapshot, path_scope: PathScope, exposed: Collection[Path], replaced: Mapping[str, Path]
) -> Contents:
    root = snapshot.root
    overlays = snapshot.overlays()
    once = snapshot.moment.once
    on_disk = once((_Disk, path_scope, *exposed), lambda: _survey(snapshot, path_scope, exposed))
    absent = on_disk.hidden | {
        path for path, text in overlays.items() if text is None or is_hidden(root, path, path_scope, exposed)
    }
    texts = {
        path: disk.encode(disk.byte_order_mark(root / snapshot.originals.get(path, path)) + text)
        for path, text in overlays.items()
        if text is not None and path not in absent
    }
    return Contents(
        root=root,
        listing=snapshot.listing(),
        ignoring=once(Ignoring, lambda: Ignoring(snapshot)),
        texts=texts,
        absent=absent,
        hidden=on_disk.hidden,
        loose=[path for path in on_disk.loose if path not in absent],
        links=on_disk.links,
        environments=on_disk.environments,
        replaced=replaced,
        originals=snapshot.originals,
    )


def _survey(snapshot: Snapshot, path_scope: PathScope, exposed: Collection[Path]) -> _Disk:
    root = snapshot.root
    listing = snapshot.listing()
    found = _Disk(set(), [], [], [])
    files = [*listing.files]
    for folder in filter(None, listing.folders):
        if os.path.isdir(f"{root}/{folder}/.git"):  # noqa: PTH112
            files.append(f"{folder}/{CLONE_CONFIG}")
    for path in unlisted(root, listing):
        place = root / path
        # A link's own name says nothing of what it would open.
        if holds_dependencies(place) and holds_dependencies(place.resolve()):
            found.environments.append(path)
        elif path in listing.links:
            found.links.append(path)
        elif is_link(place) or not place.is_dir():
            (found.links if is_link(place) else found.loose).append(path)
            files.append(path)
        else:
            found.hidden.update(hidden_within(root, path, path_scope, exposed))
    found.hidden.update(path for path in files if is_hidden(root, path, path_scope, exposed))
    return found
