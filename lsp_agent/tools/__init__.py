"""What the model can do. A tool reads a snapshot and returns a value, or raises `ToolError`.

It never touches the log, the draft or the editor. Only an approved command touches the user's files.
"""

from lsp_agent.tools.context import ToolDependencies
from lsp_agent.tools.jobs import Jobs
from lsp_agent.tools.toolbox import Tools, acts_outside, offered

__all__ = ["Jobs", "ToolDependencies", "Tools", "acts_outside", "offered"]
