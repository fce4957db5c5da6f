"""Looks up the definitions, callers and types that a task is likely to need, the most useful first."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, filterfalse

from lsp_agent.context.excerpts import Excerpts
from lsp_agent.context.navigator import Navigator, Places
from lsp_agent.context.nearby_files import place_of
from lsp_agent.context.subject import MAX_LINES, MAX_NAMES, Subject, distinct
from lsp_agent.core.text import Location
from lsp_agent.symbols.outline import Reference, references
from lsp_agent.symbols.paths import is_test

_MAX_CALLERS = 4
_MAX_WITH_CALLERS = 3
_BASE_LEVELS = 3
_MAX_OUTSIDE = 2
_MAX_SIGNATURE = 500
_OWN_CLASS = ("self", "cls", "this", "super")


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
        names, members, stranded = await asyncio.to_thread(self._names_of, subject)
        defined = await navigator.definitions(names)
        typed = await navigator.types(names)
        found = [*chain(*defined, *typed)]
        titles = await asyncio.to_thread(lambda: {p: self._title(p) for p in found})
        mentioned = [place for place in found if titles[place] in subject.quoted_names]
        unseen = [name for name in subject.quoted_names if name not in titles.values()]
        mentioned += await self._named(navigator, unseen, found)
        mentioned += subject.related
        lost = (
            name
            for name, places in zip(names, defined, strict=True)
            if subject.is_about(name) and all(_is_at(subject.place, place) for place in places)
        )
        owners, likely = await self._in_place_of(next(lost, None), subject, navigator)
        likely += await self._overridden(subject)
        likely += await self._named(navigator, stranded, found, types_only=False)
        if subject.lacks_a_member:
            if any(name.name in _OWN_CLASS for name in names):
                mentioned += await asyncio.to_thread(self._class_around, subject.place)
            # The type may go unnamed, as a constructor's does. Then it is one of those on the lines.
            mentioned = [*mentioned, *owners] or found
            mentioned += await self._bases(mentioned)
        self.involved |= dict.fromkeys(place.path for place in (*mentioned, *likely, *found))
        add = partial(self._excerpts.add_definition, names=subject.quoted_names)
        await self._each(partial(self._excerpts.add_signature, whole=True), (*mentioned, *likely, *found))
        await self._each(partial(add, in_question=subject.lacks_a_member), mentioned)
        await self._each(add, found)
        guessed = await navigator.guesses(members)
        self.involved |= dict.fromkeys(place.path for place in guessed)
        await self._each(self._excerpts.add_signature, guessed)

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
        defined = await self._navigate(path).definitions(distinct(names))
        found = [*chain(*defined)]
        await self._each(self._excerpts.add_signature, found)
        if is_test(path) and not subject.message:  # a test's failure lies in the code that it calls
            tested = (place for place in found if not is_test(place.path))
            await self._each(partial(self._excerpts.add_definition, names=()), tested)

    async def _add_callers(self, subject: Subject) -> None:
        home = await asyncio.to_thread(self._excerpts.home, subject.place)
        if home and not home.name.startswith("__"):
            places = await self._navigate(subject.place.path).callers(home)
            calls = await self._not_imports(places)
            await self._each(self._excerpts.add_use, calls[:_MAX_CALLERS])
            if not subject.message and (tests := [place for place in calls if is_test(place.path)]):
                # One whole test shows what is expected of it, and where and how to write another.
                uses = Counter(place.path for place in tests)
                test = max(tests, key=lambda place: uses[place.path])
                await asyncio.to_thread(self.add_the_code_itself, [Subject(test)])

    async def _in_place_of(
        self, lost: Reference | None, subject: Subject, navigator: Navigator
    ) -> tuple[list[Location], list[Location]]:
        """For a name that its owner lacks: the owner with its type, and what the name may have become."""
        path = subject.place.path
        owner = lost and await asyncio.to_thread(lambda: subject.owner_of(lost, self._excerpts.text(path)))
        if not (lost and owner):
            return [], []
        owners = [*chain(*await navigator.definitions([owner]), *await navigator.types([owner]))]
        modules = await asyncio.to_thread(list, filter(self._excerpts.is_module, owners))
        # For a package's name, gopls points at its import.
        here = [subject.place, *(place for place in owners if place.path == path)]
        if modules or not owners or await self._not_imports(here) != here:
            return [], [*await navigator.successors(lost.name, modules)]
        # A member may have moved to another class, or be a subclass's.
        return owners, [*await navigator.named_near(owners, [lost.name], members=True)]

    async def _named(
        self, navigator: Navigator, names: Sequence[str], near: Places, *, types_only: bool = True
    ) -> list[Location]:
        known = {name: await self._not_imports(await navigator.named(name)) for name in names}
        unknown = [name for name in names if not known[name] and (name[0].isupper() or not types_only)]
        return [*chain(*known.values()), *await navigator.named_near(near, unknown)]

    async def _not_imports(self, places: Places) -> list[Location]:
        return await asyncio.to_thread(list, filterfalse(self._excerpts.is_import, places)) if places else []

    async def _overridden(self, subject: Subject) -> list[Location]:
        """For an error in a method's signature, the methods that it overrides."""
        around = await asyncio.to_thread(self._excerpts.enclosing, subject.place)
        if not (subject.message and around and around[-1].kind in ("method", "field")):
            return []
        if subject.place.range.start.line not in around[-1].header:
            return []
        bases = await self._bases(await asyncio.to_thread(self._class_around, subject.place))
        members = (self._excerpts.member_named(base, around[-1].name) for base in bases)
        return await asyncio.to_thread(list, chain.from_iterable(members))

    async def _bases(self, places: Sequence[Location]) -> list[Location]:
        """A member that a class lacks may have been lost from one that it inherits from."""
        found: list[Location] = []
        for _ in range(_BASE_LEVELS):
            above: list[Location] = []
            for place in dict.fromkeys(places):
                owner = await asyncio.to_thread(self._excerpts.defined_at, place)
                if owner and owner.kind in ("class", "interface", "type"):
                    is_alias = owner.kind == "type"
                    header = (
                        owner.range.lines[:MAX_LINES]
                        if is_alias
                        else range(owner.name_line, owner.header.stop)
                    )
                    names = await asyncio.to_thread(self._references_in, place.path, header)
                    above += chain(*await self._navigate(place.path).definitions(distinct(names)))
            places = [place for place in above if place not in found]
            found += places
        return found

    async def _each(self, add: Callable[[Location], None], places: Iterable[Location]) -> None:
        if unique := dict.fromkeys(places):
            await asyncio.to_thread(list, map(add, unique))

    def _title(self, place: Location) -> str | None:
        found = self._excerpts.defined_at(place)
        return found.name if found else None

    def _class_around(self, place: Location) -> list[Location]:
        classes = [d for d in self._excerpts.enclosing(place) if d.kind == "class"]
        return [place_of(place.path, d.name, d.name_position) for d in classes[-1:]]

    def _names_of(self, subject: Subject) -> tuple[list[Reference], list[str], list[str]]:
        text = self._excerpts.text(subject.place.path)
        return subject.names(text), subject.members(text), subject.stranded_names(text)

    def _names_around(self, place: Location) -> list[Reference]:
        home = self._excerpts.home(place)
        line = place.range.start.line
        return self._references_in(
            place.path, home.range.lines if home else range(max(0, line - MAX_NAMES), line + 1)
        )

    def _references_in(self, path: str, lines: range) -> list[Reference]:
        return [name for name in references(path, self._excerpts.text(path)) if name.position.line in lines]


def _is_at(place: Location, other: Location) -> bool:
    """TypeScript says that a failed import defines its name."""
    return place.path == other.path and place.range.touches(other.range)
