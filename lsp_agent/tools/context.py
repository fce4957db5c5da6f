from dataclasses import dataclass

from lsp_agent.core.tools import ToolContext
from lsp_agent.guidance.skills import Library
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Context(ToolContext[Snapshot]):
    """What the loop gives a call, and what the project knows."""

    skills: Library
    symbols: SymbolIndex
