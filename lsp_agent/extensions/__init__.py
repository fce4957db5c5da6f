"""What a team brings: MCP servers, hooks, commands, workflows and plugins, in the files that it has.

This package reads and checks them. It runs none, and leaves out a project's programs until it is trusted.
"""

from lsp_agent.extensions.discovery import MEMBER_LINE, Extensions, find_extensions, in_member, project_wants

__all__ = ["MEMBER_LINE", "Extensions", "find_extensions", "in_member", "project_wants"]
