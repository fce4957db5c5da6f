"""The rule for which definition an error's fix needs. It never asks the product.

The oracle lists what the code at the error depends on, before and after the definitions changed: the method
that it overrides, the function that it calls, the names in it, the type that it must have, and what its
variables were assigned from. Of these, the first that is gone counts, or else the first whose signature
differs.

For one that is gone, the needed definition is the one that the real fix put in its place, or its namesake
if it moved. Failing both, a member's is the class that lost it. An error with none of these is not counted.
"""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.real_errors.oracle import Defined, Oracle, Use
from lsp_agent.core.checks import Diagnostic

_LIBRARY = re.compile(r".*(?:site-packages|node_modules(?:/@[^/]+)?)/[^/]+")
_WORD = re.compile(r"[^\W\d]\w*")
_LIKENESS = 0.6  # of a line and the one that the fix made of it


@dataclass(frozen=True)
class Needed:
    why: str  # changed, replaced, moved or lost a member
    choices: Sequence[Defined]  # overloads, and a declaration's source: any will do

    @property
    def title(self) -> str:
        first = self.choices[0]
        return f"{first.path}:{'.'.join(filter(None, (first.owner, first.name)))}"

    @property
    def in_a_library(self) -> bool:
        return bool(_LIBRARY.match(self.choices[0].path))


def needed_for(error: Diagnostic, case: Path, oracle: Oracle) -> Needed | None:
    if "type 'never'" in error.message:  # it follows from another error, and no member was lost
        return None
    start, end = error.range.start, error.range.end
    span = (error.path, (start.line, start.column), (end.line, end.column))
    after = {use.key: use.definitions for use in oracle.uses(case / "after", *span)}
    used = [use for use in oracle.uses(case / "before", *span) if use.definitions and use.key in after]
    # In `a.b.c`, all that follows a lost name is lost with it.
    if gone := [use for use in used if not after[use.key] and re.search(rf"\b{use.name}\b", error.message)]:
        found = _successor(gone[0], error, case, oracle)
    else:
        changed = (use for use in used if _signatures(after[use.key]) - _signatures(use.definitions))
        found = next((_changed(use, after[use.key], error) for use in changed), None)
    if not found or any(
        d.path == error.path and d.extent[0] <= start.line <= d.extent[1] for d in found.choices
    ):
        return None
    sources = (source for each in found.choices for source in oracle.sources(case / "after", each))
    return replace(found, choices=[*found.choices, *sources])


def _signatures(definitions: Sequence[Defined]) -> set[str]:
    return {each.signature for each in definitions}


def _changed(before: Use, after: Sequence[Defined], error: Diagnostic) -> Needed:
    """A type's first line is not enough, if the error is about a field that it gained."""
    named = set(_WORD.findall(error.message)).difference(*(each.fields for each in before.definitions))
    return Needed(
        "changed",
        [
            replace(d, lines=[*d.lines, *(line for name, line in d.fields.items() if name in named)])
            for d in after
        ],
    )


def _successor(lost: Use, error: Diagnostic, case: Path, oracle: Oracle) -> Needed | None:
    root, old = case / "after", lost.definitions[0]
    fixed = case / "fixed" / error.path
    text = fixed.read_text("utf-8") if fixed.is_file() else ""
    lines = text.split("\n")

    def meaning(line: int, word: re.Match[str]) -> list[Defined]:
        return [d for d in oracle.at(root, error.path, text, (line, word.start())) if d.path != error.path]

    if not old.owner:
        namesakes = ((n, word) for n, line in enumerate(lines) for word in _WORD.finditer(line))
        moved = (meaning(n, word) for n, word in namesakes if word[0] == lost.name)
        if found := next(filter(None, moved), None):
            return Needed("moved", found)
    broken = (root / error.path).read_text("utf-8").split("\n")
    if (number := _mended_line(broken, lines, error.range.start.line)) is not None:
        # A name that the file had all along replaces a member, but not an import.
        had = set(_WORD.findall(broken[error.range.start.line] if old.owner else "\n".join(broken)))
        fresh = [meaning(number, word) for word in _WORD.finditer(lines[number]) if word[0] not in had]
        alike = [each for each in fresh if each and bool(each[0].owner) == bool(old.owner)]
        # All imports look alike, so there the names must too.
        if len(alike) == 1 and (old.owner or _likeness(alike[0][0].name, old.name) >= _LIKENESS / 2):
            return Needed("replaced", alike[0])
    library = _LIBRARY.match(old.path)
    owners = (
        oracle.named(root, library[0] if library else old.path.split("/")[0], old.owner) if old.owner else []
    )
    return Needed("lost a member", [d for d in owners if d.path == old.path] or owners) if owners else None


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one.strip(), other.strip()).ratio()


def _mended_line(broken: list[str], fixed: list[str], number: int) -> int | None:
    for kind, first, stop, new_first, new_stop in difflib.SequenceMatcher(
        None, broken, fixed, False
    ).get_opcodes():
        if kind == "replace" and first <= number < stop:
            likeness = {n: _likeness(broken[number], fixed[n]) for n in range(new_first, new_stop)}
            best = max(likeness, key=likeness.__getitem__)
            return best if likeness[best] >= _LIKENESS else None
    return None
