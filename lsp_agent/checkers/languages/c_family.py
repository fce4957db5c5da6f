"""C and C++."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.checkers.languages.language import BlindSpot, Language, Silencer, Source
from lsp_agent.checkers.lsp.connection import Connection
from lsp_agent.checkers.lsp.diagnostics import Diagnostics
from lsp_agent.checkers.lsp.documents import Documents, OpenText
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.spec import Checker, FormatterSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.core.text import split_lines
from lsp_agent.project import Check, Package, Workspace
from lsp_agent.project.c_family import COMPILE_FLAGS
from lsp_agent.project.model import EXTENSIONS
from lsp_agent.workspace.snapshot import Snapshot

_INCLUDE = re.compile(r'#\s*(?:include(?:_next)?|import)\b\s*(?:["<](?:[^">\n]*[/\\])?([^">\n]+))?')
# Ways for a file to see another without naming it.
_UNNAMED_INCLUDE = re.compile(r"(?<![\w-])(--?include\b|-imacros|[/-]FI|-fmodule)")
_FRAGMENTS = (".inc", ".inl", ".ipp", ".tpp", ".def")
_BEFORE_A_DIRECTIVE = re.compile(r"\A(?:\s|//.*|(?s:/\*.*?\*/))*+(?=#)")
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
_INCLUDE_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\s*$")


class Clangd(ServerSpec):
    name = "clangd"
    command = ("clangd",)
    extensions = EXTENSIONS["c"]
    install = "install clangd with your system's package manager"
    least_version = "14"
    settings_files = ("compile_commands.json", "compile_flags.txt", ".clangd", ".clang-tidy")
    probe = "\n\nint probe_ = probe_undefined_;\n"
    hears_of_changes = True
    loads_lazily = True

    async def arguments(self, program: Path) -> Sequence[str]:
        """It refuses to start with a flag that it does not know."""
        if self.command[1:]:
            return self.command[1:]
        known = await process.output_of([str(program), "--help-hidden"], program.parent) or b""
        optional = ("--use-dirty-headers", "--rename-file-limit=0")
        # Its index would be written into the project.
        return [
            "--background-index=false",
            *(flag for flag in optional if flag.partition("=")[0].encode() in known),
        ]

    def installed_stamp(self, checker: Checker, environment: Path | None) -> object:
        return [file.stat().st_mtime_ns for file in _flag_files(checker)]

    def diagnostics(self, connection: Connection, documents: Documents) -> Diagnostics:
        return _VersionedPushes(connection, documents)

    def dependents(
        self, checker: Checker, snapshot: Snapshot, changed: Collection[str], files: Sequence[str]
    ) -> Sequence[str]:
        """Parsing all files would take minutes. This goes by file names, and errs towards too many."""
        flags = (file.read_text("utf-8", "replace") for file in _flag_files(checker))
        if any(map(self.is_settings, changed)) or any(map(_UNNAMED_INCLUDE.search, flags)):
            return files
        includers: defaultdict[str, list[str]] = defaultdict(list)
        for path in (*files, *(path for path in snapshot.paths() if path.endswith(_FRAGMENTS))):
            for name in _INCLUDE.findall(snapshot.text(path)):
                includers[name.lower()].append(path)
        reached, pending = set(), [*changed, *includers[""]]  # a macro may name any file
        while pending:
            if (path := pending.pop()) not in reached:
                reached.add(path)
                pending += includers[path.rpartition("/")[2].lower()]
        return [path for path in files if path in reached]

    def hides_others(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.code in ("fatal_too_many_errors", "pp_file_not_found")

    def has_safe_fix(self, diagnostic: Diagnostic) -> bool:
        """Adding `static`, or dropping a header that only sets macros, compiles and breaks the program."""
        return not diagnostic.code.startswith(("-W", "unused-includes"))


class _VersionedPushes(Diagnostics):
    """A document is opened afresh, since clangd need not speak again of one that did not change."""

    async def of(
        self, asked: Mapping[str, OpenText], overlays: Mapping[str, OpenText]
    ) -> dict[str, list[Json]]:
        self.documents.show(overlays)
        found = {}
        # While an overlay is being reopened, the others would be checked against its text on disk.
        for path in (path for path in asked if path in overlays):
            found[path] = await self._with_all_bodies(path, asked[path])
            # Navigation needs the text as it is. Without this wait, clangd can fall silent.
            await self._pushed(path, asked[path])
        rest = [path for path in asked if path not in found]
        answers = await asyncio.gather(*(self._with_all_bodies(path, asked[path]) for path in rest))
        return found | dict(zip(rest, answers, strict=True))

    async def _with_all_bodies(self, path: str, document: OpenText) -> list[Json]:
        """clangd skips the function bodies in a file's first headers, and so would miss errors in templates.

        A comment before the first directive leaves it no such preamble.
        """
        if not path.endswith(".c"):
            document = replace(document, text=_BEFORE_A_DIRECTIVE.sub(r"\g<0>/**/", document.text))
        return await self._pushed(path, document)

    async def _pushed(self, path: str, document: OpenText) -> list[Json]:
        uri = self.documents.uri(path)
        self.connection.forget_push(uri)
        version = self.documents.reopen(path, document)
        return await self.connection.pushed(uri, lambda push: push.get("version") == version)


class ClangFormat(FormatterSpec):
    name = "clang-format"
    command = ("clang-format", "--assume-filename", "{path}")
    extensions = EXTENSIONS["c"]


class CFamily(Language):
    checkers = (Clangd,)
    formatters = (ClangFormat,)
    silencers = (
        Silencer("a switch that turns code off", r"#\s*if\s+(0|false)\b"),
        Silencer("a cast", r"\b(reinterpret|const)_cast\b", "code", "anywhere"),
        Silencer("a cast", r"\(", "cast_expression", "anywhere"),
    )

    def navigation(self, workspace: Workspace, package: Package) -> tuple[Check, ...]:
        return package.checks

    def blind_spots(
        self, source: Source, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
    ) -> Iterator[BlindSpot]:
        """Only the preprocessor knows which branch it takes, so each one that matters gets an `#error`."""
        lines = split_lines(source.text)
        wanted = set(source.lines)
        branches: list[int] = []  # the directives that open the branches around the current line
        tried = set()
        for number, line in enumerate(lines):
            if directive := _CONDITIONAL.match(line):
                if directive[1] != "if":
                    del branches[-1:]
                if directive[1] != "endif":
                    branches.append(number)
            elif number in wanted and line.strip() and branches and branches[-1] not in tried:
                start = branches[-1]
                tried.add(start)
                if len(branches) == 1 and _INCLUDE_GUARD.match("".join(lines[start : start + 2])):
                    continue
                while lines[start].rstrip().endswith("\\"):
                    start += 1
                probed = "".join([*lines[: start + 1], "#error probe\n", *lines[start + 1 :]])
                reason = f"the preprocessor skips it, at `{lines[branches[-1]].strip()}`"
                yield BlindSpot(source.path, number, reason, probe=(probed, range(start + 1, start + 2)))


def _flag_files(checker: Checker) -> list[Path]:
    files = (checker.workspace.root / checker.check.folder / name for name in COMPILE_FLAGS)
    return [file for file in files if file.is_file()]
