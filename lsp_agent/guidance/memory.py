"""Notes that outlive a session. A project's are files in it, and the user's own are in their folder.

This reads the disk.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import digest
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.workspace.snapshot import Snapshot

FOLDER = ".lsp-agent/memory"
MAX_NOTES = 100
MAX_LINE = 300  # characters of a note in the index


def note_text(summary: str, body: str, kind: str, rests_on: Mapping[str, str]) -> str:
    """`rests_on` has each file's text."""
    hashes = {path: _hash(text) for path, text in rests_on.items()}
    fields = {"description": summary, "kind": kind, **({"rests_on": hashes} if hashes else {})}
    head = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=10**6)
    return f"---\n{head}---\n{body.strip()}\n".rstrip() + "\n"


def personal_folder(settings_folder: Path) -> Path:
    return settings_folder / "memory"


def index(
    snapshot: Snapshot, settings_folder: Path, may_read: Callable[[str], bool], members: Sequence[Path] = ()
) -> list[str]:
    """A line for each note. The user's own are short enough to be whole."""
    files = (file for folder in (snapshot.root, *members) for file in (folder / FOLDER).glob("*.md"))
    on_disk = (file.relative_to(snapshot.root).as_posix() for file in files)
    drafted = (path for path in snapshot.draft.paths if re.fullmatch(rf"{re.escape(FOLDER)}/[^/]+\.md", path))
    lines: list[str] = []
    for file in sorted(personal_folder(settings_folder).glob("*.md")):
        with suppress(Unusable):
            lines.append(f"The user's own: {_summary(front_matter.parse(front_matter.read_markdown(file)))}")
    for path in sorted({*on_disk, *drafted}):
        with suppress(Unusable, ToolError):
            real = snapshot.resolve(path)
            if may_read(real) and (text := snapshot.read(real)):
                note = front_matter.parse(text)
                prefix = path.rpartition(FOLDER)[0]
                stale = ", ".join(_changed(snapshot, prefix, note.fields.get("rests_on"), may_read))
                lines.append(f"{path}: {_summary(note)}{stale and f' (stale: {stale} changed)'}")
    if len(lines) > MAX_NOTES:
        return [*lines[:MAX_NOTES], f"{len(lines) - MAX_NOTES:,} more are in {FOLDER}."]
    return lines


def _summary(note: front_matter.MarkdownFile) -> str:
    return (note.text("description") or " ".join(note.body.split()))[:MAX_LINE]


def _changed(
    snapshot: Snapshot, prefix: str, rests_on: object, may_read: Callable[[str], bool]
) -> Iterator[str]:
    for name, recorded in rests_on.items() if isinstance(rests_on, dict) else ():
        try:
            path = snapshot.resolve(f"{prefix}{name}")
            text = snapshot.read(path) if may_read(path) else ""
            if text is None or (may_read(path) and _hash(text) != recorded):
                yield path
        except ToolError:
            yield str(name)


def _hash(text: str) -> str:
    """The same in a checkout with other line ends."""
    return digest(text.replace("\r\n", "\n"))[:12]
