"""Finds the spelling that a file has, from one that looks or opens the same. These calls block."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from lsp_agent.system import names


def stored_spelling(root: Path, path: str, names_in: Callable[[str], Collection[str]]) -> str:
    """Respell each name of a path that is not there as given, if exactly one like it is.

    Two spellings of one file would be two files to the draft, and a checker would be shown the wrong one.
    """
    folder = ""
    for name in path.split("/") if path != "." else ():
        present = names_in(folder)
        if name not in present:
            form = names.folded if os.path.lexists(root / folder / name) else names.plain
            wanted = form(name)
            alike = [other for other in present if form(other) == wanted]
            name = alike[0] if len(alike) == 1 else name
        folder += f"{name}/"
    return folder.removesuffix("/") or "."


def names_on_disk(folder: Path) -> frozenset[str]:
    with suppress(OSError):
        return frozenset(os.listdir(folder))  # noqa: PTH208
    return frozenset()
