"""The protocols by which the inner layers reach the model and the editor."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from lsp_agent.core.editor_chat import Chat, ChatReply, LentModel
from lsp_agent.core.messages import Attempt, Delta, Found, Request, Usage
from lsp_agent.core.review import FileEdit


class Model(Protocol):
    @property
    def window(self) -> int | None:
        """The most input tokens that the model takes, where that is known."""

    async def attempt(self, request: Request, on_progress: Callable[[Delta | Usage], None]) -> Attempt:
        """Send the request once. A fault is a value; only cancellation raises.

        `on_progress` also gets the usage so far, so that a cancelled request can still be billed.
        """

    async def search(self, model: str, query: str) -> tuple[Attempt, list[Found], float]:
        """The provider's own search of the web, as a separate request. With its fee in US dollars."""

    def price(self, usage: Usage) -> float | None:
        """US dollars, or None when the price is unknown."""


class EditorModels(Protocol):
    """The models that the user's editor lends. Both methods raise `UserError`."""

    async def lent(self) -> list[LentModel]: ...

    async def chat(self, chat: Chat, on_text: Callable[[str], None]) -> ChatReply: ...


class Editor(Protocol):
    """The user's editor, through which an accept goes where it can."""

    async def share_of(self, root: Path, edits: Sequence[FileEdit]) -> list[FileEdit]:
        """The edits that it must make itself. Raises `ToolError` for one that nobody can make."""

    async def apply(self, root: Path, edits: Sequence[FileEdit]) -> None:
        """Raises `ToolError` unless every edit is known to have been made. Some may have been."""
