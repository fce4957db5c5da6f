"""Sorts many diagnostics into groups that one conversation can fix."""

import builtins
import re
from collections.abc import Hashable, Iterable, Iterator

from lsp_agent.core.checks import Diagnostic

MAX_GROUP = 25


def related_groups(diagnostics: Iterable[Diagnostic]) -> list[list[Diagnostic]]:
    """Diagnostics belong together when they share a file or a likely cause. Errors come first."""
    ordered = sorted(diagnostics)
    leaders: dict[Hashable, Hashable] = {}

    def leader(key: Hashable) -> Hashable:
        while (above := leaders.setdefault(key, key)) != key:
            leaders[key] = leaders.setdefault(above, above)  # shortens the way for the next look
            key = leaders[key]
        return key

    for found in ordered:
        for cause in _causes(found):
            leaders[leader(cause)] = leader(found.path)
    together: dict[Hashable, list[Diagnostic]] = {}
    for found in ordered:
        together.setdefault(leader(found.path), []).append(found)
    groups = [
        group[i : i + MAX_GROUP] for group in together.values() for i in range(0, len(group), MAX_GROUP)
    ]
    return sorted(groups, key=lambda group: all(found.severity != "error" for found in group))


def _causes(found: Diagnostic) -> Iterator[Hashable]:
    """A definition that it points to, or a message about a name that stands on its line."""
    yield from found.related
    names = set(re.findall(r"[`'\"](\w+)[`'\"]", found.message)) - set(dir(builtins))
    if names & set(re.findall(r"\w+", found.line_text)):
        yield found.code, found.message
    # pyright marks the whole call, and names only the parameter.
    if names and (called := re.match(r"[\w.]*?(\w+)\(", found.line_text[found.range.start.column :])):
        yield found.code, found.message, called[1]
    # Go's messages quote nothing, and start with the whole expression.
    marked = found.line_text[found.range.start.column : found.range.end.column]
    if not names and marked.isidentifier() and (said := re.search(rf"\b{marked}\b.*", found.message)):
        yield found.code, said[0]
