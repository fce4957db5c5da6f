"""The paths that a task may read and edit."""

import re
from functools import lru_cache

from pathspec import GitIgnoreSpec

from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions.key_files import KEY_FILES, MIXED_FILES
from lsp_agent.system.names import plain

# Compared in lower case, since macOS and Windows open these under any case.
HISTORY_FOLDERS = (".git", ".hg")
_ABSOLUTE = re.compile(r"(\w:)?/")
_SOURCE = (
    ".py",
    ".ts",
    ".tsx",
    ".js",
    ".go",
    ".rs",
    ".c",
    ".h",
    ".md",
    ".html",
    ".txt",
    ".po",
    ".mo",
    ".png",
)


def is_secret(path: str) -> bool:
    return matches((*KEY_FILES, *HISTORY_FOLDERS), path.lower())


def holds_secrets(path: str) -> bool:
    """A key file, or one that has credentials among its other settings."""
    name = path.lower().rpartition("/")[2]
    is_in_a_dot_folder = "/." in f"/{path}"
    # Most files are source, and this is asked of all.
    if name.endswith(_SOURCE) and not is_in_a_dot_folder:
        return False
    return matches((*MIXED_FILES, *KEY_FILES), path.lower())


def may_read(path_scope: PathScope, path: str) -> bool:
    is_locked = is_secret(path) and (
        matches(HISTORY_FOLDERS, path.lower()) or not matches(path_scope.unlocked, path)
    )
    if _ABSOLUTE.match(path):  # in a library outside the project
        is_named = path_scope.readable == PathScope().readable
    else:
        is_named = matches(path_scope.readable, path)
    if is_locked or not is_named or forbids(path_scope.unreadable, path):
        return False
    return path_scope.within is None or may_read(path_scope.within, path)


def may_edit(path_scope: PathScope, path: str) -> bool:
    is_named = matches(path_scope.editable, path) and not forbids(path_scope.uneditable, path)
    return (
        is_named
        and may_read(path_scope, path)
        and (path_scope.within is None or may_edit(path_scope.within, path))
    )


def reads_everything(path_scope: PathScope) -> bool:
    """Apart from key files."""
    is_open = path_scope.readable == PathScope().readable and all(
        rule.startswith("//") for rule in path_scope.unreadable
    )
    return is_open and (path_scope.within is None or reads_everything(path_scope.within))


def readable_side(path_scope: PathScope) -> list[tuple[str, ...]]:
    """Equal for two scopes that differ only in what may be edited."""
    own = [path_scope.readable, path_scope.unreadable, path_scope.unlocked]
    return sorted({*own, *(readable_side(path_scope.within) if path_scope.within else ())})


def require_readable(path_scope: PathScope, path: str) -> None:
    if not may_read(path_scope, path):
        suggestion = "Work without it, or tell the user why it is needed."
        raise ToolError("not_permitted", f"This task may not read {path}.", suggestion, path)


def require_editable(path_scope: PathScope, path: str) -> None:
    if not path_scope.editable:
        raise ToolError("not_permitted", "This task is read-only.", "Answer in words.", path)
    if _is_denied(path_scope, path):
        suggestion = "Leave it as it is, and tell the user if it needs a change."
        raise ToolError("not_permitted", f"The user's rules deny edits to {path}.", suggestion, path)
    if not may_edit(path_scope, path):
        suggestion = f"Editable paths: {', '.join(path_scope.editable)}. Tell the user if that is not enough."
        raise ToolError("not_permitted", f"This task may not edit {path}.", suggestion, path)


def forbids(patterns: tuple[str, ...], path: str) -> bool:
    """In any case. A pattern that starts with `//` is about absolute paths, with C: written as /c."""
    if _ABSOLUTE.match(path):
        patterns = tuple(rule[1:] if rule.startswith("//") else rule for rule in patterns)
        path = path.replace(":/", "/")
    return bool(patterns) and matches(tuple(map(str.lower, patterns)), path.lower())


@lru_cache(maxsize=4096)  # one fix asks about the same few paths hundreds of times
def matches(patterns: tuple[str, ...], path: str) -> bool:
    """A name matches in any spelling, since a tool finds its file by any."""
    return _compiled(patterns).match_file(plain(path))


def literal_pattern(path: str) -> str:
    """The pattern that matches only this path."""
    return "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", plain(path))


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(map(plain, patterns))


def _is_denied(path_scope: PathScope | None, path: str) -> bool:
    return path_scope is not None and (
        forbids(path_scope.uneditable, path) or _is_denied(path_scope.within, path)
    )
