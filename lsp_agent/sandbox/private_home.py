"""A command's own home folder. It has git's identity and the toolchains, and no credentials. This blocks."""

import os
from collections.abc import Iterable
from pathlib import Path

from lsp_agent.sandbox.repository import global_config
from lsp_agent.system import files, host
from lsp_agent.workspace import checkout

# Left as they are, these would lead a program to files in the real home that it cannot open.
_INTO_THE_HOME = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_HOME", "GOPATH", "GOENV")


def make_home(folder: Path, root: Path, cache: Path, *, with_git: bool) -> None:
    """Starts it afresh, so that nothing which one command leaves there can steer the next."""
    checkout.remove(folder)
    folder.mkdir()
    if with_git:
        (folder / ".gitconfig").write_bytes(os.fsencode(global_config(root, folder, cache)))


def linked_home(folder: Path, shown: Iterable[Path]) -> dict[str, str]:
    """Links what may be seen of the real home into one that cannot be mounted over it. Gives its variables.

    With none, the command keeps the real home. Windows has no sandbox, and its programs do not ask HOME.
    """
    if host.IS_WINDOWS:
        return {}
    real = Path.home().resolve()
    for path in sorted(path for path in shown if real in path.parents):
        link = folder / path.relative_to(real)
        if not (os.path.lexists(link) or any(files.is_link(s) for s in link.parents if folder in s.parents)):
            link.parent.mkdir(parents=True, exist_ok=True)
            if not files.link(link, path, is_folder=path.is_dir()):
                return {}
    variables = {"HOME": str(folder)}
    for name in filter(os.environ.get, _INTO_THE_HOME):
        place = Path(os.environ[name]).resolve()
        if place.is_relative_to(real):
            variables[name] = str(folder / place.relative_to(real))
    return variables
