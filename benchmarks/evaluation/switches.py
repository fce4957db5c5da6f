"""What the evaluation takes from a turn: always the ways out of the project, and on request its aids."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from lsp_agent.agent import Parts
from lsp_agent.app.rig import Rig
from lsp_agent.context import Briefer, Opening
from lsp_agent.core.entries import Prompted
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Call, ToolSpec
from lsp_agent.core.tools import Toolbox, ToolContext, ToolOutcome
from lsp_agent.core.wishes import Question, Wish
from lsp_agent.guidance.skills import Library
from lsp_agent.ledger import Ledger
from lsp_agent.tools import Workshop
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot

SWITCHES = ("context", "status", "checks", "skills")
# Each promise of a check in the system prompt and the tools, and what is said in its place.
_WITHOUT_CHECKS = {
    " Checkers judge the draft after each edit.": "",
    "silence a checker": "silence a diagnostic",
    "A clean check then ends the turn. Otherwise read the check and mend what it lists.": "It ends the turn.",
    " The result has the checkers' report, so do not re-read to confirm.": "",
    " The result has the checkers' report.": "",
    ", as the type checker resolves it": "",
    " if the checks pass": "",
}


@dataclass(frozen=True)
class Switches(Rig):
    without: Collection[str] = ()

    def prefix(self, system: str, tools: tuple[ToolSpec, ...]) -> tuple[str, tuple[ToolSpec, ...]]:
        if "skills" in self.without:
            tools = tuple(tool for tool in tools if tool.name != "skill")
        if "checks" in self.without:
            system = _reworded(system)
            tools = tuple(
                replace(tool, description=_reworded(tool.description), parameters=_reworded(tool.parameters))
                for tool in tools
            )
        return system, tools

    def workshop(self, workshop: Workshop) -> Workshop:
        return replace(workshop, user=_Nobody(), skills=self._skills(workshop.skills))

    def parts(self, parts: Parts) -> Parts:
        briefer = parts.briefer
        assert isinstance(briefer, Briefer)
        guidance = replace(briefer.guidance, skills=self._skills(briefer.guidance.skills))
        opening = _only_the_task(briefer.opening) if "context" in self.without else briefer.opening
        parts = replace(parts, briefer=_Briefer(opening, guidance, briefer.clock, briefer.warn, self.without))
        return replace(parts, checker=None, tools=_Tools(parts.tools)) if "checks" in self.without else parts

    def _skills(self, library: Library) -> Library:
        return Library() if "skills" in self.without else library


class _Nobody:
    """Refuses every command and page. Even in the sandbox, a command could read an installed copy."""

    async def ask(self, question: Question) -> str | None:
        return None

    async def permit(self, wish: Wish, detail: str = "") -> None:
        raise Refusal("not_permitted", "This task has no commands and no web.", "Use read, search and edits.")

    def has_named(self, host: str) -> bool:
        return False

    async def permits_reading(self, path: str) -> bool:
        return False


@dataclass(frozen=True)
class _Briefer(Briefer):
    without: Collection[str]

    async def brief(self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger) -> Prompted | None:
        if not (prompt := await super().brief(snapshot, transcript, ledger)):
            return None
        pieces = [
            piece for piece in prompt.pieces if piece.source != "status" or "status" not in self.without
        ]
        if "checks" in self.without:
            pieces = [
                replace(piece, text=re.sub(r"(?m)^Verdict: .*?\. ", "", piece.text))
                if piece.source == "status"
                else piece
                for piece in pieces
            ]
        return replace(prompt, pieces=tuple(pieces)) if pieces else None


@dataclass(frozen=True)
class _Tools:
    """The tools that a search finds speak of checkers too."""

    tools: Toolbox[Snapshot]

    def only_reads(self, call: Call) -> bool:
        return self.tools.only_reads(call)

    async def run(self, call: Call, context: ToolContext[Snapshot]) -> ToolOutcome:
        outcome = await self.tools.run(call, context)
        return replace(outcome, text=_reworded(outcome.text)) if call.name == "tool_search" else outcome


def _only_the_task(opening: Opening) -> Opening:
    return Opening(tuple(p for p in opening.pieces if p.text.startswith('<diagnostics role="to fix"')), ())


def _reworded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _reworded(item) for key, item in value.items()}
    if isinstance(value, str):
        for old, new in _WITHOUT_CHECKS.items():
            value = value.replace(old, new)
    return value
