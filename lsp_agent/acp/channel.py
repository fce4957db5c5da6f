"""One session's line to the client. The app emits events without waiting, and their order must hold."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

from acp import Client, RequestError, schema
from pydantic import ValidationError

Update: TypeAlias = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.ConfigOptionUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
)

_NO_ANSWER = (RequestError, ConnectionError, ValidationError)

logger = logging.getLogger(__name__)


def new_id() -> str:
    """For a message or a tool call. A client may still hold those of an earlier process."""
    return secrets.token_hex(6)


class Channel:
    def __init__(self, client: Client, session: str, *, has_forms: bool) -> None:
        self.session = session
        self.has_forms = has_forms
        self._client = client
        self._queue: asyncio.Queue[Update] = asyncio.Queue()
        self._sending = asyncio.create_task(self._send_all())

    def send(self, *updates: Update) -> None:
        for update in updates:
            self._queue.put_nowait(update)

    async def flush(self) -> None:
        await self._queue.join()

    async def choose(
        self, call: schema.ToolCallStart, options: Sequence[schema.PermissionOption]
    ) -> str | None:
        """Asks for permission for a call that has been sent. Returns the id of one of the options, if any."""
        await self.flush()
        # Some clients draw only what the request itself holds.
        asked = schema.ToolCallUpdate(
            tool_call_id=call.tool_call_id,
            title=call.title,
            kind=call.kind,
            content=call.content,
            locations=call.locations,
        )
        try:
            response = await self._client.request_permission(
                session_id=self.session, tool_call=asked, options=list(options)
            )
        except _NO_ANSWER as error:
            logger.warning("The client did not answer a request for permission: %s", error)
            return None
        chosen = response.outcome.option_id if isinstance(response.outcome, schema.AllowedOutcome) else None
        return next((option.option_id for option in options if option.option_id == chosen), None)

    async def fill_in(self, message: str, form: schema.ElicitationSchema) -> dict[str, object]:
        """The values that the user gave, which are none if they declined."""
        await self.flush()
        mode = schema.ElicitationFormSessionMode(session_id=self.session, requested_schema=form)
        try:
            response = await self._client.create_elicitation(message=message, mode=mode)
        except _NO_ANSWER as error:
            logger.warning("The client did not answer a form: %s", error)
            return {}
        return dict(response.content or {}) if isinstance(response, schema.AcceptElicitationResponse) else {}

    def close(self) -> None:
        self._sending.cancel()

    async def _send_all(self) -> None:
        while True:
            update = await self._queue.get()
            with suppress(ConnectionError):
                await self._client.session_update(session_id=self.session, update=update)
            self._queue.task_done()
