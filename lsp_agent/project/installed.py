"""What an environment holds, read from its files. These calls block."""

import json
import re
from contextlib import suppress
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from lsp_agent.project.environments import site_packages
from lsp_agent.project.files import string, table
from lsp_agent.project.manifests import Dependency, parse_dependencies, requirement_of
from lsp_agent.project.node import module_folders
from lsp_agent.project.semver import in_range


class PythonPackages:
    def __init__(self, environment: Path | None) -> None:
        self._folders: dict[str, Path] = {}
        self._markers: dict[str, str] = {}
        for packages in site_packages(environment):
            for folder in packages.glob("*.*-info"):
                self._folders.setdefault(canonicalize_name(folder.stem.partition("-")[0]), folder)
            if found := re.fullmatch(r"python(3\.\d+)t?", packages.parent.name):
                self._markers = {"python_version": found[1], "python_full_version": f"{found[1]}.99"}

    def version(self, name: str) -> str | None:
        if name not in self._folders:
            return None
        return self._folders[name].stem.partition("-")[2].partition("-")[0] or "unknown"

    def versions(self, name: str) -> set[str]:
        return set(filter(None, [self.version(name)]))

    def satisfies(self, dependency: Dependency) -> bool:
        requirement = requirement_of(dependency.wanted)
        return requirement is not None and self._has(requirement, "")

    def is_needed(self, name: str, leaving: set[str]) -> bool:
        """Whether a package from an index that stays installed requires this one."""
        others = self.from_an_index() - leaving
        requirements = (each for other in others for each in self._requirements(other))
        return any(canonicalize_name(each.name) == name and self._applies(each, "") for each in requirements)

    def from_an_index(self) -> set[str]:
        """The names of all packages but those that were installed from a folder, as the project's own are."""
        origins = {name: self._read(name, "direct_url.json") for name in self._folders}
        return {name for name, origin in origins.items() if '"dir_info"' not in origin}

    def modules(self, name: str) -> tuple[str, ...]:
        """The names that import it. For a package that is not installed, this is a guess."""
        files = re.findall(r"(?m)^(\w+)(?:/[^,]*)?\.(?:pyi?|so|pyd),", self._read(name, "RECORD"))
        return tuple(sorted(set(files))) or (name.removeprefix("python-").replace("-", "_"),)

    def _has(self, requirement: Requirement, extra: str) -> bool:
        name = canonicalize_name(requirement.name)
        version = self.version(name)
        if not self._applies(requirement, extra):
            return True
        if version is None or requirement.url:
            return False
        try:
            if not requirement.specifier.contains(version, prereleases=True):
                return False
        except InvalidVersion:
            return False
        extras = () if extra else requirement.extras  # one level is enough, and cannot loop
        return all(self._has(each, wanted) for wanted in extras for each in self._requirements(name))

    def _applies(self, requirement: Requirement, extra: str) -> bool:
        with suppress(ValueError):
            return requirement.marker is None or requirement.marker.evaluate(self._markers | {"extra": extra})
        return True

    def _requirements(self, name: str) -> list[Requirement]:
        with suppress(OSError, ValueError, TypeError):
            return [*filter(None, map(requirement_of, PathDistribution(self._folders[name]).requires or ()))]
        return []

    def _read(self, name: str, file: str) -> str:
        return _text_of(self._folders[name] / file) if name in self._folders else ""


class NodeModules:
    """The packages that code in some folders can import, with all else that was installed for them."""

    def __init__(self, root: Path, folders: list[str]) -> None:
        self._chains = [[*module_folders(root, folder)] for folder in folders]
        self._recorded: dict[str, set[str]] | None = None

    def version(self, name: str) -> str | None:
        return min(self._importable(name), default=None)

    def versions(self, name: str) -> set[str]:
        if self._recorded is None:
            self._recorded = {}
            for modules in {modules for chain in self._chains for modules in chain}:
                npm = parse_dependencies("package-lock.json", _text_of(modules / ".package-lock.json"))
                pnpm = parse_dependencies("pnpm-lock.yaml", _text_of(modules / ".pnpm/lock.yaml"))
                for each in npm | pnpm:
                    self._recorded.setdefault(each.name, set()).add(each.wanted)
        return self._recorded.get(name) or self._importable(name)

    def satisfies(self, dependency: Dependency) -> bool:
        versions = self._importable(dependency.name)
        if dependency.role == "limit":
            versions = versions or self.versions(dependency.name)
        if dependency.wanted.startswith(("workspace:", "catalog:")):  # the version is named elsewhere
            return bool(versions)
        return any(in_range(version, dependency.wanted) for version in versions)

    def modules(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys([name, name.removeprefix("@types/")]))

    def _importable(self, name: str) -> set[str]:
        versions = set()
        for chain in self._chains:
            for modules in chain:
                with suppress(ValueError):
                    manifest = table(json.loads(_text_of(modules / name / "package.json")))
                    versions.add(string(manifest.get("version")) or "0.0.0")
                    break
        return versions


def _text_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        return file.read_text("utf-8", "replace")
    return ""
