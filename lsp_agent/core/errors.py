"""Failures that are explained to a person or to the model, never shown as a traceback."""

from dataclasses import dataclass


class UserError(Exception):
    """A wrong flag, setting, path or key. The message is one line that says how to mend it."""


@dataclass
class Refusal(Exception):
    """An operation that was not carried out. A tool call that raises it fails with these fields."""

    error_type: str
    message: str
    suggestion: str = ""
    file: str | None = None
    line: int | None = None  # from 1, as the model reads it
    column: int | None = None

    def __str__(self) -> str:
        return self.message
