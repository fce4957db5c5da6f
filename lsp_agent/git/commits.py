"""Commits accepted edits, and nothing else that the user has changed or staged."""

import asyncio
import codecs
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.core.errors import UserError
from lsp_agent.core.review import FileEdit
from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.core.text import FileText
from lsp_agent.git.command import Git, GitFailed
from lsp_agent.git.trees import NO_FILE, Entry, differences
from lsp_agent.workspace import disk
from lsp_agent.workspace.merge import merge

_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_MAX_OUTPUT = 2000


@dataclass(frozen=True)
class _File:
    mode: str
    text: FileText
    bom: str = ""


def require_ready(root: Path) -> Git:
    """Raises `UserError` if no commit can be made here now. This blocks."""
    git = Git.at(root)
    if not (git.top / ".git").exists():
        raise UserError(f"{root} is not in a git repository, so nothing can be committed.")
    for name, operation in _UNDER_WAY.items():
        if git.commit_named(name):  # a commit would conclude it, with none of its changes
            raise UserError(f"A git {operation} is in progress. Finish it before the edit is committed.")
    return git


def stage(git: Git, root: Path, edits: Sequence[Sequence[FileEdit]]) -> str:
    """Fills a private index with HEAD and the edits of these accepts. Returns its tree. This blocks."""
    git.output("read-tree", git.commit_named("HEAD") or "--empty")
    prefix = root.relative_to(git.top)
    for accept in edits:
        # The edits of one accept are made at once: two files may swap their names.
        files: dict[str, _File | None] = {}
        for edit in accept:
            source, path = (prefix / edit.source).as_posix(), (prefix / edit.path).as_posix()
            files.setdefault(source, None)
            files[path] = _with_the_edit(git, edit, _read(git, source), path)
        for path, file in sorted(files.items(), key=lambda each: each[1] is not None):
            _write(git, path, file)
    return git.line("write-tree")


async def commit(git: Git, private: Git, message: str) -> str:
    """Commits what `stage` put in the private index, with the repository's hooks. Returns the commit."""
    before = await asyncio.to_thread(lambda: git.commit_named("HEAD") or git.empty_tree())
    output = bytearray()
    command = [str(git.program), "commit", "--quiet", "--cleanup=whitespace", "--file=-"]
    if await process.run(command, git.top, private.variables, [output.extend] * 2, None, message.encode()):
        raise UserError(
            f"git commit failed: {trimmed(plain(output.decode('utf-8', 'replace')), _MAX_OUTPUT)}"
        )
    return await asyncio.shield(asyncio.to_thread(_catch_up, git, before))


def _with_the_edit(git: Git, edit: FileEdit, committed: _File | None, path: str) -> _File | None:
    if committed is None and edit.before is not None:
        if edit.after is None:
            return None
        raise UserError(f"{edit.source} is not committed yet, so the commit would hold your own work too.")
    merged = merge(edit.before, edit.after, committed.text if committed else None)
    if merged.conflicts:
        raise UserError(f"The edit of {edit.source} is on lines that you have changed and not committed.")
    if merged.text is None:
        return None
    if committed and not edit.traits:
        return replace(committed, text=merged.text)
    if not committed and _is_ignored(git, path):
        return None
    is_program = os.name != "nt" and edit.traits and edit.traits.mode & stat.S_IXUSR
    return _File("100755" if is_program else "100644", merged.text, edit.traits.bom if edit.traits else "")


def _is_ignored(git: Git, path: str) -> bool:
    try:
        return bool(
            git.output("check-ignore", "--no-index", "-z", "--stdin", stdin=os.fsencode(f"./{path}\0"))
        )
    except GitFailed:  # which is how it says no
        return False


def _catch_up(git: Git, before: str) -> str:
    """Carries the commit into the user's index, which would else take it back. What is staged stays."""
    for changed in differences(git, before, "HEAD"):
        path, staged = changed.path, _entry(git, changed.path)
        if staged == changed.old or (staged is None and changed.old.mode == NO_FILE):
            _set(git, path, None if changed.new.mode == NO_FILE else changed.new)
        elif staged and NO_FILE not in (changed.old.mode, changed.new.mode):
            old, new, theirs = (_file(git, path, each) for each in (changed.old, changed.new, staged))
            if text := merge(old.text, new.text, theirs.text).text:
                _write(git, path, replace(theirs, text=text))
    return git.line("rev-parse", "HEAD")


def _entry(git: Git, path: str) -> Entry | None:
    for line in git.fields("ls-files", "--stage", "--", f":(literal){path}"):
        facts, _, name = line.partition("\t")
        if name == path:
            return Entry(*facts.split()[:2])
    return None


def _read(git: Git, path: str) -> _File | None:
    entry = _entry(git, path)
    return _file(git, path, entry) if entry else None


def _file(git: Git, path: str, entry: Entry) -> _File:
    """As a checkout would write it."""
    data = git.output("cat-file", "--filters", f"--path={path}", entry.blob)
    text = data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape")
    return _File(entry.mode, FileText(text), "\ufeff" if data.startswith(codecs.BOM_UTF8) else "")


def _write(git: Git, path: str, file: _File | None) -> None:
    if file is None:
        return _set(git, path, None)
    blob = git.line("hash-object", "-w", f"--path={path}", "--stdin", stdin=disk.encode(file.bom + file.text))
    return _set(git, path, Entry(file.mode, blob))


def _set(git: Git, path: str, entry: Entry | None) -> None:
    if entry:
        git.output("update-index", "--add", "--cacheinfo", entry.mode, entry.blob, path)
    else:
        git.output("update-index", "--force-remove", "--", path)
