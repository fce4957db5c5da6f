"""What the model is told, and when. It only ever adds to the conversation, and sends nothing twice."""

from lsp_agent.context.builder import ContextBuilder
from lsp_agent.context.guidance import Guidance
from lsp_agent.context.initial import InitialContext, gather_opening

__all__ = ["ContextBuilder", "Guidance", "InitialContext", "gather_opening"]
