"""Downstream checkers: a snapshot goes in, and diagnostics or a verdict come out.

A report names the content that it judged. Silence, a timeout or a crash is never reported as clean.
"""

from lsp_agent.checkers.checks import Checks
from lsp_agent.checkers.choice import UNSANDBOXED, project_programs

__all__ = ["UNSANDBOXED", "Checks", "project_programs"]
