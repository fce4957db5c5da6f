"""Where a project's git repository is. These calls read the disk."""

from pathlib import Path


def git_top(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def git_folders(root: Path) -> list[Path]:
    """Where the project's history is kept. A worktree's lies in another checkout."""
    if (top := git_top(root)) is None:
        return []
    if (entry := top / ".git").is_dir():
        return [entry]
    own = (top / entry.read_text("utf-8", "replace").removeprefix("gitdir:").strip()).resolve()
    return [entry, *[folder for folder in own.parents if folder.name == ".git"][:1]]
