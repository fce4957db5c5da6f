"""Groups the manifests by the environment that they are installed into. These calls block."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

from lsp_agent.core.text import digest
from lsp_agent.project.files import ProjectFiles, folder_of, join, strings, table, upwards
from lsp_agent.project.manifests import NODE_LOCKS, Dependency, dependencies_in, manifest_language
from lsp_agent.project.model import FileSet, Language, Workspace
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing

_MARK = "<manifest>"


@dataclass(frozen=True)
class Site:
    """One of the user's environments. It need not exist yet."""

    language: Language
    place: Path  # a Python environment, or the folder in which npm or pnpm runs


def site_of(files: ProjectFiles, workspace: Workspace, folder: str, language: Language) -> Site:
    if language == "typescript":
        return Site(language, files.root / install_folder(files, folder, language))
    package = workspace.package_of(folder, language)
    return Site(language, (package and package.environment) or files.root / ".venv")


def manifests_by_site(snapshot: Snapshot, workspace: Workspace) -> dict[Site, list[str]]:
    """Find each site's manifests and lock files, including those that the draft makes or deletes."""
    files = ProjectFiles(snapshot)
    found = defaultdict(list)
    unlisted = (*snapshot.base, *snapshot.buffers, *snapshot.draft.paths)
    for path in sorted({*_listed_manifests(snapshot.listing()), *unlisted}):
        if (language := manifest_language(path)) and not _is_stray_lock(files, path):
            found[site_of(files, workspace, folder_of(path), language)].append(path)
    return dict(found)


def _is_stray_lock(files: ProjectFiles, path: str) -> bool:
    """Whether it is another manager's, as when someone has run `npm install` in a pnpm project."""
    folder = folder_of(path)
    name = path.rpartition("/")[2]
    preferred = NODE_LOCKS[: NODE_LOCKS.index(name)] if name in NODE_LOCKS else ()
    return any(has_file(files, join(folder, other)) for other in preferred)


def content_key(snapshot: Snapshot, site: Site, manifests: list[str]) -> str:
    """Name what the manifests ask for. Their other settings, and the project's own version, do not count."""
    files = ProjectFiles(snapshot)
    contents = {path: dependencies_in(files, path) for path in manifests}
    return digest(str(site.place), *(f"{path} {_digest(found)}" for path, found in contents.items() if found))


def install_folder(files: ProjectFiles, folder: str, language: Language) -> str:
    """The root of the workspace that a folder is a member of, or else the folder itself."""
    for parent in upwards(folder):
        if parent == folder:
            locks = NODE_LOCKS if language == "typescript" else ("uv.lock",)
            if any(has_file(files, join(folder, name)) for name in locks):
                break
        elif join(folder, _MARK) in _members(files, parent, language):
            return parent
    return folder


def _members(files: ProjectFiles, folder: str, language: Language) -> FileSet:
    """The members of the workspace that a folder declares."""
    if language == "typescript":
        declared = files.json(join(folder, "package.json")).get("workspaces")
        globs = strings(table(declared).get("packages", declared))
        globs += strings(files.yaml(join(folder, "pnpm-workspace.yaml")).get("packages"))
    else:
        settings = table(files.toml(join(folder, "pyproject.toml")), "tool", "uv", "workspace")
        globs = strings(settings.get("members")) + [f"!{glob}" for glob in strings(settings.get("exclude"))]
    # With a name after it, a glob matches the members themselves and not the folders below them.
    include = tuple(join(folder, f"{glob}/{_MARK}") for glob in globs if not glob.startswith("!"))
    return FileSet(include, tuple(join(folder, glob[1:]) for glob in globs if glob.startswith("!")))


def has_file(files: ProjectFiles, path: str) -> bool:
    """Whether a file exists under the draft, even if it is ignored or too large to read."""
    texts = files.snapshot.draft.texts
    return texts[path] is not None if path in texts else files.exists(path)


@lru_cache(maxsize=4)
def _listed_manifests(listing: Listing) -> list[str]:
    return [*filter(manifest_language, listing.files)]


@lru_cache(maxsize=1024)
def _digest(dependencies: frozenset[Dependency]) -> str:
    return digest(repr(sorted(map(astuple, dependencies))))
