"""The project's tests, run on a draft. Only a failure that the draft is answerable for counts."""

from lsp_agent.suites.judging import Suite, judge_suite
from lsp_agent.suites.reading import runner_variables

__all__ = ["Suite", "judge_suite", "runner_variables"]
