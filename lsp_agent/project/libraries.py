"""The installed dependencies: which one a file belongs to, and where one lies. These calls read the disk."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from lsp_agent.project.environments import cargo_home, site_packages
from lsp_agent.project.model import Package, Workspace

# Each finds a library's folder in a path, with its name and, where the path has it, its version.
_FOLDERS = (
    re.compile(r".*/node_modules/(?P<name>(?:@[^/]+/)?[^./][^/]*)"),
    re.compile(r".*/(?:site|dist)-packages/(?P<name>[^/]+)"),
    re.compile(r".*/pkg/mod/(?P<name>[^@]+)@(?P<version>[^/]+)"),
    re.compile(r".*/registry/src/[^/]+/(?P<name>[^/]+?)-(?P<version>\d+\.\d+\.[^/]+)"),
)
# Checkers bring these with them, and TypeScript's lie in the project.
_STANDARD = re.compile(
    r"/lib/lib(\.[\w.]+)?\.d\.ts$|/node_modules/@types/node/|/typeshed(-fallback)?/|/golang\.org/toolchain@"
)


@dataclass(frozen=True)
class Library:
    name: str  # as a manifest has it
    version: str
    folder: Path  # or its one file


def is_standard(path: str) -> bool:
    return _STANDARD.search(f"/{path}") is not None


def is_in_a_library(path: str) -> bool:
    """By the path alone."""
    return any(pattern.match(f"/{path}") for pattern in _FOLDERS)


def path_of(file: Path, root: Path) -> str:
    """From the root or, for a library outside the project, absolute."""
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def library_of(file: Path) -> Library | None:
    matches = filter(None, (pattern.match(file.as_posix()) for pattern in _FOLDERS))
    found = max(matches, key=lambda match: match.end(), default=None)
    if found is None:
        return None
    folder, name = Path(found[0]), found["name"]
    if version := found.groupdict().get("version"):
        return Library(re.sub(r"!(.)", lambda capital: capital[1].upper(), name), version, folder)
    if folder.parent.name.endswith("-packages"):
        return Library(*_installed_in(folder.parent).get(name, (name.removesuffix(".py"), "")), folder)
    with suppress(OSError, ValueError, LookupError, TypeError):
        version = str(json.loads((folder / "package.json").read_bytes())["version"])
    return Library(name, version or "", folder)


def folder_of_library(workspace: Workspace, name: str) -> Path | None:
    """By its name in a manifest or an import."""
    places = (place for package in workspace.packages for place in _places(workspace.root, package, name))
    return next(filter(Path.exists, places), None)


def is_installed_for(workspace: Workspace, file: Path) -> bool:
    """Whether a path with no links in it lies in one of the libraries that the project's packages can use."""
    homes = (home for package in workspace.packages for home in _homes(package))
    return is_in_a_library(file.as_posix()) and any(map(file.is_relative_to, map(os.path.realpath, homes)))


def _homes(package: Package) -> list[Path]:
    """The folders that hold a package's libraries."""
    match package.language:
        case "python":
            return site_packages(package.environment)
        case "typescript" if package.environment:
            return [folder / "node_modules" for folder in package.environment.parents]
        case "go":
            first = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
            return [Path(os.environ.get("GOMODCACHE") or Path(first, "pkg", "mod"))]
        case "rust":
            return [*cargo_home().glob("registry/src/*")]
    return []


def _places(root: Path, package: Package, name: str) -> Iterator[Path]:
    for home in _homes(package):
        if package.language == "python":
            installed = _installed_in(home).items()
            tops = [top for top, (its, _) in installed if canonicalize_name(its) == canonicalize_name(name)]
            tops.sort(key=lambda top: (top.startswith("_"), top))
            yield from (home / top for top in [name, f"{name}.py", *tops])
        elif package.language == "go":
            escaped = re.sub(r"[A-Z]", lambda capital: f"!{capital[0].lower()}", name)
            versions = _versions(root, package, "go.mod", rf"\s{re.escape(name)} (v\S+)")
            yield from (home / f"{escaped}@{version}" for version in versions)
        elif package.language == "rust":
            versions = _versions(
                root, package, "Cargo.lock", rf'name = "{re.escape(name)}"\s+version = "(.+)"'
            )
            yield from (home / f"{name}-{version}" for version in versions)
        else:
            yield home / name


def _versions(root: Path, package: Package, listing: str, pattern: str) -> list[str]:
    """From the nearest file of that name."""
    files = (root / folder / listing for folder in (Path(package.path), *Path(package.path).parents))
    file = next(filter(Path.is_file, files), None)
    return re.findall(pattern, file.read_text("utf-8", "replace")) if file else []


def _installed_in(site: Path) -> dict[str, tuple[str, str]]:
    """For each folder or module there, the name and version of its distribution."""
    try:
        return _distributions(site, site.stat().st_mtime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=8)
def _distributions(site: Path, _changed: int) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    for each in distributions(path=[str(site)]):
        tops = {line.split(",")[0].split("/")[0] for line in (each.read_text("RECORD") or "").splitlines()}
        modules = [top for top in tops if re.fullmatch(r"[\w-]+(\.py)?", top) and top != "__pycache__"]
        found |= dict.fromkeys(modules, (each.name, each.version)) if modules else {}
    return found
