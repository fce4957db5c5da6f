"""Where the parts meet. It owns projects, sessions and their tasks: commands come in, events go out."""

from lsp_agent.app.app import App

__all__ = ["App"]
