"""Shows a package the sources of the workspace packages that it uses, in place of their last build.

A package.json usually points at `dist/`, which lacks the draft, and in a fresh clone is not there at all.
The compiler is given a copy of it that points at the sources.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from lsp_agent.checkers.command import Invocation
from lsp_agent.checkers.spec import Checker
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.core.text import FileText
from lsp_agent.project import FileSet, Package
from lsp_agent.project.files import ProjectFiles, join, table
from lsp_agent.project.tsconfig import with_references

_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)""")
_ENTRY_KEYS = ("types", "typings", "module", "main")
_BUILT_ENDING = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_SOURCE_FOLDERS = ("src/", "source/", "lib/", "src/lib/", "")
_SOURCE_ENDINGS = (".ts", ".tsx", ".mts", ".cts", "/index.ts", "/index.tsx", ".js", "/index.js")


@dataclass
class Rerouted:
    checker: Checker
    manifests: dict[str, FileText] = field(default_factory=dict)
    packages: list[Package] = field(default_factory=list)
    stale: list[Package] = field(default_factory=list)  # changed, but with sources that cannot be found

    def holds(self, path: str) -> bool:
        """Whether a file is one of those sources, and not one that the check itself is about."""
        is_theirs = self.packages and self.checker.workspace.package_of(path, "typescript") in self.packages
        return bool(is_theirs) and path not in self.checker.check.files

    def gap(self, diagnostics: Sequence[Diagnostic]) -> str:
        """Why the other packages were not seen as they are, if they were not."""
        if self.stale:
            return f"sees only the last build of {self.stale[0].path}"
        for package in self.packages:
            aliases = [name.rstrip("*") for check in package.checks for name in table(check.options, "paths")]
            for found in diagnostics:
                is_unresolved = found.code.endswith("2307") and self.holds(found.path)
                if is_unresolved and any(f"'{alias}" in found.message for alias in aliases if alias):
                    return f"cannot follow the path aliases of {package.path}, in {found.path}"
        return ""


def reroute_to_sources(invocation: Invocation) -> Rerouted:
    key = (reroute_to_sources, invocation.checker, invocation.request.changed)
    return invocation.snapshot.cached(key, lambda: _reroute(invocation))


def specifiers(text: str) -> list[str]:
    return _SPECIFIER.findall(text)


def imported_names(text: str) -> set[str]:
    return set(map(package_name, specifiers(text)))


def package_name(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def _reroute(invocation: Invocation) -> Rerouted:
    checker = invocation.checker
    files = ProjectFiles(invocation.snapshot)
    workspace = checker.workspace
    rerouted = Rerouted(checker)
    touched = (workspace.package_of(path, "typescript") for path in invocation.request.changed)
    outdated = workspace.dependents(package for package in touched if package)
    # `tsc --build` brings the projects that a config refers to up to date by itself.
    built = {config.path for config in with_references(files, checker.check.settings)[1:]}
    used = workspace.used_by(checker.package)
    if undeclared := outdated - used - {checker.package}:
        own = filter(checker.is_about, files.snapshot.listing().files)
        names = {name for path in own for name in imported_names(files.text(path))}
        used |= {package for package in undeclared if package.name in names}
    for package in sorted(used, key=lambda package: package.path):
        path = join(package.path, "package.json")
        entries = _entries(files.json(path))
        outputs = {name: targets for name, targets in entries.items() if _is_output(files, package, targets)}
        is_built = all(_exists(files, package, targets) for targets in outputs.values())
        if not outputs or (is_built and package not in outdated):
            continue
        if any(check.settings in built for check in package.checks):
            continue
        sources = {name: _source(files, package, name, targets) for name, targets in outputs.items()}
        if package in outdated and not any(sources.values()):
            rerouted.stale.append(package)
        elif any(sources.values()):
            rerouted.manifests[path] = _pointing_at(files.json(path), sources)
            rerouted.packages.append(package)
    return rerouted


def _entries(manifest: Json) -> dict[str, list[str]]:
    """The scripts that each subpath of a package may lead to."""
    exports = manifest.get("exports") or [manifest.get(key) for key in _ENTRY_KEYS]
    by_subpath = table(exports) if any(key.startswith(".") for key in table(exports)) else {".": exports}
    scripts = {name: [*filter(_BUILT_ENDING.search, _targets(value))] for name, value in by_subpath.items()}
    return {name: targets for name, targets in scripts.items() if targets}


def _targets(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _targets(inner)


def _exists(files: ProjectFiles, package: Package, targets: Sequence[str]) -> bool:
    return any("*" in target or files.exists(join(package.path, target)) for target in targets)


def _is_output(files: ProjectFiles, package: Package, targets: Sequence[str]) -> bool:
    """Build output is ignored or missing. Declarations that are committed in `dist/` are output too."""
    return any(
        not _is_listed(files, join(package.path, target)) or re.match(r"(\./)?(dist|build)/", target)
        for target in targets
    )


def _source(files: ProjectFiles, package: Package, subpath: str, targets: Sequence[str]) -> str | None:
    """`dist/esm/cart.js` comes from `src/cart.ts`. A bundle with a name of its own comes from its subpath."""
    stems: list[str] = []
    for target in targets:
        steps = _BUILT_ENDING.sub("", join(".", target)).split("/")
        stems += ("/".join(steps[start:]) for start in range(min(1, len(steps) - 1), len(steps)))
    # A stem that lost its folders, such as `index`, is the last guess.
    guesses = [*stems[:1], "index" if subpath == "." else subpath[2:], *stems]
    if subpath != ".":
        guesses = [stem for stem in guesses if stem != "index"]
    for stem, folder, ending in product(guesses, _SOURCE_FOLDERS, _SOURCE_ENDINGS):
        if _is_listed(files, join(package.path, folder + stem + ending)):
            return f"./{folder}{stem}{ending}"
    return None


def _is_listed(files: ProjectFiles, path: str) -> bool:
    listed = files.snapshot.listing().files
    if "*" not in path:
        return path in listed or path in files.snapshot.draft.paths
    pattern = FileSet((path.replace("*", "**"),))
    return any(each in pattern for each in listed)


def _pointing_at(manifest: Json, sources: Mapping[str, str | None]) -> FileText:
    found = {name: source for name, source in sources.items() if source}
    changed = {key: value for key, value in manifest.items() if key != "typesVersions"}
    if "." in found:
        changed |= dict.fromkeys(_ENTRY_KEYS, found["."])
    if "exports" in manifest:
        exports = table(manifest["exports"])
        changed["exports"] = {name: value for name, value in exports.items() if name.startswith(".")} | found
    return FileText(json.dumps(changed))
