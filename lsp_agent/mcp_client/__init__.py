"""A project's MCP servers. They start in the background, and one that fails stops nothing else."""

from lsp_agent.mcp_client.hub import Hub
from lsp_agent.mcp_client.offers import Offers, RemotePrompt, RemoteTool

__all__ = ["Hub", "Offers", "RemotePrompt", "RemoteTool"]
