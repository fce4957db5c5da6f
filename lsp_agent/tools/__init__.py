"""What the model can do. A tool reads a snapshot and returns a value, or raises `Refusal`.

It never touches the log, the draft, the editor or the user's files.
"""

from lsp_agent.tools.toolbox import Tools, offered

__all__ = ["Tools", "offered"]
