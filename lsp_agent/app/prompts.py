"""Pending prompts: questions that wait for the user's answer."""

import asyncio
import secrets
from collections.abc import Callable

from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Asked, Event, Settled
from lsp_agent.core.questions import Question


class PendingPrompts:
    def __init__(self, emit: Callable[[Event], None], *, can_ask: bool, offers_trust: bool) -> None:
        self.offers_trust = can_ask and offers_trust
        self._emit = emit
        self.can_ask = can_ask
        self._open: dict[str, tuple[Asked, asyncio.Future[str | None]]] = {}

    async def ask(self, question: Question, session: str | None) -> str | None:
        """Puts a question to the user. Returns None when nobody answers."""
        if not self.can_ask:
            return None
        asked = Asked(secrets.token_hex(4), session, question)
        answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._open[asked.id] = asked, answer
        try:
            self._emit(asked)
            return await answer
        finally:
            self._open.pop(asked.id, None)
            self._emit(Settled(asked.id))

    def answer(self, name: str, text: str | None) -> None:
        if name not in self._open:
            raise UserError("That question is no longer open.")
        asked, answer = self._open[name]
        if text is not None and asked.question.kind != "question" and text not in asked.question.options:
            raise UserError(f"Answer with one of: {', '.join(asked.question.options)}.")
        del self._open[name]
        if not answer.cancelled():
            answer.set_result(text)

    def waiting_for_words(self, session: str) -> str | None:
        """The id of the session's open question, if a typed message can answer it."""
        theirs = (asked for asked, _ in self._open.values() if asked.session == session)
        return next((asked.id for asked in theirs if asked.question.kind == "question"), None)

    def close(self) -> None:
        self.can_ask = False
        for name in tuple(self._open):
            self.answer(name, None)
