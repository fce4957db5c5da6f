"""The agent loop: check the limits, ask the model, run its tool calls, check the draft.

It sees models, tools and checkers only as protocols, and gives each call exactly one result.
"""

from lsp_agent.agent.compaction import Compactor
from lsp_agent.agent.dependencies import Ending, LoopDependencies
from lsp_agent.agent.journal import Journal
from lsp_agent.agent.loop import run_turn
from lsp_agent.agent.prompt import system_prompt

__all__ = ["Compactor", "Ending", "Journal", "LoopDependencies", "run_turn", "system_prompt"]
