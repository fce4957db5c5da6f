"""Compares the dependencies that a draft asks for with those that are installed. These calls block."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from lsp_agent.project.files import ProjectFiles, folder_of
from lsp_agent.project.installed import NodeModules, PythonPackages
from lsp_agent.project.manifests import Dependency, dependencies_in, is_lock, manifest_language
from lsp_agent.project.model import Workspace, is_within
from lsp_agent.project.private import Private
from lsp_agent.project.sites import Site, manifests_by_site
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Uninstalled:
    """A dependency that the draft adds, changes or removes, and that is not installed as drafted."""

    manifest: str
    name: str
    wanted: str  # such as "==0.28.1" or "^2.0.0"; empty if the draft removes it
    installed: str | None
    modules: tuple[str, ...]  # the names that import it


def uninstalled(
    snapshot: Snapshot, workspace: Workspace, private: Private | None = None
) -> list[Uninstalled]:
    """List what the draft changes in its dependencies and the environment in effect does not have."""
    found: list[Uninstalled] = []
    for change in dependency_changes(snapshot.without_draft(), snapshot, workspace):
        if private is None or change.site not in private.installations:
            found += change.uninstalled
        elif change.site.language == "python" and not (change.site.place / "pyvenv.cfg").is_file():
            # A private environment only lies over such a one, and cannot take a package out of it.
            found += (each for each in change.uninstalled if not each.wanted)
    return found


def dependency_changes(before: Snapshot, after: Snapshot, workspace: Workspace) -> list["DependencyChange"]:
    """Find the sites whose dependencies differ between two drafts of the same files."""
    if not any(map(manifest_language, (*before.draft.paths, *after.draft.paths))):
        return []
    earlier = manifests_by_site(before, workspace)
    later = manifests_by_site(after, workspace)
    changes = (
        DependencyChange(site, sorted({*paths, *earlier.get(site, ())}), before, after)
        for site, paths in later.items()
    )
    return [change for change in changes if change.changed]


class DependencyChange:
    """How the manifests of one site change."""

    def __init__(self, site: Site, manifests: list[str], before: Snapshot, after: Snapshot) -> None:
        self.site = site
        self.files = ProjectFiles(after)
        earlier_files = ProjectFiles(before)
        self.old = {path: dependencies_in(earlier_files, path) for path in manifests}
        self.new = {path: dependencies_in(self.files, path) for path in manifests}
        self.changed = [path for path in manifests if self.old[path] != self.new[path]]

    @cached_property
    def python_packages(self) -> PythonPackages:
        return PythonPackages(self.site.place)

    @cached_property
    def uninstalled(self) -> list[Uninstalled]:
        """Compare with the user's environment. A lock file adds only names that no manifest has given."""
        found: list[Uninstalled] = []
        for path in sorted(self.changed, key=is_lock):
            installed = self._installed_for(path)
            if is_lock(path):
                named = {each.name for each in found}
                unmet = {name: wanted for name, wanted in self._unmet_in_lock(path) if name not in named}
            else:
                unmet = dict(self._unmet_in_manifest(path))
            for name, wanted in unmet.items():
                version = installed.version(name) or min(installed.versions(name), default=None)
                found.append(Uninstalled(path, name, wanted, version, installed.modules(name)))
        return found

    def versions_in(self, private: Path) -> Iterator[str]:
        """The missing dependencies as that folder has them installed, such as `httpx 0.28.1`."""
        for each in self.uninstalled:
            installed = self._installed_for(each.manifest, private)
            if each.wanted and (version := installed.version(each.name)):
                yield f"{each.name} {version}"

    def added(self, path: str) -> list[Dependency]:
        """The dependencies that are new in a manifest, or are wanted in another version."""
        return sorted(self.new[path] - self.old[path])

    def _unmet_in_manifest(self, path: str) -> Iterator[tuple[str, str]]:
        installed = self._installed_for(path)
        for dependency in self.added(path):
            matters = dependency.role == "required" or installed.versions(dependency.name)
            if matters and not installed.satisfies(dependency):
                yield dependency.name, _version_part(dependency, self.site)
        removed = {each.name for each in self.old[path] if each.role == "required"} - self._still_wanted(path)
        for name in sorted(removed):
            is_needed = isinstance(installed, PythonPackages) and installed.is_needed(name, removed)
            if installed.version(name) and not is_needed:
                yield name, ""

    def _unmet_in_lock(self, path: str) -> Iterator[tuple[str, str]]:
        """A lock file also lists what other platforms and extras need, so only installed packages count."""
        if not self.new[path] and not self.files.text(path):  # deleting it uninstalls nothing
            return
        installed = self._installed_for(path)
        for name in sorted({each.name for each in self.old[path] ^ self.new[path]}):
            wanted = {each.wanted for each in self.new[path] if each.name == name}
            if not installed.versions(name) <= wanted:
                yield name, ", ".join(sorted(wanted))

    def _still_wanted(self, path: str) -> set[str]:
        """The names that another manifest asks for on this one's behalf, or that a new lock file keeps."""
        names = set()
        for other, dependencies in self.new.items():
            if is_lock(other):
                counts = other in self.changed
            else:
                counts = self.site.language == "python" or is_within(path, folder_of(other))
            if counts:
                names |= {each.name for each in dependencies if each.role != "limit"}
        return names

    def _installed_for(self, path: str, private: Path | None = None) -> PythonPackages | NodeModules:
        if self.site.language == "python":
            return PythonPackages(private) if private else self.python_packages
        manifests = [path] if path.endswith("package.json") else [*self.new]
        return NodeModules(private or self.files.root, sorted({*map(folder_of, manifests)}))


def _version_part(dependency: Dependency, site: Site) -> str:
    wanted = dependency.wanted
    if site.language == "python" and canonicalize_name(wanted).startswith(dependency.name):
        wanted = wanted[len(dependency.name) :].strip()
    return wanted or "any version"
