"""Commits accepted edits, and nothing else that the user has changed or staged."""

import asyncio
import codecs
import os
import stat
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.core.errors import UserError
from lsp_agent.core.review import FileEdit
from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.core.text import FileText
from lsp_agent.git.command import Git, GitFailed
from lsp_agent.git.trees import NO_FILE, Difference, Entry, differences
from lsp_agent.system import host
from lsp_agent.workspace import disk
from lsp_agent.workspace.diff import apply_hunks, hunks_between
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot

_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_MAX_OUTPUT = 2000
_TRIES, _RETRY_SECONDS = 10, 0.2
_FLAGS = {
    "S": ["--skip-worktree"],
    "h": ["--assume-unchanged"],
    "s": ["--skip-worktree", "--assume-unchanged"],
}


@dataclass(frozen=True)
class Made:
    commit: str
    behind_in_the_index: Sequence[str] = ()  # the paths that the user's index could not be told of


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
    if (lock := git.own_file("index.lock")).exists():
        raise UserError(f"Another git command is running. If none is, delete {lock}.")
    return git


def stage(git: Git, now: Snapshot, accepts: Sequence[Sequence[FileEdit]]) -> str:
    """Fills a private index with HEAD and what stands of these accepts. Returns its tree. This blocks."""
    git.output("read-tree", git.commit_named("HEAD") or "--empty")
    prefix = now.root.relative_to(git.top)
    for number, accept in enumerate(accepts, 1):
        removed_later = {
            edit.source for later in accepts[number:] for edit in later if _removes_its_source(edit)
        }
        # The edits of one accept are made at once: two files may swap their names.
        files: dict[str, _File | None] = {}
        for edit in accept:
            current = edit.after if edit.path in removed_later else now.user_text(edit.path)
            if edit.moved_from and current is None:  # the user has moved it back
                continue
            source, path = (prefix / edit.source).as_posix(), (prefix / edit.path).as_posix()
            files.setdefault(source, None)
            files[path] = _with_the_edit(git, edit, _read(git, source), current, path)
        for path, file in sorted(files.items(), key=lambda each: each[1] is not None):
            _write(git, path, file)
    return git.line("write-tree")


async def commit(git: Git, private: Git, message: str, users_paths: Collection[str]) -> Made:
    """Commits what `stage` put in the private index, with the repository's hooks.

    `users_paths` have changes of the user's own, which must stay out.
    """
    before, staged = await asyncio.to_thread(lambda: (git.commit_named("HEAD"), private.line("write-tree")))
    output = bytearray()
    command = [str(git.program), "commit", "--quiet", "--cleanup=whitespace", "--file=-"]
    if await process.run(command, git.top, private.variables, [output.extend] * 2, None, message.encode()):
        raise UserError(
            f"git commit failed: {trimmed(plain(output.decode('utf-8', 'replace')), _MAX_OUTPUT)}"
        )
    return await asyncio.shield(asyncio.to_thread(_conclude, git, before, staged, users_paths))


def _conclude(git: Git, before: str | None, staged: str, users_paths: Collection[str]) -> Made:
    made = git.line("rev-parse", "HEAD")
    if added := [each.path for each in differences(git, staged, made) if each.path in users_paths]:
        git.output("update-ref", *(("HEAD", before) if before else ("-d", "HEAD")), made)
        raise UserError(f"A git hook added your own changes to {added[0]}, so the commit was undone.")
    changed = differences(git, before or git.empty_tree(), made)
    for _ in range(_TRIES):
        with suppress(GitFailed):  # an editor's git integration holds the index's lock now and then
            _catch_up(git, changed)
            return Made(made)
        time.sleep(_RETRY_SECONDS)
    return Made(made, [each.path for each in changed])


def _removes_its_source(edit: FileEdit) -> bool:
    return edit.moved_from is not None or edit.after is None


def _with_the_edit(
    git: Git, edit: FileEdit, committed: _File | None, current: FileText | None, path: str
) -> _File | None:
    """Leaves out the hunks that the user has taken back since, by whatever means."""
    missing = merge(edit.before, edit.after, current).hunks
    taken_back = {each.original for each in missing if not each.conflict}
    rewritten = {each.original for each in missing if each.conflict}
    after = edit.after
    if taken_back and (edit.before is None or after is None):
        return committed
    if taken_back and edit.before is not None and after is not None:
        kept = (hunk for hunk in hunks_between(edit.before, after) if hunk not in taken_back)
        after = FileText(apply_hunks(edit.before, kept))
    if committed is None and edit.before is not None:
        if after in (None, edit.before) and not edit.moved_from:
            return None
        raise UserError(f"{edit.source} is not committed yet, so the commit would hold your own work too.")
    merged = merge(edit.before, after, committed.text if committed else None)
    if any(each.conflict and each.original not in rewritten for each in merged.hunks):
        raise UserError(f"The edit of {edit.source} is on lines that you have changed and not committed.")
    if merged.text is None or (not committed and _is_ignored(git, path)):
        return None
    if committed and not edit.traits:
        return replace(committed, text=merged.text)
    is_program = host.HAS_EXECUTE_BITS and edit.traits and edit.traits.mode & stat.S_IXUSR
    return _File("100755" if is_program else "100644", merged.text, edit.traits.bom if edit.traits else "")


def _is_ignored(git: Git, path: str) -> bool:
    try:
        return bool(
            git.output("check-ignore", "--no-index", "-z", "--stdin", stdin=os.fsencode(f"./{path}\0"))
        )
    except GitFailed:  # which is how it says no
        return False


def _catch_up(git: Git, committed: Sequence[Difference]) -> None:
    """Carries a commit into the user's index, which would else take it back. What is staged stays."""
    for changed in committed:
        path, staged = changed.path, _entry(git, changed.path)
        flags = "".join(line[0] for line in git.fields("ls-files", "-v", "--", f":(literal){path}"))
        if staged == changed.old or (staged is None and changed.old.mode == NO_FILE):
            _set(git, path, None if changed.new.mode == NO_FILE else changed.new)
        elif staged and NO_FILE not in (changed.old.mode, changed.new.mode):
            old, new, theirs = (_file(git, path, each) for each in (changed.old, changed.new, staged))
            if text := merge(old.text, new.text, theirs.text).text:
                _write(git, path, replace(theirs, text=text))
        # These keep local lines out of the user's own commits, and a new entry has lost them.
        for flag in _FLAGS.get(flags, ()) if changed.new.mode != NO_FILE else ():
            git.output("update-index", flag, "--", path)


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
    return _File(entry.mode, disk.decode(data), "\ufeff" if data.startswith(codecs.BOM_UTF8) else "")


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
