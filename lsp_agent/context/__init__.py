"""What the model is told, and when. It only ever adds to the conversation, and sends nothing twice."""

from lsp_agent.context.briefer import Briefer

__all__ = ["Briefer"]
