"""The project's tests, run on a draft: whether they pass, and whether they test the change itself."""

from lsp_agent.testing.service import Tester
from lsp_agent.testing.suites import Plan, Suite, all_suites, plan_for

__all__ = ["Plan", "Suite", "Tester", "all_suites", "plan_for"]
