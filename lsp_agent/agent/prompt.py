"""Loads the system prompt."""

from functools import cache
from importlib.resources import files


@cache
def system_prompt() -> str:
    return files("lsp_agent.agent").joinpath("system_prompt.md").read_text(encoding="utf-8").strip()
