"""MCP servers, from `.mcp.json`, `.vscode/mcp.json`, a plugin or our own settings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from lsp_agent import process
from lsp_agent.config.settings import McpSettings
from lsp_agent.core.messages import Json
from lsp_agent.extensions.files import Source
from lsp_agent.guidance.front_matter import Unusable

_VARIABLE = re.compile(r"\$\{(?:(env|input):)?([\w.-]+)(?::-([^}]*))?\}")
_MAX_DESCRIPTION = 200
_TYPES = ("stdio", "local", "http", "streamable-http", "remote", "sse")


def server_entries(source: Source) -> Json:
    """A plugin's own file may leave the outer key out."""
    has_a_key = {"mcpServers", "servers", "hooks"} & source.content.keys()
    is_bare = source.plugin and source.file.name != "hooks.json" and not has_a_key
    return source.content if is_bare else source.table("mcpServers") | source.table("servers")


def server_of(entry: object) -> McpSettings:
    """Keys that only other programs know are passed over. Raises `Unusable`."""
    if not isinstance(entry, dict):
        raise Unusable("is not an object")
    if (kind := str(entry.get("type", "stdio"))) not in _TYPES:
        raise Unusable(f"has the type {kind}; lsp-agent speaks stdio, http and sse")
    if "envFile" in entry:
        raise Unusable("has an envFile, which is not read; name its variables in env")
    known = {
        key: value for key, value in entry.items() if key in McpSettings.model_fields and key != "timeout"
    }
    known["description"] = str(known.get("description") or "")[:_MAX_DESCRIPTION]
    try:
        return McpSettings.model_validate(
            {"enabled": not entry.get("disabled"), **known, "sse": kind == "sse"}
        )
    except ValidationError as errors:
        error = errors.errors()[0]
        place = ".".join(map(str, error["loc"]))
        message = error["msg"].removeprefix("Value error, ")
        raise Unusable(f"is wrong{place and f' at {place}'}: {message}") from errors


def expanded(server: McpSettings, root: Path, plugin: Path | None) -> McpSettings:
    """With its variables filled in. Raises `Unusable`."""
    places = {
        **dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR"), str(root)),
        "workspaceFolderBasename": root.name,
        "userHome": str(Path.home()),
        "pathSeparator": os.sep,
        **({"CLAUDE_PLUGIN_ROOT": str(plugin)} if plugin else {}),
    }

    def fill(text: str) -> str:
        return _VARIABLE.sub(lambda found: _value(found, places), text)

    texts = {name: fill(text) for name in ("command", "cwd", "url") if (text := getattr(server, name))}
    tables = {name: {k: fill(v) for k, v in getattr(server, name).items()} for name in ("env", "headers")}
    return server.model_copy(update={**texts, **tables, "args": tuple(map(fill, server.args))})


def started_in(folder: Path, server: McpSettings) -> McpSettings:
    """The server with its relative paths starting from a folder other than the root."""
    if not server.command:
        return server
    is_on_path = Path(server.command).name == server.command
    command = server.command if is_on_path else str(folder / server.command)
    return server.model_copy(update={"command": command, "cwd": str(folder / (server.cwd or "."))})


def _value(found: re.Match[str], places: Mapping[str, str]) -> str:
    kind, name, default = found.groups()
    if not kind and name in places:
        return places[name]
    variable = re.sub(r"\W", "_", name).upper() if kind == "input" else name
    if process.is_provider_variable(variable):
        raise Unusable(f"asks for {variable}, but a model provider's key is never given to a server")
    if (value := os.environ.get(variable) or default) is None:
        raise Unusable(f"needs the environment variable {variable}")
    return value
