"""Lets the evaluation switch parts of a turn off, to measure what each is worth. No setting reaches it."""

from lsp_agent.agent import LoopDependencies
from lsp_agent.core.messages import ToolSpec
from lsp_agent.tools import ToolDependencies


class Ablations:
    """Every turn is built through these methods. This base class changes nothing."""

    def prefix(self, system: str, tools: tuple[ToolSpec, ...]) -> tuple[str, tuple[ToolSpec, ...]]:
        return system, tools

    def tool_deps(self, tool_deps: ToolDependencies) -> ToolDependencies:
        return tool_deps

    def applied_to(self, deps: LoopDependencies) -> LoopDependencies:
        return deps
