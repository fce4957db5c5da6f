"""Chosen lines of chosen files, within a budget. What does not fit whole is left out. This reads the disk."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, groupby, pairwise, takewhile

from rapidfuzz import fuzz

from lsp_agent.context.nearby_files import place_of
from lsp_agent.core.draft import Shown
from lsp_agent.core.labels import capped, labelled, numbered_as
from lsp_agent.core.messages import ContentPart
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import Location, digest, estimate_tokens, split_lines
from lsp_agent.permissions import may_read
from lsp_agent.project.libraries import is_in_a_library
from lsp_agent.project.private import Private
from lsp_agent.symbols.outline import Definition, definitions, imports
from lsp_agent.symbols.tags import VALUE_KINDS
from lsp_agent.workspace.notebooks import HOW_TO_EDIT, notebook_at
from lsp_agent.workspace.snapshot import Snapshot

_MARGIN = 12
_LONGEST_ENCLOSING = 150
_LONGEST_USED = 20  # a longer definition is shown by its signatures
_LONGEST_SIGNATURE = 60  # the parameter that was renamed may be the last
_LONGEST_COMMENT = 40
_SHORT_FILE = 80
_FEW_MEMBERS = 8
_ALL_MEMBERS = 120
_LIKELY_MEMBERS = 3
_FUNCTIONS = ("function", "method")
_COMMENT = re.compile(r"\s*(?://|/\*|\*[\s/]|\*$|#[\s:]|#$|--)")
_OWN_FIELD = re.compile(r"\s*(?:self|this)\.(\w+)\s*(?::|=(?!=))")


class Excerpts:
    def __init__(
        self, snapshot: Snapshot, path_scope: PathScope, budget: int, private: Private | None = None
    ) -> None:
        self.budget = budget
        self._snapshot = snapshot
        self._path_scope = path_scope
        self._may_read = private.may_read if private else may_read
        self._chosen: defaultdict[str, set[int]] = defaultdict(set)
        self._lines: dict[str, list[str]] = {}

    def text(self, path: str) -> str:
        """Nothing, for a file that the task may not read."""
        return self._snapshot.text(path) if self._may_read(self._path_scope, path) else ""

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = split_lines(self.text(path))
        return self._lines[path]

    def enclosing(self, place: Location) -> list[Definition]:
        """The outermost first."""
        span = place.range.lines
        found = definitions(place.path, self.text(place.path))
        return [d for d in found if span.start in d.range.lines and span[-1] in d.range.lines]

    def home(self, place: Location) -> Definition | None:
        """The definition that it is in. A closure means little without the function around it."""
        around = self.enclosing(place)
        functions = (d for d in around if d.kind in _FUNCTIONS and len(d.range.lines) <= _LONGEST_ENCLOSING)
        return next(functions, around[-1] if around else None)

    def is_import(self, place: Location) -> bool:
        """By its start: a definition's range may hold imports."""
        statements = imports(place.path, self.text(place.path))
        return any(each.start <= place.range.start <= each.end for each in statements)

    def add_around(self, place: Location) -> None:
        """The enclosing definition or, where there is none or it is too long, the nearby lines."""
        span = place.range.lines
        homes = filter(None, (self.home(place), *self.enclosing(place)[-1:]))
        bare = [found.range.lines for found in homes if len(found.range.lines) <= _LONGEST_ENCLOSING]
        whole = [*(self._with_comment(place.path, lines) for lines in bare[:1]), *bare]
        nearby = range(max(0, span.start - _MARGIN), span.stop + _MARGIN)
        for lines in (*whole, nearby, span[:_MARGIN]):
            if self._add_in(place, lines):
                return

    def add_if_short(self, path: str) -> None:
        if len(self.lines(path)) <= _SHORT_FILE:
            self.add(path, range(_SHORT_FILE))

    def add_use(self, place: Location) -> None:
        """The line, under the signatures that it stands in."""
        self._add_in(place, place.range.lines[:_MARGIN])

    def add_imports(self, path: str) -> None:
        self.add(path, chain(*(statement.lines for statement in imports(path, self.text(path)))))

    def add_signature(self, place: Location, *, whole: bool = False) -> None:
        """A long one is cut short, unless it is wanted `whole` or is a library's."""
        found = self.defined_at(place)
        if found and is_in_a_library(place.path) and len(found.header) > _LONGEST_USED:
            first = next(  # long overloads differ little
                d for d in definitions(place.path, self.text(place.path)) if _are_overloads(d, found)
            )
            self._add_in(
                place_of(place.path, first.name, first.name_position), first.header[:_LONGEST_SIGNATURE]
            )
        elif found:
            if not (whole and self._add_in(place, found.header[:_LONGEST_SIGNATURE])):
                self._add_in(place, found.header[:_LONGEST_USED])
        elif not self.is_module(place):
            self.add_use(place)

    def add_definition(self, place: Location, names: Collection[str], *, in_question: bool = False) -> None:
        """A short one whole. Of a long class or a module, the members, those most like `names` first.

        A class that is `in_question` shows all its members, since the right one may be named anyhow.
        """
        found = self.defined_at(place)
        is_short = found and len(found.range.lines) <= _LONGEST_USED
        if found and is_short and self._add_in(place, found.range.lines) and not in_question:
            return
        self.add_signature(place)
        is_module = self.is_module(place)
        if is_module and is_in_a_library(place.path) and not in_question:
            return
        if is_module or (found and found.kind not in _FUNCTIONS):
            members = self._members(place.path, found)
            if place.path.endswith(".go") and is_in_a_library(place.path):  # the others cannot be used
                members = [member for member in members if member[0][0].isupper()]
            members.sort(key=lambda member: -max((fuzz.WRatio(member[0], name) for name in names), default=0))
            for rank, (_, lines) in enumerate(
                members[: _ALL_MEMBERS if in_question and found else _FEW_MEMBERS]
            ):
                is_likely = in_question and rank < _LIKELY_MEMBERS
                self.add(place.path, lines[: _LONGEST_USED if is_likely else 1])

    def is_module(self, place: Location) -> bool:
        """Servers point at a module's start, or at all that follows its first comment."""
        start, end = place.range.start, place.range.end
        is_all = start.line < end.line >= len(self.lines(place.path)) - 1
        return start == end or (is_all and not self.defined_at(place))

    def member_named(self, owner: Location, name: str) -> list[Location]:
        found = self.defined_at(owner)
        inside = (d for d in definitions(owner.path, self.text(owner.path)) if found and _is_member(d, found))
        return [place_of(owner.path, name, d.name_position) for d in inside if d.name == name]

    def defined_at(self, place: Location) -> Definition | None:
        start = place.range.start
        found = definitions(place.path, self.text(place.path))
        named = (d for d in found if start in (d.name_position, d.range.start) and place.range.end != start)
        return next(named, None)

    def add(self, path: str, numbers: Iterable[int]) -> bool:
        lines = self.lines(path)
        fresh = {number for number in numbers if number < len(lines)} - self._chosen[path]
        if notebook := notebook_at(path, self.text(path)):
            fresh &= {number for number, _ in notebook.lines}
        cost = sum(estimate_tokens(capped(lines[number])) + 2 for number in fresh)
        if cost > self.budget:
            return False
        self.budget -= cost
        self._chosen[path] = self._chosen[path] | fresh  # a lookup that timed out may end during `render`
        return True

    def render(self) -> list[tuple[ContentPart, Shown]]:
        """The file chosen first comes last, nearest to the task."""
        rendered = []
        for path, numbers in reversed([*self._chosen.items()]):
            notebook = notebook_at(path, self.text(path))
            lines = notebook.lines if notebook else [*enumerate(self.lines(path))]
            chosen = {index for index, (number, _) in enumerate(lines) if number in numbers}
            if runs := _runs(chosen, [line for _, line in lines]):
                body = "\n...\n".join(numbered_as(lines[run[0] : run[-1] + 1]) for run in runs)
                how = {"notebook": HOW_TO_EDIT} if notebook else {}
                text = labelled(
                    "file", body, path=path, lines=f"{sum(map(len, runs))} of {len(lines)} shown", **how
                )
                part = ContentPart("code", text, f"code:{path}", digest(body))
                rendered.append((part, Shown(path, self._snapshot.read(path))))
        return rendered

    def _add_in(self, place: Location, numbers: Iterable[int]) -> bool:
        headers = (found.header[:_LONGEST_USED] for found in self.enclosing(place))
        return self.add(place.path, chain(numbers, *headers))

    def _with_comment(self, path: str, span: range) -> range:
        """Most languages document a definition above it."""
        above = reversed(self.lines(path)[max(0, span.start - _LONGEST_COMMENT) : span.start])
        return range(span.start - len([*takewhile(_COMMENT.match, above)]), span.stop)

    def _members(self, path: str, owner: Definition | None) -> list[tuple[str, range]]:
        """Each with its signature's lines. In Python and JavaScript, assigning a field may declare it."""
        found = definitions(path, self.text(path))
        lines = self.lines(path)
        own = (d for d in found if (_is_member(d, owner) if owner else d.depth == 0))
        inside = [(d.name, range(d.name_line, d.header.stop)) for d in own]
        numbers = reversed(owner.range.lines[: len(lines) - owner.range.start.line] if owner else ())
        fields = {match[1]: range(n, n + 1) for n in numbers if (match := _OWN_FIELD.match(lines[n]))}
        return sorted([*inside, *fields.items()], key=lambda member: member[1].start)


def _is_member(one: Definition, owner: Definition) -> bool:
    """In Go and Rust, methods stand apart. The outline does not nest those of an object in its variable."""
    depth = owner.depth if owner.kind in VALUE_KINDS else owner.depth + 1
    is_inside = one != owner and one.depth == depth and one.name_line in owner.range.lines
    return is_inside or one.qualified_name == f"{owner.qualified_name}.{one.name}"


def _are_overloads(one: Definition, other: Definition) -> bool:
    return one.qualified_name == other.qualified_name and len(one.header) > _LONGEST_USED


def _runs(numbers: set[int], lines: Sequence[str]) -> list[list[int]]:
    """Stretches of lines. A gap of blank lines is filled: it is shorter than the mark of a gap."""
    gaps = (range(above + 1, below) for above, below in pairwise(sorted(numbers)))
    blank = (gap for gap in gaps if len(gap) <= 2 and not any(lines[number].strip() for number in gap))
    filled = sorted(numbers.union(*blank))
    return [[number for _, number in run] for _, run in groupby(enumerate(filled), lambda p: p[1] - p[0])]
