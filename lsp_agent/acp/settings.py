"""What a client can set: the config options that it shows, and the MCP servers that it passes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, get_args

from acp import schema
from pydantic import ValidationError

from lsp_agent.acp.content import one_line
from lsp_agent.app.app import App
from lsp_agent.config.endpoints import suggested_models
from lsp_agent.config.settings import McpSettings
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Effort, Json
from lsp_agent.view.models import model_sources, window_in_words

McpServer: TypeAlias = (
    schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio
)
ConfigOption: TypeAlias = schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean

_DEFAULT = "default"
_LIST = "list "  # and a provider. No provider's name has a space.
_MODES = {"review": "Review each edit", "accept_verified": "Accept verified edits"}
_EFFORTS = {_DEFAULT: "Default", **{effort: effort.capitalize() for effort in get_args(Effort)}}


class ConfigOptions:
    """They hold for one session, and beat every other setting."""

    def __init__(self, app: App, root: Path) -> None:
        self._app = app
        self._root = root
        self._models: dict[str, str] = {}  # kept, or the user's own would go once another is chosen
        self._lists: dict[str, str] = {}  # the entries that ask a provider for its models

    async def current(self) -> list[ConfigOption]:
        settings, model, _ = await self._app.model_in_use(self._root)
        for name in filter(None, (model, *suggested_models(settings))):
            self._models.setdefault(name, name)
        self._lists = {
            _LIST + source.provider: f"List the models of {source.title}…"
            for source in model_sources(settings)
        }
        models = self._models if model else {_DEFAULT: "No model is set", **self._models}
        return [
            _select("model", "model", model or _DEFAULT, models | self._lists),
            _select("effort", "thought_level", settings.effort or _DEFAULT, _EFFORTS),
            _select("mode", "mode", settings.mode, _MODES),
        ]

    async def choose(self, name: str, value: str | bool) -> None:
        await self.current()
        if name == "model" and isinstance(value, str) and value in self._lists:
            await self._add_models(value.removeprefix(_LIST))
            return
        offered = {"model": [_DEFAULT, *self._models], "effort": [*_EFFORTS], "mode": [*_MODES]}
        if name not in offered:
            raise UserError(f"There is no option {name!r}. There are: {', '.join(offered)}.")
        if value not in offered[name]:
            raise UserError(f"The {name} cannot be {value!r}. Choose one of: {', '.join(offered[name])}.")
        if value == _DEFAULT:
            self._app.chosen.pop(name, None)
        else:
            self._app.chosen[name] = value

    async def _add_models(self, provider: str) -> None:
        """Only on request: a session must open at once, whatever a server does."""
        offered, problems = await self._app.offered_models(self._root, provider)
        if not offered:
            raise UserError(" ".join(problems) or f"{provider} lists no models.")
        for model in offered:
            self._models[model.id] = f"{model.id} ({window_in_words(model)})" if model.window else model.id


def mcp_settings(servers: Sequence[McpServer], own: Iterable[str]) -> tuple[dict[str, Json], list[str]]:
    """The `mcp` setting for the client's servers, and a warning for each that cannot be used."""
    taken = set(own)
    usable, warnings = {}, []
    for server in servers:
        entry = _entry(server)
        if server.name in taken:
            reason = "another server has that name"
        elif entry is None:
            reason = "lsp-agent speaks stdio, http and sse"
        else:
            try:
                McpSettings.model_validate(entry)
            except ValidationError as errors:
                reason = errors.errors()[0]["msg"].removeprefix("Value error, ")
            else:
                usable[server.name] = entry
                taken.add(server.name)
                continue
        warnings.append(f"Your editor's MCP server {server.name} is not used: {reason}.")
    return usable, warnings


def _entry(server: McpServer) -> Json | None:
    match server:
        case schema.McpServerStdio():
            variables = {each.name: each.value for each in server.env}
            return {"command": server.command, "args": server.args, "env": variables}
        case schema.HttpMcpServer() | schema.SseMcpServer():
            headers = {each.name: each.value for each in server.headers}
            return {"url": server.url, "headers": headers, "sse": server.type == "sse"}
    return None


def _select(name: str, category: str, current: str, choices: Mapping[str, str]) -> ConfigOption:
    return schema.SessionConfigOptionSelect(
        id=name,
        name=name.capitalize(),
        category=category,
        current_value=current,
        options=[
            schema.SessionConfigSelectOption(value=value, name=one_line(label))
            for value, label in choices.items()
        ],
    )
