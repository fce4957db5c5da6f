"""Failures that are explained to a person or to the model, never shown as a traceback."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KeyNeeded:
    """An API key would solve a problem. Each front end words the advice with `with_advice`."""

    variables: tuple[str, ...]  # any one of them
    or_local_model: bool = False  # no model is set, so one that needs no key would do too


def with_advice(problem: str, key: KeyNeeded | None, *, has_key_store: bool = False) -> str:
    """Adds how to supply the key. An editor with a key store offers a button in place of a variable."""
    if key is None:
        return problem
    if has_key_store:
        return f"{problem} Set an API key, or choose a local model." if key.or_local_model else problem
    variables = " or ".join(key.variables)
    if key.or_local_model:
        return f"{problem} To use a model, set {variables}, or LSP_AGENT_MODEL=ollama:NAME."
    return f"{problem} Set {variables}."


class UserError(Exception):
    """A wrong flag, setting, path or key. The message is one line that says how to mend it."""

    def __init__(self, problem: str, key: KeyNeeded | None = None) -> None:
        super().__init__(with_advice(problem, key))
        self.problem = problem
        self.key = key


@dataclass
class ToolError(Exception):
    """A tool call or file operation that was refused. The model is sent these fields as the result."""

    error_type: str
    message: str
    suggestion: str = ""
    file: str | None = None
    line: int | None = None  # from 1, as the model reads it
    column: int | None = None

    def __str__(self) -> str:
        return self.message
