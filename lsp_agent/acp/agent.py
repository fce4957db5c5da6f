"""The protocol's methods: the handshake, and opening, listing and routing to sessions."""

import asyncio
import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema
from acp.connection import StreamDirection, StreamEvent

from lsp_agent import __version__
from lsp_agent.acp.channel import Channel
from lsp_agent.acp.content import one_line
from lsp_agent.acp.message import Block
from lsp_agent.acp.session import Session
from lsp_agent.acp.settings import McpServer
from lsp_agent.app.history import History, PastSession, roots_with_sessions, unused_session_id
from lsp_agent.core.errors import UserError
from lsp_agent.core.text import well_formed
from lsp_agent.project.root import find_root

_PAGE = 50
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(embedded_context=True, image=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
    ),
)


class Agent:
    """The SDK calls these by name, with each field of a request as a keyword."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._has_forms = False

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    def observe(self, event: StreamEvent) -> None:
        """A client drops a new session's updates until it has the response that names the session."""
        result = event.message.get("result") if event.direction is StreamDirection.OUTGOING else None
        if isinstance(result, dict) and (session := self._sessions.get(result.get("sessionId", ""))):
            session.announce_commands()

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        elicitation = client_capabilities.elicitation if client_capabilities else None
        self._has_forms = elicitation is not None and elicitation.form is not None
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            auth_methods=[],
            agent_info=schema.Implementation(name="lsp-agent", version=__version__),
        )

    async def new_session(self, cwd: str, **wanted: Any) -> schema.NewSessionResponse:
        with _explained():
            folder, root = await asyncio.to_thread(_folder_and_root, cwd)
            session = await self._open(unused_session_id(), root, folder, **wanted)
        return schema.NewSessionResponse(
            session_id=session.id, config_options=await session.options.current()
        )

    async def load_session(self, cwd: str, session_id: str, **wanted: Any) -> schema.LoadSessionResponse:
        with _explained():
            folder, root = await asyncio.to_thread(_folder_and_root, cwd)
            root = await asyncio.to_thread(_root_of, session_id, root)
            if session_id in self._sessions:  # the client has dropped what it showed
                await self.close_session(session_id)
            session = await self._open(session_id, root, folder, **wanted)
            await session.load()
        options = await session.options.current()
        session.announce_commands()
        return schema.LoadSessionResponse(config_options=options)

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        with _explained():
            if cursor and not (cursor.isdecimal() and len(cursor) < 10):
                raise UserError("That cursor is not from a list of sessions.")
            start = int(cursor or 0)
            found = await asyncio.to_thread(list, islice(_stored(cwd), start, start + _PAGE + 1))
        return schema.ListSessionsResponse(
            sessions=found[:_PAGE], next_cursor=str(start + _PAGE) if found[_PAGE:] else None
        )

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        options = self._session(session_id).options
        with _explained():
            await options.choose(config_id, value)
        return schema.SetSessionConfigOptionResponse(config_options=await options.current())

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        with _explained():
            return schema.PromptResponse(stop_reason=await self._session(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def close_session(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.pop(session_id, None):
            await session.close()

    async def close(self) -> None:
        await asyncio.gather(*map(self.close_session, tuple(self._sessions)))

    async def _open(
        self,
        name: str,
        root: Path,
        folder: Path,
        mcp_servers: Sequence[McpServer] | None = None,
        config_options: Sequence[schema.InitialSessionConfigOption1 | schema.InitialSessionConfigOption2]
        | None = None,
        additional_directories: Sequence[str] | None = None,
        system_prompt: schema.SystemPrompt | None = None,
        **_: Any,
    ) -> Session:
        channel = Channel(self._client, name, has_forms=self._has_forms)
        session = self._sessions[name] = Session(channel, root, folder)
        try:
            await session.use_servers(mcp_servers or ())
            for option in config_options or ():
                await session.options.choose(option.config_id, option.value)
        except BaseException:
            await self.close_session(name)
            raise
        if additional_directories:
            session.notify(
                f"A session has one project, so it leaves out {', '.join(additional_directories)}."
            )
        if system_prompt:
            session.notify("Your editor's system prompt is not used. Put instructions in AGENTS.md.")
        return session

    def _session(self, name: str) -> Session:
        if name not in self._sessions:
            raise RequestError.session_not_found(name)
        return self._sessions[name]


@contextmanager
def _explained() -> Iterator[None]:
    """A client shows an error's message, which the SDK would reduce to "Internal error"."""
    try:
        yield
    except UserError as error:
        raise RequestError(RequestError.invalid_params().code, one_line(str(error))) from error


def _folder_and_root(cwd: str) -> tuple[Path, Path]:
    folder = Path(cwd)
    if not (folder.is_absolute() and folder.is_dir()):
        raise UserError(f"{cwd} is not the absolute path of a folder.")
    return folder.resolve(), find_root(folder.resolve())


def _root_of(session: str, root: Path) -> Path:
    """The app also takes "last" and a sub-agent's log, which are not sessions to a client."""
    for store in History(root).stores():
        if session in store.sessions():
            return store.root
    raise RequestError.session_not_found(session)


def _stored(cwd: str | None) -> Iterator[schema.SessionInfo]:
    """The sessions of a folder's project or of all projects, the latest first. This reads the disk."""
    if cwd:
        folders = {_folder_and_root(cwd)[1]: cwd}
    else:
        folders = {root: str(root) for root in map(find_root, filter(Path.is_dir, roots_with_sessions()))}

    def of_project(root: Path) -> Iterator[schema.SessionInfo]:
        for each in History(root).sessions():
            if isinstance(each, PastSession):
                yield schema.SessionInfo(
                    session_id=each.id,
                    cwd=well_formed(folders[root]),
                    title=one_line(each.title),
                    updated_at=datetime.fromtimestamp(each.updated, UTC).isoformat(),
                )

    yield from heapq.merge(*map(of_project, folders), key=lambda each: each.updated_at or "", reverse=True)
