"""The LSP request handlers. The rest of the program loads after `initialize` has been answered."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable, Generator
from typing import TYPE_CHECKING, Any

from cattrs import Converter
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage, lsp_method

from lsp_agent import __version__
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.lsp.connection import EditorConnection, plain_message
from lsp_agent.lsp.documents import Document, file_of, quirks_of
from lsp_agent.lsp.json_rpc import StrictProtocol
from lsp_agent.lsp.names import COMMANDS, SETTINGS_SECTION
from lsp_agent.lsp.plugin.protocol import METHODS, VERSION, Method

if TYPE_CHECKING:
    from lsp_agent.lsp.bridge import Bridge


class RequestFailed(JsonRpcException):
    """A refusal whose message is for the user."""

    CODE = types.LSPErrorCodes.RequestFailed.value


class _Protocol(StrictProtocol):
    """Hands documents to our own store, in the order in which they arrive."""

    _server: "AgentServer"

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        result.capabilities.experimental = {SETTINGS_SECTION: {"version": VERSION}}
        return result

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        if document := self._server.documents.open(params.text_document):
            self._server.document_changed(document)
            self._server.with_bridge(lambda bridge: bridge.document_opened(document.file))

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self._server.document_changed(self._server.documents.change(params))

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._server.document_changed(self._server.documents.close(params.text_document.uri))


class AgentServer(EditorConnection):
    """Adds the bridge to the app, which is loaded on first use because its imports are slow."""

    protocol: _Protocol

    def __init__(self) -> None:
        super().__init__("lsp-agent", __version__, protocol_cls=_Protocol, converter_factory=_converter)
        self.loaded: Bridge | None = None

    async def bridge(self) -> "Bridge":
        if self.loaded is None:
            module = await asyncio.to_thread(importlib.import_module, "lsp_agent.lsp.bridge")
            self.loaded = self.loaded or module.Bridge(self)
        return self.loaded

    def with_bridge(self, work: Callable[["Bridge"], Awaitable[None]]) -> None:
        async def when_loaded() -> None:
            await work(await self.bridge())

        self.in_background(when_loaded())

    def document_changed(self, document: Document | None) -> None:
        if document and self.loaded:
            self.loaded.document_changed(document.file)

    def show_error(self, error: BaseException) -> None:
        if self.has_plugin and self.loaded:
            self.loaded.plugin.show_error(error)
        else:
            super().show_error(error)

    async def close(self) -> None:
        if self.loaded:
            await self.loaded.stop_sessions()
        await self.cancel_tasks()
        if self.loaded:
            await self.loaded.app.close()


def create_server() -> AgentServer:
    server = AgentServer()
    kinds = [types.CodeActionKind.QuickFix, types.CodeActionKind.RefactorRewrite]
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=kinds))(
        _actions
    )
    for method, handler in _HANDLERS.items():
        server.feature(method)(handler)
    for name in COMMANDS:
        server.command(name)(_command_handler(name))
    for plugin_method in METHODS:
        if plugin_method.sender == "editor":
            server.feature(plugin_method.name)(_plugin_handler(plugin_method))
    return server


def _converter() -> Converter:
    """pygls would turn the parameters of our own methods into named tuples, and rename some fields."""
    converter = converters.get_converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage):
        converter.register_structure_hook(kind, lambda fields, kind: kind(**{"params": None, **fields}))
    converter.register_structure_hook(JsonRPCResponseMessage, lambda fields, kind: kind(**fields))
    return converter


def _plugin_handler(method: Method) -> Callable[..., Any]:
    def notice(ls: AgentServer, params: Any) -> None:
        ls.with_bridge(lambda bridge: bridge.requests.handle(method.name, params))

    async def answer(ls: AgentServer, params: Any) -> Any:
        try:
            return await (await ls.bridge()).requests.handle(method.name, params)
        except (UserError, ToolError) as error:
            raise RequestFailed(plain_message(str(error))) from None

    return answer if method.result else notice


def _initialize(ls: AgentServer, params: types.InitializeParams) -> None:
    ls.documents.encoding = types.PositionEncodingKind(ls.workspace.position_encoding).value
    folders = [folder.uri for folder in params.workspace_folders or ()]
    if not folders and ls.workspace.root_uri:
        folders = [ls.workspace.root_uri]
    for uri in folders:
        ls.documents.add_folder(uri)
    ls.documents.quirks = quirks_of(params.client_info.name if params.client_info else "")
    experimental = params.capabilities.experimental
    ls.has_plugin = isinstance(experimental, dict) and SETTINGS_SECTION in experimental
    announced = experimental.get(SETTINGS_SECTION) if isinstance(experimental, dict) else None
    if isinstance(announced, dict):
        ls.plugin_stores_keys = bool(announced.get("storesKeys"))
        ls.plugin_shows_questions = bool(announced.get("showsQuestions"))
        ls.plugin_takes_deltas = bool(announced.get("takesDeltas"))
        ls.plugin_lends_models = bool(announced.get("lendsModels"))
        ls.documents.folders_are_hints = bool(announced.get("foldersAreHints"))
    options = params.initialization_options
    if isinstance(options, dict):
        ls.settings = options.get("settings") or {}


def _initialized(ls: AgentServer, _: types.InitializedParams) -> None:
    ls.with_bridge(lambda bridge: bridge.restore(ls.documents.folders))
    if ls.capability("workspace.did_change_watched_files.dynamic_registration"):
        ls.in_background(_watch_files(ls))


async def _watch_files(ls: AgentServer) -> None:
    options = {"watchers": [{"globPattern": "**/*"}]}
    watch = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
    try:
        await ls.client_register_capability_async(types.RegistrationParams([watch]))
    except JsonRpcException as error:
        cost = "Changes made outside the editor are noticed only when you type or accept."
        ls.show(types.MessageType.Warning, f"lsp-agent: the editor cannot watch files ({error}). {cost}")


def _folders_changed(ls: AgentServer, params: types.DidChangeWorkspaceFoldersParams) -> None:
    for folder in params.event.removed:
        ls.documents.remove_folder(folder.uri)
    added = [root for folder in params.event.added if (root := ls.documents.add_folder(folder.uri))]
    ls.with_bridge(lambda bridge: bridge.restore(added))


def _settings_changed(ls: AgentServer, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and SETTINGS_SECTION in params.settings:
        ls.settings = params.settings[SETTINGS_SECTION] or {}
        if ls.loaded:
            ls.loaded.diagnostics.refresh()


def _saved(ls: AgentServer, params: types.DidSaveTextDocumentParams) -> None:
    if ls.loaded and (file := file_of(params.text_document.uri)):
        ls.loaded.app.files_changed(file)


def _files_changed(ls: AgentServer, params: types.DidChangeWatchedFilesParams) -> None:
    ls.with_bridge(lambda bridge: bridge.files_changed([change.uri for change in params.changes]))


def _progress_cancelled(ls: AgentServer, params: types.WorkDoneProgressCancelParams) -> None:
    ls.with_bridge(lambda bridge: bridge.cancel_progress(params.token))


async def _actions(ls: AgentServer, params: types.CodeActionParams) -> types.CodeActionResult:
    actions = await (await ls.bridge()).code_actions(params)
    support = ls.capability("text_document.code_action")
    if support and not support.code_action_literal_support:
        return [action.command for action in actions if action.command]
    return actions


def _command_handler(name: str) -> Callable[..., None]:
    def handle(ls: AgentServer, *arguments: Any) -> None:
        """Returns at once: some editors give up on a command after twenty seconds."""
        ls.with_bridge(lambda bridge: bridge.execute(name, arguments[0] if arguments else {}))

    return handle


_HANDLERS: dict[str, Callable[..., None]] = {
    types.INITIALIZE: _initialize,
    types.INITIALIZED: _initialized,
    types.TEXT_DOCUMENT_DID_SAVE: _saved,
    types.WINDOW_WORK_DONE_PROGRESS_CANCEL: _progress_cancelled,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: _settings_changed,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: _files_changed,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: _folders_changed,
}
