"""A command's own home folder. It has git's identity and the toolchains, and no credentials. This blocks."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lsp_agent.sandbox.repository import global_config
from lsp_agent.workspace import checkout


def make_home(folder: Path, root: Path, cache: Path) -> None:
    """Starts it afresh, so that nothing which one command leaves there can steer the next."""
    checkout.remove(folder)
    folder.mkdir()
    (folder / ".gitconfig").write_bytes(os.fsencode(global_config(root, folder, cache)))


def linked_home(folder: Path, shown: Iterable[Path]) -> dict[str, str]:
    """Links what may be seen of the real home into one that cannot be mounted over it. Gives its variable."""
    if sys.platform == "win32":  # links need a privilege there
        return {}
    real = Path.home().resolve()
    for path in sorted(path for path in shown if real in path.parents):
        link = folder / path.relative_to(real)
        if not any(step.is_symlink() for step in link.parents if folder in step.parents):
            with suppress(FileExistsError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
    return {"HOME": str(folder)}
