"""The branch and the changed files, from git. Nothing that the repository configures is run.

This does not use `git.command.Git`, which serves commands that the user asked for. These calls are made
unasked, also in an untrusted project, so they can time out, run no content filter and get no credentials.
"""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lsp_agent import process
from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import FileText, first_few
from lsp_agent.permissions import may_read
from lsp_agent.workspace import disk
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.unified import git_diff

MAX_FILES = 30
MAX_REVIEWED = 300
_SECONDS = 2.0
_STATUS = ("status", "--porcelain=v1", "-z", "--branch", "--no-renames", "--ignore-submodules=all")
_DIFF = ("diff", "--unified=0", "--relative", "--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv")
_MANIFESTS = (
    "*package.json",
    "*pnpm-workspace.yaml",
    "*pyproject.toml",
    "*requirements*.txt",
    "*go.mod",
    "*Cargo.toml",
)

_RunGit: TypeAlias = Callable[..., Awaitable[bytes | None]]


async def git_state(root: Path, path_scope: PathScope) -> str | None:
    """None outside a repository, and where git is missing or slow."""
    try:
        async with asyncio.timeout(_SECONDS):
            status = await _status(root, path_scope, "normal")
    except TimeoutError:
        return None
    if status is None:
        return None
    changed = [f"{state} {path}" for path, state in status.changed.items()]
    return "\n".join([f"Branch: {status.branch}", *(first_few(changed, MAX_FILES) or ["No changes."])])


async def git_changes(snapshot: Snapshot, path_scope: PathScope) -> str:
    """All that is not committed, as a diff: new files and unsaved typing too."""
    if (status := await _status(snapshot.root, path_scope, "all")) is None:
        raise ToolError("unavailable", "This is not a git repository, or git is not installed.")
    unsaved = (
        path
        for path in await asyncio.to_thread(snapshot.without_draft().overlays)
        if may_read(path_scope, path)
    )
    paths = sorted({*status.changed, *unsaved})
    if len(paths) > MAX_REVIEWED:
        raise ToolError("too_large", f"{len(paths):,} files have changed; the limit is {MAX_REVIEWED}.")
    edits: list[FileEdit] = []
    for path in paths:
        data = await status.git("cat-file", "blob", f"HEAD:./{path}")
        before = None if data is None else disk.decode(data)
        with suppress(ToolError):  # it is not text
            is_link = await asyncio.to_thread(snapshot.follow_links, path) != path
            after = await asyncio.to_thread(snapshot.user_text, path)
            before, after = (text and FileText(text.replace("\r\n", "\n")) for text in (before, after))
            if before != after and not is_link and "\0" not in (before or ""):
                edits.append(FileEdit(path, before, after))
    return await asyncio.to_thread(git_diff, snapshot.root, edits)


async def manifest_changes(root: Path, path_scope: PathScope) -> list[str]:
    """The lines that manifests have gained or lost since before the last commit, each after its file."""
    diff = None
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            if git := await _git(root):
                diff = await git(*_DIFF, "HEAD~", "--", *_MANIFESTS)
                if diff is None:  # there is only one commit
                    diff = await git(*_DIFF, "HEAD", "--", *_MANIFESTS)
    lines, path = [], ""
    for line in (diff or b"").decode(errors="replace").splitlines():
        if line.startswith(("--- ", "+++ ")):
            path = path if line.endswith("/dev/null") else line[4:].rstrip()
        elif line.startswith(("+", "-")) and may_read(path_scope, path):
            lines.append(f"{path} has {'gained' if line[0] == '+' else 'lost'}: {line[1:].strip()[:200]}")
    return lines


@dataclass(frozen=True)
class _Status:
    branch: str
    changed: dict[str, str]  # the state of each readable file
    git: _RunGit


async def _git(root: Path) -> _RunGit | None:
    top, program = await asyncio.to_thread(lambda: (git_top(root), process.program_on_path("git", root)))
    if not (top and program):
        return None
    config = await process.output_of([str(program), "config", "--list", "--show-scope", "--name-only"], root)

    def git(*arguments: str) -> Awaitable[bytes | None]:
        return process.output_of([str(program), *arguments], root, _harmless(os.fsdecode(config or b"")))

    return None if config is None else git


async def _status(root: Path, path_scope: PathScope, untracked: str) -> _Status | None:
    git = await _git(root)
    if not (git and (output := await git(*_STATUS, f"--untracked-files={untracked}", "--", "."))):
        return None
    top = await asyncio.to_thread(git_top, root) or root
    branch, *entries = os.fsdecode(output).removesuffix("\0").split("\0")
    files = ((entry[:2].strip(), top / entry[3:]) for entry in entries)
    inside = (
        (file.relative_to(root).as_posix(), state) for state, file in files if file.is_relative_to(root)
    )
    return _Status(
        branch.removeprefix("## "), {path: state for path, state in inside if may_read(path_scope, path)}, git
    )


def _harmless(config: str) -> dict[str, str]:
    """`git status` would run a repository's own file monitor and content filters."""
    filters = re.findall(r"^(?:local|worktree)\t(filter\..+)\.\w+$", config, re.MULTILINE)
    emptied = {"clean": "", "process": "", "required": "false"}
    off = {f"{name}.{key}": value for name in filters for key, value in emptied.items()}
    off["core.fsmonitor"] = "false"
    variables = {"GIT_CONFIG_COUNT": str(len(off)), "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
    for number, (key, value) in enumerate(off.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
