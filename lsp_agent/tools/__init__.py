"""What the model can do. A tool reads a snapshot and returns a value, or raises `Refusal`.

It never touches the log, the draft or the editor. Only an approved command touches the user's files.
"""

from lsp_agent.tools.context import Workshop
from lsp_agent.tools.jobs import Jobs
from lsp_agent.tools.toolbox import Tools, acts_outside, offered

__all__ = ["Jobs", "Tools", "Workshop", "acts_outside", "offered"]
