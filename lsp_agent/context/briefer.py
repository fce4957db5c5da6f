"""The message that goes before each step."""

import asyncio
from collections.abc import Sequence

from lsp_agent.checkers import Checks
from lsp_agent.context import news
from lsp_agent.context.excerpts import Excerpts
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.entries import Prompted
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Piece
from lsp_agent.core.tasks import Contract
from lsp_agent.core.text import Location
from lsp_agent.ledger import Ledger
from lsp_agent.transcript import Transcript
from lsp_agent.transcript.feedback import diagnostics_text
from lsp_agent.workspace.snapshot import Snapshot

_CODE_TOKENS = 8000


class Briefer:
    def __init__(self, checks: Checks) -> None:
        self._checks = checks

    async def brief(self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger) -> Prompted | None:
        updates = await asyncio.to_thread(
            lambda: (*news.decisions(transcript), *news.changed_files(snapshot, transcript))
        )
        if transcript.briefed:
            return Prompted(updates) if updates else None
        task = transcript.task
        targets = task.targets.confirmed
        if targets and (snapshot.draft or transcript.messages):
            targets = (await self._checks.check(snapshot, task.targets)).remaining
        diagnostics = (*targets, *task.targets.foreign, *task.diagnostics)
        opening = await asyncio.to_thread(_opening, snapshot, transcript, diagnostics)
        return Prompted((*updates, *opening.pieces), opening.shown)


def _opening(snapshot: Snapshot, transcript: Transcript, diagnostics: Sequence[Diagnostic]) -> Prompted:
    task = transcript.task
    excerpts = Excerpts(snapshot, task.contract, _CODE_TOKENS)
    places = [Location(found.path, found.range) for found in diagnostics]
    for place in filter(
        None, (task.selection, *places, *(p for found in diagnostics for p in found.related))
    ):
        excerpts.add_around(place)
    pieces, shown = excerpts.render(transcript.sources)
    if diagnostics:
        pieces.append(Piece("diagnostics", labelled("diagnostics", diagnostics_text(diagnostics))))
    pieces.append(Piece("history", task.objective))
    if task.contract != Contract():
        readable, editable = (
            ", ".join(p) or "none" for p in (task.contract.readable, task.contract.editable)
        )
        pieces.append(
            Piece("status", labelled("agent_status", f"Readable: {readable}. Editable: {editable}."))
        )
    return Prompted(tuple(pieces), tuple(shown))
