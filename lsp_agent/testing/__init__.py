"""The project's tests, run on a draft. Only a failure that the draft is answerable for counts."""

from lsp_agent.testing.reports import runner_variables
from lsp_agent.testing.runner import TestSuite, judge_tests

__all__ = ["TestSuite", "judge_tests", "runner_variables"]
