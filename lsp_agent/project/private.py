"""Private environments: a draft's dependencies, installed in our cache. These calls block."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from lsp_agent import permissions
from lsp_agent.config.home import project_key
from lsp_agent.config.settings import Settings
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import Location, digest
from lsp_agent.project.discovery import workspace_of
from lsp_agent.project.environments import site_packages
from lsp_agent.project.files import upwards
from lsp_agent.project.libraries import path_of
from lsp_agent.project.model import Package, Workspace
from lsp_agent.project.sites import Site, content_key, manifests_by_site
from lsp_agent.system import host
from lsp_agent.workspace import checkout
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Installation:
    """One finished install."""

    folder: Path  # a virtual environment, or a tree that has node_modules folders where the project does
    replaces: tuple[str, ...]  # the project's folders that it stands in for
    locks: Mapping[str, tuple[str, str]]  # for each lock file that it changed: the old digest, the new text


@dataclass(frozen=True)
class Private:
    """The private environments that are in effect for one snapshot."""

    workspace: Workspace
    installations: Mapping[Site, Installation] = field(default_factory=dict)

    @cached_property
    def replaced(self) -> dict[str, Path]:
        """Map each of the project's folders that is replaced, such as `.venv`, to the private one."""
        return {
            path: each.folder if site.language == "python" else each.folder / path
            for site, each in self.installations.items()
            for path in each.replaces
        }

    def in_use(self, users: Path) -> Path:
        """The private copy of a program or a library's file, if the draft has one."""
        private = self.counterpart(users)
        return private if private != users and private.exists() else users

    def places_in_use(self, places: Iterable[Location]) -> list[Location]:
        """A checker sees a private environment in place of the user's, and names its files as theirs."""
        root = self.workspace.root
        return [replace(place, path=path_of(self.in_use(root / place.path), root)) for place in places]

    def counterpart(self, users: Path) -> Path:
        """What stands in for a file of the user's environment. Any other file stands for itself."""
        for path, folder in self.replaced.items():
            if users.is_relative_to(place := self.workspace.root / path):
                return folder / users.relative_to(place)
        return users

    def original(self, path: str) -> str:
        """Where a file of a private environment would lie in the user's. Any other file stands for itself."""
        root = self.workspace.root
        for site, each in self.installations.items():
            if Path(path).is_relative_to(each.folder):
                top = site.place if site.language == "python" else root
                return path_of(top / Path(path).relative_to(each.folder), root)
        return path

    def may_read(self, path_scope: PathScope, path: str) -> bool:
        """The user's rules name their own environment, and hold for a private one too."""
        return all(permissions.may_read(path_scope, name) for name in {path, self.original(path)})

    @cached_property
    def as_installed(self) -> Workspace:
        """For finding libraries. The user's come last, as a private environment may only lie over theirs."""
        packages = self.workspace.packages
        private = (replace(package, environment=self.environment(package)) for package in packages)
        return replace(self.workspace, packages=tuple(dict.fromkeys((*private, *packages))))

    def environment(self, package: Package) -> Path | None:
        """The package's private environment, or else the user's."""
        if package.language == "python" and package.environment:
            found = self.installations.get(Site("python", package.environment))
            return found.folder if found else package.environment
        if package.language == "typescript" and (replaced := self.replaced):
            for folder in upwards(package.path):
                path = f"{folder}/node_modules".removeprefix("./")
                if path in replaced:
                    return replaced[path]
                if package.environment == self.workspace.root / path:
                    break
        return package.environment


class PrivateEnvironments:
    """One project's installs. Each has a folder, and a record for each set of manifests that leads to it."""

    def __init__(self, root: Path, cache: Path, settings: Callable[[], Settings] = Settings) -> None:
        self._name = root.name or "root"
        self.folder = cache / "environments" / project_key(root)
        self._settings = settings
        self._found: WeakKeyDictionary[Snapshot, Private] = WeakKeyDictionary()

    def find(self, snapshot: Snapshot) -> Private:
        """Find the installs for a snapshot's manifests.

        One stays in effect after the manifests are accepted, until the user's own environment changes.
        """
        found = self._found
        if snapshot not in found:
            found[snapshot] = self._look_up(snapshot, workspace_of(snapshot, self._settings()))
        return found[snapshot]

    def key(self, snapshot: Snapshot) -> str:
        """Name the installs in effect. If the project has none at all, this needs no model of it."""
        installations = self.find(snapshot).installations if self._has_any() else {}
        return " ".join(sorted(each.folder.parent.name for each in installations.values()))

    def _has_any(self) -> bool:
        return any(self.folder.glob("*.json"))

    def _look_up(self, snapshot: Snapshot, workspace: Workspace) -> Private:
        if not self._has_any():
            return Private(workspace)
        found = {}
        for site, manifests in manifests_by_site(snapshot, workspace).items():
            key = content_key(snapshot, site, manifests)
            with suppress(OSError, ValueError, KeyError, TypeError):
                file = self.folder / f"{key}.json"
                record = json.loads(file.read_bytes())
                is_drafted = key != content_key(snapshot.without_draft(), site, manifests)
                folder = self.folder.resolve() / record["folder"] / self._name
                if (is_drafted or record["users"] == _stamp(site)) and folder.is_dir():
                    locks = {path: (old, new) for path, (old, new) in record["locks"].items()}
                    found[site] = Installation(folder, tuple(record["replaces"]), locks)
                    os.utime(file)  # so that it is not pruned
        return Private(workspace, found)

    def new_folder(self) -> Path:
        """It has the project's name, because npm writes its folder's name into the lock file."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="install-", dir=self.folder)).resolve() / self._name
        folder.mkdir()
        return folder

    def discard(self, folder: Path) -> None:
        """Delete what `new_folder` made."""
        with suppress(OSError):
            checkout.remove(folder.parent)

    def downloads(self) -> Path:
        """A cache for the managers that keep theirs in the user's home."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.folder.resolve() / "downloads"
        folder.mkdir(exist_ok=True)
        os.utime(folder)
        return folder

    def add(self, site: Site, keys: set[str], installation: Installation) -> None:
        record = {
            "folder": installation.folder.parent.name,
            "replaces": installation.replaces,
            "locks": installation.locks,
            "users": _stamp(site),
        }
        for key in keys:
            unfinished = self.folder / f"{key}.{installation.folder.parent.name}.part"
            unfinished.write_text(json.dumps(record))
            unfinished.replace(self.folder / f"{key}.json")
        self._found = WeakKeyDictionary()

    def prune(self, before: float) -> None:
        """Delete the installs and the download caches that have not been used since then."""
        used = set()
        for file in self.folder.glob("*.json"):
            with suppress(OSError, ValueError, KeyError):
                if file.stat().st_mtime < before:
                    file.unlink()
                else:
                    used.add(json.loads(file.read_bytes())["folder"])
        for folder in self.folder.glob("*/"):
            with suppress(OSError):
                if folder.name not in used and folder.stat().st_mtime < before:
                    checkout.remove(folder)


def programs_folder(environment: Path) -> Path:
    return environment / host.PROGRAMS_FOLDER


def _stamp(site: Site) -> str:
    """Summarise the user's environment, so that an install or a removal there changes the result."""
    if site.language == "python":
        names = (file.name for folder in site_packages(site.place) for file in folder.glob("*-info"))
        return digest(*sorted(names))
    modules = site.place / "node_modules"
    records = (modules / ".package-lock.json", modules / ".modules.yaml")
    return digest(*(str(file.stat().st_mtime_ns) for file in records if file.is_file()))
