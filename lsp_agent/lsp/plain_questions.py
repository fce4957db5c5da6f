"""Puts a question with nothing but standard LSP, for editors that have no plugin."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_agent.core.commands import Answer, Command
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Asked
from lsp_agent.lsp.connection import EditorConnection, plain_message
from lsp_agent.lsp.plain import LONGEST_MESSAGE, PlainPresenter
from lsp_agent.view.questions import OpenQuestions

_OPENING_SECONDS = 5
_HOW_TO_ANSWER = "Answer in the editor's message, or go back to your code and open the code actions."


class PlainQuestions:
    def __init__(
        self,
        server: EditorConnection,
        presenter: PlainPresenter,
        questions: OpenQuestions,
        send: Callable[[Command], Awaitable[None]],
    ) -> None:
        self.seen: set[str] = set()  # those that were opened as a document
        self._server = server
        self._presenter = presenter
        self._questions = questions
        self._send = send

    async def put(self, name: str) -> None:
        if (asked := self._questions.by_id.get(name)) is None:
            return
        question = asked.question
        if not question.options:  # LSP cannot ask for words, so the turn ends and waits for a follow-up
            await self._answer(name, None)
            return
        message = f"lsp-agent: {question.text} {question.detail}".strip()
        # Editors cut a long message short and join its lines, and we take the links out of it.
        if len(message) > LONGEST_MESSAGE or "\n" in message or message != plain_message(message):
            if not await self._open(asked):
                return
            message = f"lsp-agent: {question.text[:LONGEST_MESSAGE]} Read all of it in {_file_name(asked)}."
        choices = [types.MessageActionItem(title=option) for option in question.options]
        params = types.ShowMessageRequestParams(
            type=types.MessageType.Warning, message=plain_message(message), actions=choices
        )
        try:
            choice = await self._server.window_show_message_request_async(params)
        except JsonRpcException:
            self._server.show(params.type, "lsp-agent needs you: answer its question from the code actions.")
            return
        await self._answer(name, choice.title if choice and choice.title in question.options else None)

    async def show(self, name: str) -> None:
        if name not in self._questions.by_id:
            raise UserError("That question is no longer open.")
        await self._open(self._questions.by_id[name])

    async def _open(self, asked: Asked) -> bool:
        """What cannot be shown whole is declined."""
        question = asked.question
        lines = [question.text, "", *(f"| {line}" for line in question.detail.split("\n") if question.detail)]
        lines += ("", *(f"- {option}" for option in question.options), "", _HOW_TO_ANSWER, "")
        with suppress(TimeoutError, OSError):
            opening = self._presenter.open(_file_name(asked), "\n".join(lines), focus=True)
            if await asyncio.wait_for(opening, _OPENING_SECONDS):
                self.seen.add(asked.id)
                return True
        message = "lsp-agent: This editor cannot show all of the agent's question, so it was left unanswered."
        self._server.show(types.MessageType.Warning, message)
        await self._answer(asked.id, None)
        return False

    async def _answer(self, name: str, text: str | None) -> None:
        if name in self._questions.by_id:  # a message cannot be withdrawn, so it may outlast its question
            await self._send(Answer(name, text))


def _file_name(asked: Asked) -> str:
    return f"question-{asked.id}.txt"
