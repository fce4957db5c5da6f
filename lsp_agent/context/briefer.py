"""The message that goes before each step of one turn."""

import asyncio
import platform
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from lsp_agent.context import news
from lsp_agent.context.guiding import Guidance
from lsp_agent.context.opening import Opening
from lsp_agent.context.status import Surroundings, status_piece
from lsp_agent.core.entries import Prompted
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import OBJECTIVE, Piece
from lsp_agent.guidance import skill_text
from lsp_agent.ledger import Ledger
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Briefer:
    opening: Opening
    guidance: Guidance
    clock: Callable[[], float]
    warn: Callable[[str], None]

    async def brief(self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger) -> Prompted | None:
        prompt, warnings = await asyncio.to_thread(self._compose, snapshot, transcript, ledger)
        for warning in warnings:
            self.warn(warning)
        return prompt if prompt.pieces else None

    async def hold_back(
        self, snapshot: Snapshot, transcript: Transcript, paths: Collection[str]
    ) -> Refusal | None:
        def unread() -> list[Piece]:
            own = self.guidance.instructions(snapshot, transcript, paths)[0]
            return [piece for piece in own if piece.version]

        if not await asyncio.to_thread(unread):
            return None
        message = "Not applied: instructions that you have not seen apply here. They follow in <agents_md>."
        return Refusal(
            "instructions_first", message, "Read them, then send the edit again, changed if need be."
        )

    def _compose(
        self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger
    ) -> tuple[Prompted, list[str]]:
        """What sessions share comes first, for the cache. The status comes last."""
        shown = () if transcript.state.briefed else self.opening.shown
        instructions, warnings = self.guidance.instructions(
            snapshot, transcript, [file.path for file in shown]
        )
        if transcript.state.briefed:
            pieces = [*news.decisions(transcript), *instructions]
        else:
            general = self.guidance.instructions(snapshot, transcript, ())[0]
            skill = self.guidance.invoked(transcript.task.objective)
            body = [skill_text.loaded(skill)] if skill else []
            pieces = [
                *(piece for piece in instructions if piece in general),
                *self.guidance.catalogue(transcript, transcript.room),
                *self.guidance.offers(snapshot, transcript),
                *news.decisions(transcript),
                *self.opening.pieces,
                *(piece for piece in instructions if piece not in general),
                *(piece for piece in body if not transcript.has(piece)),
                Piece("history", transcript.task.objective, OBJECTIVE),
            ]
        changed = news.changed_files(
            snapshot, transcript.state.seen | {file.path: file.text for file in shown}
        )
        now = datetime.fromtimestamp(self.clock()).astimezone()
        status = status_piece(
            transcript, ledger, Surroundings(now, str(snapshot.root), platform.system(), [*changed])
        )
        return Prompted((*pieces, *([] if transcript.has(status) else [status])), shown), warnings
