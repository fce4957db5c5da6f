"""Python."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from lsp_agent.checkers.languages.language import WHOLE_FILE, BlindSpot, Language, Silencer, Source
from lsp_agent.checkers.languages.python import blind_spots, commands, servers
from lsp_agent.checkers.languages.python.escapes import python_escapes
from lsp_agent.checkers.languages.python.imports import (
    has_module,
    is_optional,
    is_own_module,
    keeps_imports,
    unresolved_module,
)
from lsp_agent.checkers.languages.python.interfaces import keeps_interface
from lsp_agent.checkers.spec import Checker, FormatterSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.project import Check, FileSet, Package, Workspace
from lsp_agent.project.python import default_ty
from lsp_agent.symbols.paths import module_parts
from lsp_agent.workspace.snapshot import Snapshot

_IMPORTED = re.compile(r"(?m)^[ \t]*(?:from[ \t]+\.*([\w.]+)[ \t]+import|import[ \t]+([\w., \t]+))")
_IGNORE_COMMENT = re.compile(r"#\s*(type|pyright|pyrefly):\s*ignore")
_IGNORES_UNDEFINED = re.compile(r"\bnoqa(?!:)|\bF(821|405)\b")
# As ty names them today, and as its earlier versions did.
_SEVERE = ("invalid-syntax", "unresolved-reference")
_MISSING_MEMBER = re.compile(r"Module `([\w.]+)` has no member")


class Black(FormatterSpec):
    name = "black"
    command = ("black", "--quiet", "--stdin-filename", "{path}", "-")
    extensions = (".py", ".pyi")


class RuffFormat(FormatterSpec):
    name = "ruff format"
    command = ("ruff", "format", "--no-cache", "--force-exclude", "--stdin-filename", "{path}")
    extensions = (".py", ".pyi")
    bundled = "ruff"


class Python(Language):
    checkers = (
        *(servers.Ty, commands.Pyright, commands.BasedPyright, commands.Mypy, commands.Pyrefly, servers.Ruff),
        *(commands.TyOnFiles, commands.TyOnNotebooks, commands.RuffOnNotebooks),
    )
    formatters = (Black, RuffFormat)
    silencers = (
        Silencer(  # ty reads these from a script's inline metadata
            "a checker's setting",
            r"""^#\s+(\[*\s*tool\.ty\b|["']?(all|[a-z]+(-[a-z]+)+)["']?\s*=\s*["'](ignore|warn)["'])""",
            "comment",
        ),
        Silencer("an ignore marker", r"@(\w+\.)?no_type_check|\bif not (\w+\.)?TYPE_CHECKING"),
        Silencer("an escape to Any", r"""\bcast\(\s*["']?(\w+\.)?Any\b|\bAny\s+as\b"""),
        Silencer("an escape to Any", r"\b[aA]ny\b(?!\()", honest="anywhere"),
        Silencer("a cast", r"(?<![.\w])(typing\.|t\.)?cast\(", honest="anywhere"),
        Silencer("code in a string", r"(?<![.\w])(eval|exec)\(", honest="anywhere"),
        Silencer("a lookup by name", r"""\bgetattr\([\w.]+, ["']\w+["']\)""", honest="anywhere"),
    )

    def further_checks(self, checks: Sequence[Check]) -> Iterator[Check]:
        for check in checks:
            if check.checker in ("ty", "ruff"):
                yield replace(check, checker=f"{check.checker} on notebooks")

    def stand_in(self, workspace: Workspace, package: Package) -> Check:
        return default_ty(
            package.path, [each.path for each in workspace.packages if each.language == "python"]
        )

    def navigation(self, workspace: Workspace, package: Package) -> Iterator[Check]:
        """References are found only in the server's folder, so it must hold the package's dependents."""
        folder = os.path.commonpath([each.path for each in workspace.dependents([package])]) or "."
        own = [check for check in package.checks if check.checker == "ty" and check.folder == package.path]
        if folder == package.path and len(workspace.dependents([package])) == 1:
            yield from own or [self.stand_in(workspace, package)]
        else:
            yield Check("ty", folder.replace(os.sep, "/"), FileSet((package.path, ".")))

    def keeps_interface(self, change: Change) -> bool:
        return keeps_interface(change)

    def imports_from(self, snapshot: Snapshot, path: str, package: Package, changed: Collection[str]) -> bool:
        imported = (
            re.findall(r"(?<![\w.])\w+", one or other)
            for one, other in _IMPORTED.findall(snapshot.text(path))
        )
        first_names = {name for names in imported for name in names}
        return any(first_names.intersection(module_parts(file)) - {"tests", "test"} for file in changed)

    def uncovered(self, source: Source, checkers: Sequence[Checker]) -> BlindSpot:
        # No checker finds a script with no extension, so nobody has chosen to leave it out.
        is_tys = not source.path.endswith((".py", ".pyi")) and any(each.name == "ty" for each in checkers)
        check = blind_spots.ty_on_files(source.package)
        return BlindSpot(source.path, check=check, region=WHOLE_FILE, is_authoritative=is_tys)

    def blind_spots(
        self, source: Source, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
    ) -> Iterator[BlindSpot]:
        return blind_spots.blind_spots(source, judges, diagnostics)

    def out_of_sight(self, snapshot: Snapshot, change: Change) -> str | None:
        return blind_spots.behind_a_stub(snapshot, change)

    def unresolved_module(self, diagnostic: Diagnostic) -> str | None:
        return unresolved_module(diagnostic)

    def may_resolve_at_run_time(self, snapshot: Snapshot, diagnostic: Diagnostic) -> bool:
        """A program can add any folder to `sys.path`."""
        module = unresolved_module(diagnostic)
        if not module or module.startswith("."):
            return False
        is_new = diagnostic.path in snapshot.draft.paths and has_module(snapshot.paths(), module)
        return is_new or is_optional(snapshot, diagnostic)

    def weigh(self, snapshot: Snapshot, diagnostic: Diagnostic) -> Literal["severe", "likely", "noise"]:
        if _IGNORE_COMMENT.search(diagnostic.line_text):
            return "noise"  # the comment is meant for the project's own checker, by its codes
        if diagnostic.code == "unresolved-reference" and _IGNORES_UNDEFINED.search(diagnostic.line_text):
            return "noise"
        if module := unresolved_module(diagnostic):
            return "severe" if is_own_module(snapshot, module) else "noise"
        member = _MISSING_MEMBER.match(diagnostic.message)
        is_import = "import" in diagnostic.code or diagnostic.code == "missing-module-member"
        if member and is_import and is_own_module(snapshot, member[1]):
            return "severe"
        return "severe" if diagnostic.code in _SEVERE else "likely"

    def escapes(self, change: Change, *, had_findings: bool) -> Iterable[tuple[str, str]]:
        return python_escapes(change, had_findings=had_findings)

    def keeps_behaviour(self, snapshot: Snapshot, path: str, fixed: str) -> bool:
        return keeps_imports(snapshot, path, fixed)
