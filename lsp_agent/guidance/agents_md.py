"""The instruction files that govern a set of paths: AGENTS.md and its relatives, with their imports."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lsp_agent.core.text import well_formed
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.guidance.path_rules import reach_of, rule_files
from lsp_agent.permissions import is_secret
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.snapshot import Snapshot

MAX_CHARACTERS = 64_000
MAX_IMPORT_HOPS = 4
MAX_FILES = 100

_MAX_DESCRIPTION = 300
_OVERRIDE = "AGENTS.override.md"
_SHARED = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_PERSONAL = "CLAUDE.local.md"
_OTHER_TOOLS = ("OPENCODE.md", ".cursorrules", ".windsurfrules", ".github/copilot-instructions.md")
_CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(\[])@((?:\\ |[^\s)\]])+)")


@dataclass(frozen=True)
class Instructions:
    name: str  # the real file, from the project's root or the user's home
    scope: str  # the files that it governs
    text: str


class InstructionFinder:
    """For one moment. The user's unsaved text counts; the draft does not, since a model wrote it."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings_folder: Path,
        approved: Sequence[Path],
        members: Sequence[Path] = (),
    ) -> None:
        self.warnings: list[str] = []
        self.unused: list[str] = []  # files of other agents that are never loaded, each with the reason
        self._root = snapshot.root
        self._members = members
        self._buffers = snapshot.buffers
        self._settings_folder = settings_folder
        self._top = git_top(self._root) or self._root
        self._allowed = (self._top, *approved)
        self._found: dict[Path, Instructions] = {}

    def governing(self, paths: Iterable[str]) -> list[Instructions]:
        """The most general first. The user's and the root's govern everything."""
        paths = sorted(paths)
        home = Path.home()
        users = (self._settings_folder / "AGENTS.md", home / ".codex/AGENTS.md", home / ".claude/CLAUDE.md")
        for file in [*filter(self._exists, users)][:1]:
            self._load(file, "all", is_users=True)
        above = [folder for folder in reversed(self._root.parents) if folder.is_relative_to(self._top)]
        for file in (file for folder in above for file in self._in_folder(folder)):
            self._load(file, "all")
        self._load_project(self._root, paths)
        for member in sorted(self._members):
            self._load_project(member, paths)
        for folder in sorted({folder for path in paths for folder in PurePosixPath(path).parents[:-1]}):
            for file in self._in_folder(self._root / folder):
                self._load(file, f"{folder}/")
            self._load_rules(self._root / folder, paths)
        return [found for found in self._found.values() if found.text]

    def _load_project(self, folder: Path, paths: Sequence[str]) -> None:
        """Loads the files of the root, or of a member that the user works from and the folders above it."""
        prefix = "" if folder == self._root else f"{self._name(folder)}/"
        for parent in reversed(folder.parents):
            for file in self._in_folder(parent) if self._root in parent.parents else ():
                self._load(file, f"{self._name(parent)}/")
        others = [*filter(self._exists, map(folder.joinpath, _OTHER_TOOLS))]
        chosen = self._in_folder(folder) or others[:1]
        for file in chosen:
            self._load(file, prefix or "all")
        passed_over = (file for file in others if _real(file) not in self._found)
        self.unused += (
            f"{self._name(file)}: {self._name(chosen[0])} takes its place" for file in passed_over
        )
        self._load_rules(folder, paths)

    def _in_folder(self, folder: Path) -> list[Path]:
        names = (_OVERRIDE,) if self._has_text(folder / _OVERRIDE) else _SHARED
        return [*filter(self._exists, map(folder.joinpath, (*names, _PERSONAL)))]

    def _load_rules(self, folder: Path, paths: Sequence[str]) -> None:
        """A rule that names paths waits for a file that matches."""
        prefix = "" if folder == self._root else f"{self._name(folder)}/"
        inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        for file, field in rule_files(folder):
            name = self._name(file)
            try:
                rule = front_matter.parse(self._read(_real(file), is_users=False))
                if others := rule.others(f"{field} alwaysApply description name title"):
                    self.unused.append(f"{name}: {', '.join(others)}")
                reach = reach_of(rule, field)
                if reach.covers(inside):
                    self._load(file, prefix + reach.globs or "all")
                elif reach.description:
                    offer = (
                        f"Read this file first if the task is about: {reach.description[:_MAX_DESCRIPTION]}"
                    )
                    self._found.setdefault(_real(file), Instructions(name, prefix or "all", offer))
                elif not reach.globs:
                    self.unused.append(f"{name}: it names no paths, so it is read only if you mention it")
            except Unusable as error:
                self.warnings.append(f"{name} {error}")

    def _load(self, file: Path, scope: str, *, is_users: bool = False, hops: int = 0) -> None:
        real = _real(file)
        if real in self._found:
            return
        try:
            if hops > MAX_IMPORT_HOPS or (hops and len(self._found) >= MAX_FILES):
                raise Unusable(f"is past the limit of {MAX_IMPORT_HOPS} imports deep or {MAX_FILES} files")
            text = self._within_limit(self._read(real, is_users=is_users).strip(), real)
        except Unusable as error:
            self.warnings.append(f"{self._name(file)} {error}")
            return
        if "\ufffd" in text:
            self.warnings.append(f"{self._name(file)} {front_matter.LOST_CHARACTERS}")
        imports = [*self._imports(text, real.parent)]
        only_imports = bool(imports) and not _IMPORT.sub("", text).strip()
        is_copy = any(text == other.text and _covers(other.scope, scope) for other in self._found.values())
        self._found[real] = Instructions(self._name(real), scope, "" if only_imports or is_copy else text)
        for imported in imports:
            self._load(imported, scope, is_users=is_users, hops=hops + 1)

    def _imports(self, text: str, folder: Path) -> Iterator[Path]:
        """Most words that start with @ are handles or decorators, so only those that name a file count."""
        for word in _IMPORT.findall(_CODE.sub("", text)):
            names = (word.replace("\\ ", " "), word.replace("\\ ", " ").rstrip(".,;:!?"))
            files = (Path.home() / name[2:] if name.startswith("~/") else folder / name for name in names)
            yield from [*filter(self._exists, files)][:1]

    def _read(self, real: Path, *, is_users: bool) -> str:
        if not is_users and not any(map(real.is_relative_to, self._allowed)):
            raise Unusable("leads outside the project; to allow that, add its folder to guidance_folders")
        if is_secret(real.relative_to(self._top).as_posix() if real.is_relative_to(self._top) else real.name):
            raise Unusable("is never sent to a model")
        if (unsaved := self._buffers.get(self._name(real))) is not None:
            return well_formed(unsaved).replace("\r\n", "\n")
        return front_matter.read_markdown(real)

    def _within_limit(self, text: str, real: Path) -> str:
        if len(text) <= MAX_CHARACTERS:
            return text
        self.warnings.append(f"{self._name(real)} is cut at the limit of {MAX_CHARACTERS:,} characters")
        kept = text[:MAX_CHARACTERS].rpartition("\n")[0]
        return f"{kept}\n[Cut here. Read the file from line {kept.count(chr(10)) + 2} for the rest.]"

    def _has_text(self, file: Path) -> bool:
        try:
            return self._exists(file) and bool(self._read(_real(file), is_users=False).strip())
        except Unusable:
            return True  # loading it gives the warning

    def _exists(self, file: Path) -> bool:
        return os.path.isfile(file) or self._name(file) in self._buffers  # noqa: PTH113 (never raises)

    def _name(self, file: Path) -> str:
        if file.is_relative_to(self._top):
            return Path(os.path.relpath(file, self._root)).as_posix()
        return (
            f"~/{file.relative_to(Path.home()).as_posix()}" if file.is_relative_to(Path.home()) else str(file)
        )


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))


def _covers(outer: str, inner: str) -> bool:
    return outer == "all" or inner.startswith(outer)
