"""Runs a program on a view that reads as a snapshot does. What it writes comes back as values.

Nothing here changes the user's files, or decides whether a program may run.
"""

from lsp_agent.sandbox.output import Output
from lsp_agent.sandbox.runner import Access, Ran, Sandbox

__all__ = ["Access", "Output", "Ran", "Sandbox"]
