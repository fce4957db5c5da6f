"""What the model is told, and when. It only ever adds to the conversation, and sends nothing twice."""

from lsp_agent.context.briefer import Briefer
from lsp_agent.context.guiding import Guidance
from lsp_agent.context.opening import Opening, gather_opening

__all__ = ["Briefer", "Guidance", "Opening", "gather_opening"]
