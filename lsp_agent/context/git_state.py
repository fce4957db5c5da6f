"""The branch and the changed files, from git. Nothing that the repository configures is run."""

import asyncio
import os
import re
from pathlib import Path

from lsp_agent import process
from lsp_agent.core.tasks import Contract
from lsp_agent.permissions import may_read
from lsp_agent.workspace.tree import git_top

MAX_FILES = 30
_SECONDS = 2.0
_STATUS = ("status", "--porcelain=v1", "-z", "--branch", "--no-renames", "--ignore-submodules=all", "--", ".")


async def git_state(root: Path, contract: Contract) -> str | None:
    """None outside a repository, and where git is missing or slow."""
    top, git = await asyncio.to_thread(lambda: (git_top(root), process.program_on_path("git", root)))
    if not (top and git):
        return None
    try:
        async with asyncio.timeout(_SECONDS):
            config = await process.output_of(
                [str(git), "config", "--list", "--show-scope", "--name-only"], root
            )
            if config is None:
                return None
            output = await process.output_of([str(git), *_STATUS], root, _harmless(os.fsdecode(config)))
    except TimeoutError:
        return None
    if not output:
        return None
    branch, *entries = os.fsdecode(output).removesuffix("\0").split("\0")
    files = ((entry[:2].strip(), top / entry[3:]) for entry in entries)
    inside = (
        (state, file.relative_to(root).as_posix()) for state, file in files if file.is_relative_to(root)
    )
    changed = [f"{state} {path}" for state, path in inside if may_read(contract, path)]
    more = [f"and {len(changed) - MAX_FILES:,} more"] if changed[MAX_FILES:] else []
    return "\n".join(
        [f"Branch: {branch.removeprefix('## ')}", *(changed[:MAX_FILES] or ["No changes."]), *more]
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
