"""Finds definitions and callers. A language server is asked; the symbol map serves where there is none."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain, islice
from typing import TypeVar

from lsp_agent.checkers import Checks
from lsp_agent.checkers.lsp.client import LanguageClient, Lookup
from lsp_agent.context.declarations import Modules
from lsp_agent.context.imports import modules_with
from lsp_agent.context.nearby_files import SCRIPTS, members_named, namesakes, offered_by, place_of, successors
from lsp_agent.core.text import Location
from lsp_agent.project.libraries import Library, is_in_a_library, is_standard, library_of
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.outline import Definition, Reference, definitions, references

Answer = TypeVar("Answer")
Places = Sequence[Location]

_MAX_NAMESAKES = 3  # the map knows names, not types: with more, it cannot say which is meant
_MAX_CALLING_FILES = 6
_MAX_SEARCHED_HOMES = 5
_ALL_SYMBOLS_KNOWN = (".py", ".pyi")  # ty, which is always there, lists the whole project's


class Navigator:
    """For the names in one file."""

    def __init__(self, modules: Modules, path: str, checks: Checks | None, index: SymbolIndex) -> None:
        self._modules = modules
        self._snapshot = modules.snapshot
        self._path = path
        self._checks = checks
        self._index = index
        self._has_server = True

    async def definitions(self, names: Sequence[Reference]) -> Sequence[Places]:
        found = await self._locate("definition", names)
        if found is None:
            self._has_server = False
            return await asyncio.to_thread(lambda: [self._in_map(name.name) for name in names])
        return found

    async def guesses(self, members: Sequence[str]) -> Places:
        """For members that `definitions` had no server for. TypeScript 5 comes with none that we speak to."""
        if self._has_server or not (members and self._path.endswith(SCRIPTS)):
            return ()
        return await asyncio.to_thread(members_named, self._modules, self._path, members)

    async def types(self, names: Sequence[Reference]) -> Sequence[Places]:
        return await self._locate("typeDefinition", names) or ()

    async def signatures(self, names: Sequence[Reference]) -> Sequence[str]:
        return await self._ask(lambda q: q.describe(self._path, [name.position for name in names])) or ()

    async def named(self, name: str) -> Places:
        found: Places | None = await self._ask(lambda client: client.symbols(name))
        if not found:
            found = await asyncio.to_thread(self._in_map, name)
        return without_standard(found)[:_MAX_NAMESAKES]

    async def named_near(self, places: Places, names: Sequence[str], *, members: bool = False) -> Places:
        """For names that `named` does not know: in the libraries of these places, or an unindexed project."""

        def search() -> Places:
            # A type may be inferred from any import, and be named nowhere in the file.
            imported = () if members else self._modules.reached_from([*self._modules.imported_by(self._path)])
            nearest: dict[Library | None, str] = {}
            for path in (*(place.path for place in places), self._path, *imported):
                nearest.setdefault(
                    library_of(self._snapshot.root / path) if is_in_a_library(path) else None, path
                )
            if self._index.is_complete or self._path.endswith(_ALL_SYMBOLS_KNOWN):
                del nearest[None]
            found: dict[str, Places] = {}
            for path in islice(nearest.values(), _MAX_SEARCHED_HOMES):
                found |= namesakes(self._snapshot, path, {*names} - found.keys(), members=members)
            return [*chain(*found.values())]

        return await asyncio.to_thread(search) if names else ()

    async def successors(self, name: str, modules: Places) -> Places:
        """What a name that its module lacks may have become. With no `modules`, the imports say which."""

        def search() -> Places:
            imported = modules_with(self._modules, self._path, name)
            module = modules[0].path if modules else next(imported, None)
            return successors(self._modules, module, name) if module else ()

        return await asyncio.to_thread(search)

    async def callers(self, callee: Definition) -> Places:
        found = await self._ask(lambda q: q.locate("references", self._path, [callee.name_position]))
        return await asyncio.to_thread(self._users_in_map, callee.name) if found is None else sorted(found[0])

    async def _locate(self, method: Lookup, names: Sequence[Reference]) -> Sequence[Places] | None:
        positions = [name.position for name in names]
        found = await self._ask(lambda client: client.locate(method, self._path, positions))
        if found is None:
            return None
        wanted, private = [*map(without_standard, found)], self._modules.private
        if private.installations:
            return await asyncio.to_thread(lambda: [*map(private.places_in_use, wanted)])
        return wanted

    async def _ask(self, question: Callable[[LanguageClient], Awaitable[Answer]]) -> Answer | None:
        return await self._checks.ask(self._path, self._snapshot, question) if self._checks else None

    def _in_map(self, name: str) -> Places:
        if nearby := self._defined_in(self._path, name):
            return nearby[:_MAX_NAMESAKES]
        for module in modules_with(self._modules, self._path, name):
            if offered := offered_by(self._modules, module, name, self._path):
                return offered
        found = self._index.find(self._snapshot, name, exact=True, limit=_MAX_NAMESAKES + 1)
        paths = dict.fromkeys(symbol.path for symbol in found if len(found) <= _MAX_NAMESAKES)
        return [place for path in paths for place in self._defined_in(path, name)]

    def _defined_in(self, path: str, name: str) -> list[Location]:
        return [
            place_of(path, name, d.name_position)
            for d in definitions(path, self._snapshot.text(path))
            if d.name == name
        ]

    def _users_in_map(self, name: str) -> Places:
        paths = dict.fromkeys((self._path, *self._index.users_of(self._snapshot, name, _MAX_CALLING_FILES)))
        return [
            place_of(p, name, r.position)
            for p in paths
            for r in references(p, self._snapshot.text(p))
            if r.name == name
        ]


def without_standard(places: Places) -> Places:
    """A model knows the standard library."""
    return [place for place in places if not is_standard(place.path)]
