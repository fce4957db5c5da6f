"""Which C and C++ files can see a change. Parsing them all would take minutes. This reads the files."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from lsp_agent.checkers.table import COMPILE_FLAGS
from lsp_agent.checkers.wire import sendable_text
from lsp_agent.workspace.snapshot import Snapshot

_INCLUDE = re.compile(r'#\s*(?:include(?:_next)?|import)\b\s*(?:["<](?:[^">\n]*[/\\])?([^">\n]+))?')
# Ways for a file to see another without naming it.
_UNNAMED = re.compile(r"(?<![\w-])(--?include\b|-imacros|[/-]FI|-fmodule)")
_FRAGMENTS = (".inc", ".inl", ".ipp", ".tpp", ".def")


def with_includers(snapshot: Snapshot, changed: Collection[str], files: Sequence[str]) -> list[str]:
    """It goes by file names alone, and so errs towards too many."""
    flags = (snapshot.root / name for name in COMPILE_FLAGS)
    if any(_UNNAMED.search(file.read_text("utf-8", "replace")) for file in flags if file.is_file()):
        return [*files]
    includers: defaultdict[str, list[str]] = defaultdict(list)
    for path in (*files, *(path for path in snapshot.paths() if path.endswith(_FRAGMENTS))):
        for name in _INCLUDE.findall(sendable_text(snapshot, path) or ""):
            includers[name.lower()].append(path)
    reached, pending = set(), [*changed, *includers[""]]  # a macro may name any file
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += includers[path.rpartition("/")[2].lower()]
    return [path for path in files if path in reached]
