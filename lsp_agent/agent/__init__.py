"""The loop: check the limits, ask the model, run its calls, check the draft.

It sees models, tools and checkers only as protocols, and gives each call exactly one result.
"""

from lsp_agent.agent.compacting import Compactor
from lsp_agent.agent.journal import Journal
from lsp_agent.agent.loop import run_turn
from lsp_agent.agent.parts import Ending, Parts
from lsp_agent.agent.prompt import system_prompt

__all__ = ["Compactor", "Ending", "Journal", "Parts", "run_turn", "system_prompt"]
