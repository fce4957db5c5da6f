"""A private copy of the project, for servers to be rooted in.

A checker takes a file's text from us, but asks the disk which files exist and what its settings are.
A snapshot that differs from the disk in either way is checked here.
"""

import asyncio
import json
import re
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock

from lsp_agent.checkers.spec import NoAnswer
from lsp_agent.project.c_family import COMPILE_FLAGS
from lsp_agent.project.environments import site_packages
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.system.files import explained
from lsp_agent.workspace import disk
from lsp_agent.workspace.cancellation import run_to_completion
from lsp_agent.workspace.checkout import Checkout, Layout, remove, unlisted
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Stamps, Tree

_IN_USE = "in-use.lock"


class ServerCheckout:
    def __init__(self, cache: Path, private: PrivateEnvironments) -> None:
        self._cache = cache
        self._private = private
        self._copy: _Copy | None = None
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def holding(
        self, snapshot: Snapshot, environment: Path | None
    ) -> AsyncIterator[tuple[Snapshot, Path | None]]:
        """The copy, made equal to the snapshot and kept so until the block ends, with its environment."""
        async with self._turn:
            try:
                copy, environment = await run_to_completion(lambda: self._sync(snapshot, environment))
            except OSError as error:
                await self._remove()  # half a copy only takes up room
                raise NoAnswer(f"needs a copy of the project in {self._cache}: {explained(error)}") from error
            yield Snapshot(copy), environment

    async def close(self) -> None:
        async with self._turn:
            await self._remove()

    async def _remove(self) -> None:
        copy, self._copy = self._copy, None
        if copy:
            await asyncio.to_thread(copy.remove)

    def _sync(self, snapshot: Snapshot, environment: Path | None) -> tuple[Tree, Path | None]:
        copy = self._copy = self._copy or _Copy(snapshot.root, self._cache)
        root = snapshot.root
        overlays = dict[str, str | None](snapshot.overlays())
        overlays |= dict(_compile_flags(root, copy.tree.root, overlays))
        replaced = self._private.find(snapshot).replaced
        if environment and (installs := _editable_installs(environment, root)):
            # They would lead imports back to the real tree, past the draft.
            texts = {
                file.relative_to(environment).as_posix(): _redirected(text, root, copy.tree.root)
                for file, text in installs.items()
            }
            place = next((root / path for path in replaced if replaced[path] == environment), environment)
            if place.is_relative_to(root):
                inside = place.relative_to(root)
                overlays |= {(inside / path).as_posix(): text for path, text in texts.items()}
                environment = copy.tree.root / inside
            else:
                environment = copy.of_environment(environment, texts)
        copy.sync(snapshot, overlays, replaced)
        return copy.tree, environment


class _Copy:
    def __init__(self, root: Path, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "mirrors.lock"):
            _remove_abandoned(cache)
            self.folder = Path(tempfile.mkdtemp(prefix="mirror-", dir=cache)).resolve()
            self._in_use = FileLock(self.folder / _IN_USE, thread_local=False)
            self._in_use.acquire()
        (self.folder / ".git").mkdir()  # so that no ignore file further up applies
        self.tree = Tree(self.folder / "project" / (root.name or "root"))
        self._project = Checkout(self.tree.root)
        self._environments: dict[Path, Checkout] = {}
        self._unlisted: tuple[Stamps, list[str]] = {}, []  # for these stamps of the folders

    def remove(self) -> None:
        self._in_use.release()
        with suppress(OSError):
            remove(self.folder)

    def sync(
        self, snapshot: Snapshot, overlays: Mapping[str, str | None], replaced: Mapping[str, Path]
    ) -> None:
        """Copy the listed files, and link to the ignored ones."""
        listing = snapshot.listing()
        if self._unlisted[0] != listing.folders:
            self._unlisted = listing.folders, unlisted(snapshot.root, listing)
        texts = {path: disk.encode(text) for path, text in overlays.items() if text is not None}
        layout = Layout(snapshot.root, listing.files, texts, overlays.keys() - texts.keys())
        for path in (*replaced, *self._unlisted[1]):
            layout.link(path, replaced.get(path))
        # A folder that the draft leaves empty would still import, as a namespace package.
        layout.add_folders(listing.folders.keys() - layout.drafted_folders)
        self._project.sync(layout)
        self.tree.expect_change()

    def of_environment(self, environment: Path, texts: dict[str, str]) -> Path:
        """Link to an environment outside the project, except for these files."""
        # An installation that is not a virtual environment can be named to a checker only as one.
        if not (environment / "pyvenv.cfg").is_file():
            texts["pyvenv.cfg"] = f"home = {environment / 'bin'}\n"
        layout = Layout(environment, {}, {path: disk.encode(text) for path, text in texts.items()}, ())
        for child in environment.iterdir():
            layout.link(child.name)
        place = self.folder / f"environment-{len(self._environments)}"
        checkout = self._environments.setdefault(environment, Checkout(place))
        checkout.sync(layout)
        return checkout.root


def _compile_flags(root: Path, copy: Path, overlays: dict[str, str | None]) -> Iterator[tuple[str, str]]:
    """They name the real tree's files and include folders, which lack the draft."""
    # With the slashes that CMake uses everywhere, and as JSON writes them on Windows.
    moved = {root.as_posix(): copy.as_posix(), json.dumps(str(root))[1:-1]: json.dumps(str(copy))[1:-1]}
    pattern = rf"({'|'.join(map(re.escape, moved))})(?![\w.-])"
    for name in COMPILE_FLAGS:
        file = root / name
        text = overlays.get(name, file.read_text("utf-8", "replace") if file.is_file() else None)
        if text is not None:
            yield name, re.sub(pattern, lambda found: moved[found[0]], text)


def _remove_abandoned(cache: Path) -> None:
    """A process that was killed leaves its copy behind, and its lock open."""
    for folder in cache.glob("mirror-*"):
        with suppress(OSError):  # which is also what a lock that is held raises
            with FileLock(folder / _IN_USE, blocking=False):
                pass
            remove(folder)


def _editable_installs(environment: Path | None, root: Path) -> dict[Path, str]:
    """The .pth files that point into the project, with their text."""
    files = (file for folder in site_packages(environment) for file in folder.glob("*.pth"))
    texts = {file: file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file()}
    return {
        file: text for file, text in texts.items() if any(_inside(line, root) for line in text.splitlines())
    }


def _redirected(text: str, root: Path, copy: Path) -> str:
    """A .pth file's text, pointing into the copy in place of the project."""
    lines = text.splitlines()
    return "".join(f"{copy / found if (found := _inside(line, root)) else line}\n" for line in lines)


def _inside(line: str, root: Path) -> Path | None:
    folder = Path(line.strip())
    is_inside = folder.is_absolute() and folder.resolve().is_relative_to(root)
    return folder.resolve().relative_to(root) if is_inside else None
