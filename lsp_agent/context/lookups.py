"""Looks up the definitions, callers and types that a task is likely to need, the most useful first."""

import asyncio
import builtins
import keyword
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from lsp_agent.context.excerpts import Excerpts
from lsp_agent.context.navigator import Navigator, place_of
from lsp_agent.core.text import Location, Position
from lsp_agent.symbols.outline import Reference, references
from lsp_agent.symbols.paths import is_test
from lsp_agent.symbols.syntax import parse

_MAX_LINES = 8  # of a subject, whose every name is looked up
_MAX_NAMES = 40
_MAX_CALLERS = 4
_MAX_WITH_CALLERS = 3
_BASE_LEVELS = 3
_MAX_OUTSIDE = 2
_MAX_SIGNATURE = 500
_WELL_KNOWN = {*keyword.kwlist, *dir(builtins)}
_OWN_CLASS = ("self", "cls", "this", "super")
_ABOUT_MEMBERS = re.compile(
    r"attribute|member|property|field|method|\bkey\b|known parameter|not exist", re.IGNORECASE
)
_NAME = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class Subject:
    """A diagnostic or, with no message, a place that the user points at."""

    place: Location
    related: Sequence[Location] = ()
    message: str = ""

    @property
    def lacks_a_member(self) -> bool:
        return bool(_ABOUT_MEMBERS.search(self.message))

    @property
    def quoted_names(self) -> list[str]:
        quoted = " ".join(re.findall(r"[`'‘]([^`'’]+)[`'’]", self.message))
        return [name for name in dict.fromkeys(_NAME.findall(quoted)) if name not in _WELL_KNOWN][:6]


class Lookups:
    def __init__(self, excerpts: Excerpts, navigate: Callable[[str], Navigator]) -> None:
        self.outside: dict[str, str] = {}  # the signatures of names that the project does not define
        self.involved: dict[str, None] = {}  # the files that define what the subjects' lines name, in order
        self._excerpts = excerpts
        self._navigate = navigate

    def add_the_code_itself(self, subjects: Sequence[Subject]) -> None:
        for subject in subjects:
            self._excerpts.add_around(subject.place)
        for subject in subjects:
            for place in subject.related:
                self._excerpts.add_signature(place)
        for path in dict.fromkeys(subject.place.path for subject in subjects):
            self._excerpts.add_imports(path)

    async def add_what_it_depends_on(self, subjects: Sequence[Subject]) -> None:
        for step, some in (
            (self._add_what_its_lines_name, subjects),
            (self._add_what_its_definition_uses, subjects),
            (self._add_callers, subjects[:_MAX_WITH_CALLERS]),
        ):
            for subject in some:
                if self._excerpts.budget > 0:
                    await step(subject)

    async def _add_what_its_lines_name(self, subject: Subject) -> None:
        """The definition of each name there, that of its type, and those that the message mentions."""
        navigator = self._navigate(subject.place.path)
        names = await asyncio.to_thread(self._names_on_lines, subject.place)
        defined = await navigator.definitions(names)
        typed = await navigator.types(names)
        found = [*chain(*defined, *typed)]
        titles = await asyncio.to_thread(lambda: {p: self._title(p) for p in found})
        mentioned = [place for place in found if titles[place] in subject.quoted_names]
        for name in subject.quoted_names:
            if name not in titles.values():
                mentioned += await navigator.named(name)
        mentioned += subject.related
        if any(name.name in _OWN_CLASS for name in names) and subject.lacks_a_member:
            around = await asyncio.to_thread(self._excerpts.enclosing, subject.place)
            classes = [
                place_of(subject.place.path, d.name, d.name_position) for d in around if d.kind == "class"
            ]
            mentioned += classes[-1:]
        if subject.lacks_a_member:
            # The type may go unnamed, as a constructor's does. Then it is one of those on the lines.
            mentioned = mentioned or found
            mentioned += await self._bases(mentioned)
        self.involved |= dict.fromkeys(place.path for place in (*mentioned, *found))
        add = partial(self._excerpts.add_definition, names=subject.quoted_names)
        await self._each(self._excerpts.add_signature, (*mentioned, *found))
        await self._each(partial(add, in_question=subject.lacks_a_member), mentioned)
        await self._each(add, found)

        unconfirmed = [
            n
            for n, places in zip(names, defined, strict=True)
            if not places and n.name in subject.quoted_names
        ]
        for outsider, text in zip(
            unconfirmed, await navigator.signatures(unconfirmed[:_MAX_OUTSIDE]), strict=False
        ):
            if "(" in text:
                self.outside[outsider.name] = re.split(r"\n-{3,}", text)[0].strip()[:_MAX_SIGNATURE]

    async def _add_what_its_definition_uses(self, subject: Subject) -> None:
        path, line = subject.place.path, subject.place.range.start.line
        names = await asyncio.to_thread(self._names_around, subject.place)
        # A value's trouble starts above it, so the nearest names there come first.
        names.sort(key=lambda name: (name.position.line > line, abs(name.position.line - line)))
        defined = await self._navigate(path).definitions(_distinct(names))
        found = [*chain(*defined)]
        await self._each(self._excerpts.add_signature, found)
        if is_test(path) and not subject.message:  # a test's failure lies in the code that it calls
            tested = (place for place in found if not is_test(place.path))
            await self._each(partial(self._excerpts.add_definition, names=()), tested)

    async def _add_callers(self, subject: Subject) -> None:
        home = await asyncio.to_thread(self._excerpts.home, subject.place)
        if home and not home.name.startswith("__"):
            places = await self._navigate(subject.place.path).callers(home)
            calls = await asyncio.to_thread(lambda: [p for p in places if not self._excerpts.is_import(p)])
            await self._each(self._excerpts.add_use, calls[:_MAX_CALLERS])
            if not subject.message and (tests := [place for place in calls if is_test(place.path)]):
                # One whole test shows what is expected of it, and where and how to write another.
                uses = Counter(place.path for place in tests)
                test = max(tests, key=lambda place: uses[place.path])
                await asyncio.to_thread(self.add_the_code_itself, [Subject(test)])

    async def _bases(self, places: Sequence[Location]) -> list[Location]:
        """A member that a class lacks may have been lost from one that it inherits from."""
        found: list[Location] = []
        for _ in range(_BASE_LEVELS):
            above: list[Location] = []
            for place in dict.fromkeys(places):
                owner = await asyncio.to_thread(self._excerpts.defined_at, place)
                if owner and owner.kind in ("class", "interface"):
                    header = range(owner.name_line, owner.header.stop)
                    names = await asyncio.to_thread(self._references_in, place.path, header)
                    above += chain(*await self._navigate(place.path).definitions(_distinct(names)))
            places = [place for place in above if place not in found]
            found += places
        return found

    async def _each(self, add: Callable[[Location], None], places: Iterable[Location]) -> None:
        if distinct := dict.fromkeys(places):
            await asyncio.to_thread(list, map(add, distinct))

    def _title(self, place: Location) -> str | None:
        found = self._excerpts.defined_at(place)
        return found.name if found else None

    def _names_on_lines(self, place: Location) -> list[Reference]:
        lines = self._excerpts.lines(place.path)
        # An argument of a call that spans lines is not on the line that names what is called.
        syntax = parse(place.path, self._excerpts.text(place.path))
        around = syntax.enclosing(place.range.start) if syntax else ()
        calls = [node.start_point.row for node in around if "call" in node.type][:2]
        numbers = (number for number in (*place.range.lines[:_MAX_LINES], *calls) if number < len(lines))
        names = [Reference(m[0], Position(n, m.start())) for n in numbers for m in _NAME.finditer(lines[n])]
        names.sort(key=lambda name: not place.range.start <= name.position < place.range.end)
        return _distinct([name for name in names if not keyword.iskeyword(name.name)])

    def _names_around(self, place: Location) -> list[Reference]:
        home = self._excerpts.home(place)
        line = place.range.start.line
        return self._references_in(
            place.path, home.range.lines if home else range(max(0, line - _MAX_NAMES), line + 1)
        )

    def _references_in(self, path: str, lines: range) -> list[Reference]:
        return [name for name in references(path, self._excerpts.text(path)) if name.position.line in lines]


def _distinct(names: Sequence[Reference]) -> list[Reference]:
    first = {name.name: name for name in reversed(names)}
    return [name for name in names if first[name.name] is name][:_MAX_NAMES]
