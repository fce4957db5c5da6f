"""Carries requests for the editor's own models to the plugin, and their replies back."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_agent.core.editor_chat import Chat, ChatReply, LentModel
from lsp_agent.core.errors import UserError
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.plugin.codec import from_json, to_json
from lsp_agent.lsp.plugin.protocol import ChatText, Done, LentModels

_LISTING_SECONDS = 30.0  # the editor may first have to start a provider's extension
Result = TypeVar("Result")


class PluginModels:
    """The `EditorModels` of a plugin that has announced `lendsModels`."""

    def __init__(self, server: EditorConnection) -> None:
        self._server = server
        self._listeners: dict[str, Callable[[str], None]] = {}  # by the id of each chat under way

    async def lent(self) -> list[LentModel]:
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                return (await self._ask("lspAgent/lentModels", Done(), LentModels)).models
        except TimeoutError:
            raise UserError(f"VS Code did not list its models within {_LISTING_SECONDS:g} seconds.") from None

    async def chat(self, chat: Chat, on_text: Callable[[str], None]) -> ChatReply:
        self._listeners[chat.id] = on_text
        try:
            return await self._ask("lspAgent/chat", chat, ChatReply)
        finally:
            del self._listeners[chat.id]

    def receive(self, streamed: ChatText) -> None:
        """Text may still arrive for a chat that has been cancelled."""
        if listener := self._listeners.get(streamed.chat):
            listener(streamed.text)

    async def _ask(self, method: str, params: Any, kind: type[Result]) -> Result:
        body = await asyncio.to_thread(to_json, params)
        request = str(uuid4())
        try:
            result = await self._server.protocol.send_request_async(method, body, request)
        except asyncio.CancelledError:
            self._server.protocol.notify(types.CANCEL_REQUEST, types.CancelParams(request))
            raise
        except JsonRpcException as error:
            raise UserError(f"VS Code could not reach its models: {error.message}") from error
        return from_json(method, result, kind)
