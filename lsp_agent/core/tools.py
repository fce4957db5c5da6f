"""What a tool call gives back. Tools return values; only the loop writes the log."""

from dataclasses import dataclass

from lsp_agent.core.draft import Change, Shown


@dataclass(frozen=True)
class ToolOutcome:
    text: str
    changes: tuple[Change, ...] = ()
    shown: tuple[Shown, ...] = ()
    done: str | None = None  # the closing summary, if the model says that this is its last edit
