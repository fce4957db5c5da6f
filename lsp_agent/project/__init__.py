"""A model of the project: its packages, what each depends on, and how each is checked, formatted and tested.

The model is built by reading files. Nothing here runs a program, so it needs no trust. Most calls block.
"""

from lsp_agent.project.discovery import workspace_of
from lsp_agent.project.model import Check, FileSet, Package, Workspace

__all__ = ["Check", "FileSet", "Package", "Workspace", "workspace_of"]
