"""Where particular editors depart from LSP in ways that could cost a user text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quirks:
    # It tells us only of the buffers that it attached us to, so a file that we have not heard of may
    # still be open, with unsaved text.
    hides_buffers: bool = False
    # It checks the version of only an edit's first document, and not even that for version 0.
    weak_versions: bool = False
    # An empty buffer has a line end of its own, which an edit must reach past to replace.
    implicit_line_end: bool = False


def quirks_of(editor: str) -> Quirks:
    name = editor.lower()
    if name == "neovim":
        return Quirks(hides_buffers=True, weak_versions=True, implicit_line_end=True)
    return Quirks(hides_buffers=name.startswith(("helix", "eglot", "emacs", "sublime", "zed", "kate", "vim")))
