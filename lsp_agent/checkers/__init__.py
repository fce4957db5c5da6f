"""Runs the project's checkers: a snapshot goes in, and diagnostics or a verdict come out.

A report names the content that it judged. Silence, a timeout or a crash is never reported as clean.
"""

from lsp_agent.checkers.programs import UNSANDBOXED
from lsp_agent.checkers.service import Checks

__all__ = ["UNSANDBOXED", "Checks"]
