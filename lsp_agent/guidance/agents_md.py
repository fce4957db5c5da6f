"""The instruction files that govern a set of paths: AGENTS.md and its relatives, with their imports."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from lsp_agent.core.text import brace_choices, well_formed
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.permissions import is_secret
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.snapshot import Snapshot

MAX_CHARACTERS = 64_000
MAX_IMPORT_HOPS = 4
MAX_FILES = 100

_MAX_CHOICES = 1000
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
        return [found for found in self._found.values() if found.text]

    def _load_project(self, folder: Path, paths: Sequence[str]) -> None:
        """Loads the files of the root, or of a member that the user works from and the folders above it."""
        prefix = "" if folder == self._root else f"{self._name(folder)}/"
        for parent in reversed(folder.parents):
            for file in self._in_folder(parent) if self._root in parent.parents else ():
                self._load(file, f"{self._name(parent)}/")
        others = [*filter(self._exists, map(folder.joinpath, _OTHER_TOOLS))]
        for file in self._in_folder(folder) or others[:1]:
            self._load(file, prefix or "all")
        inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        for file in sorted((folder / ".claude/rules").rglob("*.md")):
            self._load_rule(file, inside, prefix)

    def _in_folder(self, folder: Path) -> list[Path]:
        names = (_OVERRIDE,) if self._has_text(folder / _OVERRIDE) else _SHARED
        return [*filter(self._exists, map(folder.joinpath, (*names, _PERSONAL)))]

    def _load_rule(self, file: Path, paths: Sequence[str], prefix: str) -> None:
        """A rule with `paths` in its front matter waits for a file that matches."""
        try:
            rule = front_matter.parse(self._read(_real(file), is_users=False))
            globs = [
                glob
                for listed in re.split(r",\s*(?![^{]*})", rule.text("paths"))
                for glob in _expanded(listed)
            ]
            if not any(globs) or any(map(GitIgnoreSpec.from_lines(globs).match_file, paths)):
                self._load(file, prefix + rule.text("paths") or "all")
        except Unusable as error:
            self.warnings.append(f"{self._name(file)} {error}")
        except (ValueError, re.error) as error:
            self.warnings.append(f"{self._name(file)} has paths that are not globs: {error}")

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


def _expanded(glob: str) -> list[str]:
    globs = [*islice(brace_choices(glob), _MAX_CHOICES + 1)]
    if len(globs) > _MAX_CHOICES:
        raise Unusable(f"has paths whose braces give more than {_MAX_CHOICES:,} choices")
    return globs
