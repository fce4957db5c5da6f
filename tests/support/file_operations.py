"""Lets a test step in before each operation that changes a file."""

import os
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from lsp_agent.workspace.transaction import Transaction, missing_folders

_BY_PATH = ("replace", "unlink", "mkdir", "rmdir", "chmod", "chown", "utime", "open")


@contextmanager
def before_each_operation(root, step_in):
    """`step_in` gets the number of the operation, from 0. It runs in the thread that makes the operation."""
    count, is_inside = 0, False

    def watched(function, changes_a_file):
        def call(target, *arguments, **options):
            nonlocal count, is_inside
            if not is_inside and changes_a_file(target, *arguments):
                is_inside, count = True, count + 1
                try:
                    step_in(count - 1)
                finally:
                    is_inside = False
            return function(target, *arguments, **options)

        return call

    def is_ours(path, *_):
        return isinstance(path, str | Path) and Path(path).is_relative_to(root)

    functions = {name: watched(getattr(os, name), is_ours) for name in _BY_PATH if hasattr(os, name)}
    functions["fsync"] = watched(os.fsync, lambda *_: True)  # by then the file has its content
    opening = watched(Path.open, lambda path, mode="r", *_: is_ours(path) and "x" in mode)
    with patch.multiple(os, **functions), patch.object(Path, "open", opening):
        yield


def tree_of(root):
    """Every file and folder, with its mode and content."""
    entries = (entry for entry in root.rglob("*") if ".git" not in entry.parts)
    return {
        entry.relative_to(root).as_posix(): (entry.stat().st_mode, entry.is_file() and entry.read_bytes())
        for entry in entries
    }


def write_edits(root, edits):
    """One transaction, with no log."""
    transaction = Transaction(root, "test", edits, missing_folders(root, edits))
    try:
        transaction.apply(edits, lambda: False)
    except BaseException:
        transaction.roll_back()
        raise
    transaction.commit()
