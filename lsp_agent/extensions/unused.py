"""Names what lsp-agent does not act on in files that were written for other agents, for `doctor`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lsp_agent.config.settings import McpSettings
from lsp_agent.extensions.files import Source
from lsp_agent.extensions.servers import server_entries
from lsp_agent.guidance.front_matter import Unusable

_SETTINGS = {"$schema", "hooks", "permissions", "disableAllHooks", "disabledMcpjsonServers"}
_MANIFEST = {"hooks", "mcpServers", "commands", "skills", "agents", "$schema"}
_ABOUT_A_PLUGIN = {
    "name",
    "version",
    "description",
    "author",
    "homepage",
    "repository",
    "license",
    "keywords",
}
_SERVER = {*McpSettings.model_fields, "type", "disabled"} - {"timeout"}
_HOOK = {"type", "command", "args", "timeout", "if", "async"}
# These have servers, hooks or rules on what may be read, for an agent whose format we do not read.
_UNREAD_FILES = (
    *(".cursor/mcp.json", ".cursor/hooks.json", ".cursor/cli.json", ".cursorignore", ".github/hooks"),
    *(".codex/config.toml", ".codex/rules", ".gemini/settings.json", ".geminiignore", ".aiexclude"),
    *(".kiro", ".windsurf", ".roo", ".continue", ".aiderignore", "opencode.json", "opencode.jsonc"),
)


def unread_files(folder: Path) -> Iterator[str]:
    """This reads the disk."""
    return (f"{folder / name}: all of it" for name in _UNREAD_FILES if (folder / name).exists())


def unused_in(source: Source) -> Iterator[str]:
    content, name = source.content, source.file.name
    keys: list[str] = []
    if name.startswith("settings"):
        keys += (key for key in content if key not in _SETTINGS)
        keys += (
            f"permissions.{key}" for key in _keys(content.get("permissions")) if key not in ("deny", "ask")
        )
    elif name == "plugin.json":
        keys += (key for key in content if key not in _MANIFEST | _ABOUT_A_PLUGIN)
    elif not source.plugin:
        keys += (
            key for key in content if key not in ("mcpServers", "servers", "hooks", "description", "$schema")
        )
    try:
        for server, entry in server_entries(source).items() if source.has_servers else ():
            keys += (f"{key} of the MCP server {server}" for key in _keys(entry) if key not in _SERVER)
        for event, groups in source.table("hooks").items():
            hooks = (hook for group in _objects(groups) for hook in _objects(group.get("hooks")))
            keys += (f"{key} of a {event} hook" for hook in hooks for key in hook if key not in _HOOK)
    except Unusable:
        pass  # the file is named as skipped
    if keys:
        yield f"{source.file}: {', '.join(dict.fromkeys(keys))}"


def _keys(value: object) -> list[str]:
    return [key for key in value if value[key] not in ([], {}, None)] if isinstance(value, dict) else []


def _objects(value: object) -> list[Mapping[str, object]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
