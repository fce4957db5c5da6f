"""The context builder: composes the message that goes before each step of a turn."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from lsp_agent import process
from lsp_agent.context import updates
from lsp_agent.context.guidance import Guidance
from lsp_agent.context.initial import InitialContext
from lsp_agent.context.status import Surroundings, status_part
from lsp_agent.core.entries import Prompted
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import OBJECTIVE, ContentPart
from lsp_agent.guidance import skill_text
from lsp_agent.ledger import Ledger
from lsp_agent.system import host
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class ContextBuilder:
    initial: InitialContext
    guidance: Guidance
    clock: Callable[[], float]
    warn: Callable[[str], None]

    async def next_prompt(
        self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger
    ) -> Prompted | None:
        prompt, warnings = await asyncio.to_thread(self._compose, snapshot, transcript, ledger)
        for warning in warnings:
            self.warn(warning)
        return prompt if prompt.parts else None

    async def hold_back(
        self, snapshot: Snapshot, transcript: Transcript, paths: Collection[str]
    ) -> ToolError | None:
        def unread() -> list[ContentPart]:
            own = self.guidance.instructions(snapshot, transcript, paths)[0]
            return [part for part in own if part.version]

        if not await asyncio.to_thread(unread):
            return None
        message = "Not applied: instructions that you have not seen apply here. They follow in <agents_md>."
        return ToolError(
            "instructions_first", message, "Read them, then send the edit again, changed if need be."
        )

    def _compose(
        self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger
    ) -> tuple[Prompted, list[str]]:
        """What sessions share comes first, for the cache. The status comes last."""
        shown = () if transcript.state.has_initial_context else self.initial.shown
        instructions, warnings = self.guidance.instructions(
            snapshot, transcript, [file.path for file in shown]
        )
        if transcript.state.has_initial_context:
            parts = [*updates.decisions(transcript), *instructions]
        else:
            general = self.guidance.instructions(snapshot, transcript, ())[0]
            skill = self.guidance.invoked(transcript.task.objective)
            words = "".join(transcript.task.objective.split(maxsplit=1)[1:]).partition("\n\n")[0]
            body = [skill_text.loaded(skill, words)] if skill else []
            parts = [
                *(part for part in instructions if part in general),
                *self.guidance.catalogue(transcript, transcript.room),
                *self.guidance.offers(snapshot, transcript),
                *updates.decisions(transcript),
                *self.initial.parts,
                *(part for part in instructions if part not in general),
                *(part for part in body if not transcript.has(part)),
                ContentPart("history", transcript.task.objective, OBJECTIVE),
            ]
        changed = updates.changed_files(
            snapshot, transcript.state.seen | {file.path: file.text for file in shown}
        )
        now = datetime.fromtimestamp(self.clock()).astimezone()
        system = f"{host.NAME}, shell: {process.shell_for(snapshot.root).kind}"
        status = status_part(transcript, ledger, Surroundings(now, str(snapshot.root), system, [*changed]))
        return Prompted((*parts, *([] if transcript.has(status) else [status])), shown), warnings
