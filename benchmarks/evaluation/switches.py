"""What the evaluation takes from a turn: always the ways out of the project, and on request its aids."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from lsp_agent.agent import LoopDependencies
from lsp_agent.app.ablations import Ablations
from lsp_agent.context import ContextBuilder, InitialContext
from lsp_agent.core.entries import Prompted
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import ToolCall, ToolSpec
from lsp_agent.core.questions import PermissionRequest, Question
from lsp_agent.core.tools import Toolbox, ToolContext, ToolOutcome
from lsp_agent.guidance.skills import Library
from lsp_agent.ledger import Ledger
from lsp_agent.tools import ToolDependencies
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
class Switches(Ablations):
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

    def tool_deps(self, tool_deps: ToolDependencies) -> ToolDependencies:
        return replace(tool_deps, user=_Nobody(), skills=self._skills(tool_deps.skills))

    def applied_to(self, deps: LoopDependencies) -> LoopDependencies:
        context_builder = deps.context_builder
        assert isinstance(context_builder, ContextBuilder)
        guidance = replace(context_builder.guidance, skills=self._skills(context_builder.guidance.skills))
        initial = (
            _only_the_task(context_builder.initial) if "context" in self.without else context_builder.initial
        )
        deps = replace(
            deps,
            context_builder=_ContextBuilder(
                initial, guidance, context_builder.clock, context_builder.warn, self.without
            ),
        )
        return replace(deps, checker=None, tools=_Tools(deps.tools)) if "checks" in self.without else deps

    def _skills(self, library: Library) -> Library:
        return Library() if "skills" in self.without else library


class _Nobody:
    """Refuses every command and page. Even in the sandbox, a command could read an installed copy."""

    async def ask(self, question: Question) -> str | None:
        return None

    async def permit(self, permission: PermissionRequest, detail: str = "") -> None:
        raise ToolError(
            "not_permitted", "This task has no commands and no web.", "Use read, search and edits."
        )

    def has_named(self, host: str) -> bool:
        return False

    async def permits_reading(self, path: str) -> bool:
        return False


@dataclass(frozen=True)
class _ContextBuilder(ContextBuilder):
    without: Collection[str]

    async def next_prompt(
        self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger
    ) -> Prompted | None:
        if not (prompt := await super().next_prompt(snapshot, transcript, ledger)):
            return None
        parts = [part for part in prompt.parts if part.source != "status" or "status" not in self.without]
        if "checks" in self.without:
            parts = [
                replace(part, text=re.sub(r"(?m)^Verdict: .*?\. ", "", part.text))
                if part.source == "status"
                else part
                for part in parts
            ]
        return replace(prompt, parts=tuple(parts)) if parts else None


@dataclass(frozen=True)
class _Tools:
    """The tools that a search finds speak of checkers too."""

    tools: Toolbox[Snapshot]

    def only_reads(self, call: ToolCall) -> bool:
        return self.tools.only_reads(call)

    async def run(self, call: ToolCall, context: ToolContext[Snapshot]) -> ToolOutcome:
        outcome = await self.tools.run(call, context)
        return replace(outcome, text=_reworded(outcome.text)) if call.name == "tool_search" else outcome


def _only_the_task(initial: InitialContext) -> InitialContext:
    return InitialContext(
        tuple(p for p in initial.parts if p.text.startswith('<diagnostics role="to fix"')), ()
    )


def _reworded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _reworded(item) for key, item in value.items()}
    if isinstance(value, str):
        for old, new in _WITHOUT_CHECKS.items():
            value = value.replace(old, new)
    return value
