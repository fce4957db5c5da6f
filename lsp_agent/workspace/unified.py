"""Edits as a diff that `git apply` takes."""

import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lsp_agent.core.review import FileEdit, Hunk, Traits
from lsp_agent.system import host
from lsp_agent.workspace.diff import line_hunks
from lsp_agent.workspace.disk import traits_of
from lsp_agent.workspace.git_layout import git_top

CONTEXT_LINES = 3
_GIT_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # to git, a lone carriage return ends no line
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')


def git_diff(root: Path, edits: Iterable[FileEdit], members: Sequence[Path] = ()) -> str:
    """Paths run from the top of the git repository, because `git apply` reads them so in any folder.

    With no repository it reads them from its own folder, so they start at a member that holds them all.
    """
    edits = list(edits)
    files = [root / path for edit in edits for path in (edit.source, edit.path)]
    holding = (member for member in members if all(file.is_relative_to(member) for file in files))
    top = git_top(root) or next(holding, root)
    return "".join(line for edit in edits for line in _file_diff(top, root, edit))


def unified_hunks(before: str, after: str) -> Iterator[str]:
    old = _GIT_LINE.findall(before)
    shift = 0
    for group in _neighbours(line_hunks(old, _GIT_LINE.findall(after))):
        start = max(0, group[0].start - CONTEXT_LINES)
        end = min(len(old), group[-1].end + CONTEXT_LINES)
        growth = sum(len(hunk.new) - len(hunk.old) for hunk in group)
        yield f"@@ -{_span(start, end - start)} +{_span(start + shift, end - start + growth)} @@\n"
        for hunk in group:
            yield from _marked(" ", old[start : hunk.start])
            yield from _marked("-", hunk.old)
            yield from _marked("+", hunk.new)
            start = hunk.end
        yield from _marked(" ", old[start:end])
        shift += growth


def _file_diff(top: Path, root: Path, edit: FileEdit) -> Iterator[str]:
    source = root / edit.source
    old, new = (file.relative_to(top).as_posix() for file in (source, root / edit.path))
    yield f"diff --git {_quoted('a/' + old)} {_quoted('b/' + new)}\n"
    former = edit.former_traits or traits_of(source)
    traits = edit.traits or former
    if edit.before is None:
        yield f"new file mode {_git_mode(edit.traits)}\n"
    elif edit.after is None:
        yield f"deleted file mode {_git_mode(former)}\n"
    elif _git_mode(former) != _git_mode(traits):
        yield f"old mode {_git_mode(former)}\nnew mode {_git_mode(traits)}\n"
    if edit.moved_from:
        yield f"rename from {_quoted(old)}\nrename to {_quoted(new)}\n"
    before = _with_mark(edit.before, former)
    after = _with_mark(edit.after, traits)
    if before != after:
        yield f"--- {'/dev/null' if edit.before is None else _header_name('a/' + old)}\n"
        yield f"+++ {'/dev/null' if edit.after is None else _header_name('b/' + new)}\n"
        yield from unified_hunks(before, after)


def _git_mode(traits: Traits | None) -> int:
    return 100755 if host.HAS_EXECUTE_BITS and traits and traits.mode & stat.S_IXUSR else 100644


def _with_mark(text: str | None, traits: Traits | None) -> str:
    if text is None:
        return ""
    return traits.bom + text if traits else text


def _neighbours(hunks: Sequence[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    for hunk in hunks:
        if not groups or hunk.start - groups[-1][-1].end > 2 * CONTEXT_LINES:
            groups.append([])
        groups[-1].append(hunk)
    return groups


def _marked(sign: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n"


def _span(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def _quoted(name: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _header_name(name: str) -> str:
    return _quoted(name) + ("\t" if " " in name else "")
