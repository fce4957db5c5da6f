"""What can be asked of a running server about one snapshot."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from lsp_agent.checkers.connection import Refused
from lsp_agent.checkers.surveying import Surveying
from lsp_agent.checkers.wire import sendable_text
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.core.text import Location, Position, PositionMapper, TextEdit

Lookup = Literal["definition", "typeDefinition", "references"]


@dataclass(frozen=True)
class QuickFix:
    title: str
    path: str
    edits: tuple[TextEdit, ...]


class Questions(Surveying):
    async def version(self) -> str:
        """Having checked one of the project's files, where there is one, to see that it can."""
        if self._spec.role != "navigation":
            await self.in_files(self._files()[:1])
        version = self._connection.version
        # gopls gives all that it was built from, with its own version last.
        return re.findall(r'"Version":"([^"]*)', version)[-1] if '"Version":"' in version else version

    async def quick_fixes(self, path: str, wanted: Collection[Diagnostic]) -> list[QuickFix]:
        """For each diagnostic, the fix that the checker prefers, where it prefers exactly one."""
        if not self._connection.provides("codeAction"):
            return []
        items = (await self._diagnoser.items(self._overlays, await self._read([path]))).get(path, [])
        found = await asyncio.to_thread(lambda: [self._wire.diagnostic(path, item) for item in items])
        safe = {each for each in wanted if not re.fullmatch(self._spec.guesses_at, each.code)}
        fixes = [await self._quick_fix(path, item) for item, f in zip(items, found, strict=True) if f in safe]
        return [fix for fix in fixes if fix]

    async def locate(
        self, method: Lookup, path: str, positions: Sequence[Position]
    ) -> list[tuple[Location, ...]]:
        """For each position, the places in the project that it leads to."""
        extra = {}
        if method == "references":
            extra["context"] = {"includeDeclaration": False}
            await self._load_users(path, positions)
        answers = await self._at_each(method, path, positions, extra)
        listed = [answer if isinstance(answer, list) else [answer] if answer else [] for answer in answers]
        located = map(self._wire.locations, listed)
        return await asyncio.to_thread(list, located) if any(listed) else [*located]

    async def describe(self, path: str, positions: Sequence[Position]) -> list[str]:
        """The hover text at each position."""
        answers = await self._at_each("hover", path, positions, {})
        return [_hover_text((answer or {}).get("contents") or "") for answer in answers]

    async def rename(self, path: str, position: Position, new_name: str) -> dict[str, list[TextEdit]]:
        """Empty if the checker will not, or if it would take more than editing the project's files."""
        await self._load_users(path, [position])
        [answer] = await self._at_each("rename", path, [position], {"newName": new_name})
        return await asyncio.to_thread(self._wire.edits, answer or {}) or {}

    async def symbols(self, name: str) -> tuple[Location, ...]:
        """The project's definitions with exactly this name."""
        if not self._connection.provides("workspaceSymbol"):
            return ()
        await self._show(())
        found = await self._optional("workspace/symbol", {"query": name}) or ()
        places = [item["location"] for item in found if item["name"] == name and "range" in item["location"]]
        return tuple(sorted(await asyncio.to_thread(self._wire.locations, places)))

    async def _load_users(self, path: str, positions: Sequence[Position]) -> None:
        """Some servers know only the files, or the packages, that they have been shown."""

        def users() -> list[str]:
            lines = PositionMapper(sendable_text(self._snapshot, path) or "")
            words = ((p, word) for p in positions for word in re.finditer(r"\w+", lines.line(p.line)))
            names = {word[0] for p, word in words if word.start() <= p.column <= word.end()}
            texts = ((file, sendable_text(self._snapshot, file) or "") for file in self._files())
            return [file for file, text in texts if any(name in text for name in names)]

        if self._spec.loads_lazily:
            self._overlays = self._overlays | await self._read(files := await asyncio.to_thread(users))
            await self.in_files(files)

    async def _at_each(self, method: str, path: str, positions: Sequence[Position], extra: Json) -> list[Any]:
        is_able = self._connection.provides(method)
        if not (positions and is_able and path in await self._show([path])):
            return [None] * len(positions)
        places = [self._wire.position(path, position) for position in positions]  # its text has been read
        params = ({"textDocument": self._wire.document(path), "position": place, **extra} for place in places)
        return await asyncio.gather(*(self._optional(f"textDocument/{method}", p) for p in params))

    async def _quick_fix(self, path: str, item: Json) -> QuickFix | None:
        context = {"diagnostics": [item], "only": ["quickfix"]}
        params = {"textDocument": self._wire.document(path), "range": item["range"], "context": context}
        actions = await self._optional("textDocument/codeAction", params) or ()
        preferred = [action for action in actions if action.get("isPreferred") and action.get("edit")]
        if len(preferred) != 1:
            return None
        edits = await asyncio.to_thread(self._wire.edits, preferred[0]["edit"])
        return (
            QuickFix(preferred[0]["title"], path, tuple(edits[path]))
            if edits and [*edits] == [path]
            else None
        )

    async def _optional(self, method: str, params: Json) -> Any:
        """An error is how some servers say that there is nothing at a place."""
        try:
            return await self._connection.request(method, params)
        except Refused:
            return None


def _hover_text(contents: str | Json | list[str | Json]) -> str:
    parts = contents if isinstance(contents, list) else [contents]
    return "\n\n".join(part if isinstance(part, str) else part.get("value", "") for part in parts)
