"""TypeScript and JavaScript, with Vue and Svelte components."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from lsp_agent.checkers.languages.language import WHOLE_FILE, BlindSpot, Language, Silencer, Source
from lsp_agent.checkers.languages.syntax import descendants
from lsp_agent.checkers.languages.typescript import compilers, linters, servers
from lsp_agent.checkers.languages.typescript.interfaces import keeps_interface
from lsp_agent.checkers.languages.typescript.sources import imported_names, package_name, specifiers
from lsp_agent.checkers.languages.typescript.spec import SCRIPTS
from lsp_agent.checkers.languages.unresolved import unresolved_uses
from lsp_agent.checkers.spec import Checker, FormatterSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.project import Check, FileSet, Package, Workspace
from lsp_agent.project.files import ProjectFiles, folder_of, is_outside, join, table, upwards
from lsp_agent.project.model import is_within
from lsp_agent.project.node import COMPILERS, PRETTIER_SETTINGS, is_linked
from lsp_agent.project.tsconfig import read_tsconfig
from lsp_agent.symbols.syntax import parse, text_of
from lsp_agent.workspace.ignore_rules import Ignoring
from lsp_agent.workspace.snapshot import Snapshot

_QUOTED = re.compile(r"""'"?([^'"]+)""")
_MODULE_NOT_FOUND = ("2307", "2792")
_NO_SUCH_EXPORT = ("2305", "2459", "2460", "2614", "2724", "1192")
_UNDEFINED_NAME = ("2304", "2552")
_MISSING_GLOBAL_TYPES = ("2580", "2581", "2582", "2583", "2584", "2591", "2592", "2593", "2867", "2868")
# Test runners and runtimes define these, in ways that a file outside every tsconfig does not show.
_GLOBALS = re.compile(
    r"(before|after)\w*|x?(describe|it|test)|expect\w*|assert\w*|suite|context|vi|jest|cy|Cypress|jasmine|spyOn"
    r"|__\w+|global|process|module|exports|require|Buffer|setImmediate|Bun|Deno|NodeJS|chrome|browser|\$|jQuery"
)


class Biome(FormatterSpec):
    name = "biome"
    command = ("biome", "format", "--stdin-file-path", "{path}")
    extensions = (*SCRIPTS, ".json", ".css")


class Prettier(FormatterSpec):
    name = "prettier"
    command = ("prettier", "--stdin-filepath", "{path}")
    extensions = (*SCRIPTS, ".json", ".css", ".scss", ".vue")

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        """Any of its settings can name a plugin."""
        manifests = [
            path for path in files.above(package.path, "package.json") if '"prettier"' in files.text(path)
        ]
        return [*files.above(package.path, *PRETTIER_SETTINGS), *manifests]


class TypeScript(Language):
    checkers = (
        *(servers.NativeServer, servers.TypeScriptLanguageServer),
        *(compilers.Tsc, compilers.VueTsc, compilers.SvelteCheck, compilers.TscOnFiles),
        *(linters.ESLint, linters.BiomeLint),
    )
    formatters = (Biome, Prettier)
    silencers = (
        Silencer("an escape to any", r"(?<=\bas )any\b", "predefined_type"),
        Silencer("an escape to any", r"\bany\b", "predefined_type", "in new code"),
        Silencer("a non-null assertion", r"!(?!=)", "non_null_expression", "in new code"),
        Silencer("an escape to any", r"@(type|param|returns?)\s*\{(any|\*|\?)\}", "comment", "in new code"),
        Silencer("a non-null assertion", r"!(?=\s*:)", "code", "in new code"),
        Silencer("a cast", r"\bas\b(?! (const|any)\b)", "as_expression", "anywhere"),
        Silencer("a bare declaration", r"\bdeclare\b", "ambient_declaration", "anywhere"),
        Silencer("code in a string", r"(?<![.\w])eval\(", "code", "anywhere"),
    )

    def navigation(self, workspace: Workspace, package: Package) -> Iterator[Check]:
        if _nearest_compiler(workspace, package):
            for name in ("typescript", "typescript-language-server"):
                yield Check(name, files=FileSet((package.path, ".")))

    def keeps_interface(self, change: Change) -> bool:
        return keeps_interface(change)

    def imports_from(self, snapshot: Snapshot, path: str, package: Package, changed: Collection[str]) -> bool:
        """Hoisting lets any package import another by name, and a relative path can lead anywhere.

        From inside the package's folder, such a path must lead near a change.
        """
        text = snapshot.text(path)
        if package.name in imported_names(text) and is_linked(snapshot.root, folder_of(path), package):
            return True
        relatives = (specifier for specifier in specifiers(text) if specifier.startswith("."))
        targets = [join(folder_of(path), specifier) for specifier in relatives]
        places = (
            [_top(file, package) for file in changed] if is_within(path, package.path) else [package.path]
        )
        return any(is_within(target.partition(".js")[0], place) for target in targets for place in places)

    def takes_in(self, snapshot: Snapshot, package: Package, path: str) -> bool:
        name = path.rpartition("/")[2]
        if not name.endswith((*SCRIPTS, ".json")) or name.startswith(("package", "tsconfig")):
            return False
        if any(check.checker in COMPILERS and path in check.files for check in package.checks):
            return True
        stem = name.partition(".")[0]
        place = folder_of(path) if stem == "index" else join(folder_of(path), stem)
        for file in snapshot.listing().files:
            if is_within(file, package.path) and file.endswith(SCRIPTS):
                relatives = (each for each in specifiers(snapshot.text(file)) if each.startswith(".."))
                if any(join(folder_of(file), each).startswith(place) for each in relatives):
                    return True
        return False

    def uncovered(self, source: Source, checkers: Sequence[Checker]) -> BlindSpot | None:
        nearest = _nearest_compiler(source.workspace, source.package)
        if nearest is None or not source.path.endswith(SCRIPTS):
            return None
        files = FileSet((source.package.path,))
        check = Check("tsc on files", nearest.folder, files, settings=nearest.settings)
        return BlindSpot(source.path, check=check, region=WHOLE_FILE, is_authoritative=False)

    def blind_spots(
        self, source: Source, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
    ) -> Iterator[BlindSpot]:
        own = (found for found in diagnostics if found.path == source.path)
        missing = set(filter(None, map(self.unresolved_module, own)))
        syntax = parse(source.path, source.text) if missing else None
        if syntax is None:
            return iter(())
        names: dict[str, str] = {}
        for statement in syntax.root.named_children:
            module = text_of(statement.child_by_field_name("source"))[1:-1]
            if statement.type == "import_statement" and module in missing:
                names |= {
                    text_of(node): module for node in descendants(statement) if node.type == "identifier"
                }
        return unresolved_uses(source, names)

    def unresolved_module(self, diagnostic: Diagnostic) -> str | None:
        quoted = _QUOTED.search(diagnostic.message)
        return quoted[1] if quoted and diagnostic.code.removeprefix("TS") in _MODULE_NOT_FOUND else None

    def weigh(self, snapshot: Snapshot, diagnostic: Diagnostic) -> Literal["severe", "likely", "noise"]:
        code = diagnostic.code.removeprefix("TS")
        quoted = _QUOTED.search(diagnostic.message)
        name = quoted[1] if quoted else ""
        if code in _MISSING_GLOBAL_TYPES:
            return "noise"
        if code in _UNDEFINED_NAME:
            return "noise" if _GLOBALS.fullmatch(name) else "severe"
        if code in _MODULE_NOT_FOUND:
            # A bundler resolves styles, images and `?raw`, and a file that is there is no broken import.
            target = join(folder_of(diagnostic.path), name.partition("?")[0])
            is_there = ProjectFiles(snapshot).exists(target) and target not in snapshot.draft.paths
            if name.startswith("."):
                is_build_output = not is_outside(target) and Ignoring(snapshot).file(target)
                return "noise" if is_there or is_build_output else "severe"
            is_a_script = not re.search(r"\?|\.(?![cm]?[jt]sx?$)\w+$", name)
            return "severe" if is_a_script and _is_an_alias(snapshot, diagnostic.path, name) else "noise"
        if code in _NO_SUCH_EXPORT:
            return "severe" if _is_own_module(snapshot, diagnostic.path, name) else "likely"
        return "severe" if compilers.is_syntax_error(diagnostic) else "likely"


def _nearest_compiler(workspace: Workspace, package: Package) -> Check | None:
    for folder in upwards(package.path):
        enclosing = workspace.package_of(folder, "typescript")
        for check in enclosing.checks if enclosing else ():
            if check.checker in COMPILERS:
                return check
    return None


def _top(path: str, package: Package) -> str:
    """The file or folder directly in a package that holds a path, without any extension."""
    return join(package.path, path.removeprefix(f"{package.path}/").split("/")[0].partition(".")[0])


def _is_an_alias(snapshot: Snapshot, importer: str, specifier: str) -> bool:
    """Whether the `paths` of a tsconfig lead it into the project."""
    files = ProjectFiles(snapshot)
    configs = (read_tsconfig(files, path) for path in files.above(folder_of(importer), "[tj]sconfig*.json"))
    aliases = {alias for config in configs for alias in table(config.options, "paths") if alias != "*"}
    return any(fnmatchcase(specifier, alias) for alias in aliases)


def _is_own_module(snapshot: Snapshot, importer: str, specifier: str) -> bool:
    """All is the project's own that no manifest has from a registry."""
    files = ProjectFiles(snapshot)
    name = package_name(specifier)
    for path in files.above(folder_of(importer), "package.json"):
        for key in ("dependencies", "devDependencies"):
            if version := table(files.json(path), key).get(name):
                return str(version).startswith(("workspace:", "file:", "link:", "*"))
    return not specifier.startswith("node:")
