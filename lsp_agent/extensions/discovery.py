"""Gathers the project's extensions, the user's and the plugins'. These calls block."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from lsp_agent.config.claude_rules import claude_rules
from lsp_agent.config.home import installed_plugins
from lsp_agent.config.settings import McpSettings, Settings
from lsp_agent.core.messages import Json
from lsp_agent.extensions.commands import UserCommand, load_command
from lsp_agent.extensions.files import Source, read_json
from lsp_agent.extensions.hooks import Hook, hooks_of
from lsp_agent.extensions.servers import expanded, server_entries, server_of, started_in
from lsp_agent.extensions.unused import unread_files, unused_in
from lsp_agent.extensions.workflows import parse_workflow
from lsp_agent.guidance.front_matter import Unusable, read_markdown
from lsp_agent.guidance.plugin_folders import MANIFEST, plugin_places
from lsp_agent.guidance.skills import tidy_name

MAX_FILES = 2000
MEMBER_LINE = re.compile(r"in .+?/: ")  # how `in_member` starts a line
_SHARED_FILES = (".lsp-agent/hooks.json", ".claude/settings.json", ".codex/hooks.json")
_PROJECT_FILES = (".vscode/mcp.json", ".mcp.json", *_SHARED_FILES, ".claude/settings.local.json")
_BUILT_IN = Path(__file__).with_name("workflows_built_in")


@dataclass
class Extensions:
    servers: dict[str, McpSettings] = field(default_factory=dict)
    hooks: list[Hook] = field(default_factory=list)
    commands: dict[str, UserCommand] = field(default_factory=dict)
    workflows: dict[str, str] = field(default_factory=dict)  # the text of each
    problems: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # fields and rules of other agents that have no effect
    awaits_trust: bool = False  # the project has servers or hooks that are left out


def find_extensions(
    root: Path,
    settings_folder: Path,
    settings: Settings,
    trusted: Collection[str],
    members: Sequence[Path] = (),
) -> Extensions:
    """Of two with one name, a member's wins, then the root's, the user's and a plugin's."""
    found = Extensions()
    plugins = installed_plugins(settings_folder)
    users = (settings_folder / "hooks.json", *map(Path.home().joinpath, _SHARED_FILES))
    sources = [source for plugin in plugins for source in plugin_sources(plugin, found.problems)]
    sources += _read(users, None, found.problems)
    manifests = [each for plugin in plugins for each in _read([plugin / MANIFEST], plugin, [])]
    described = [*manifests, *(source for source in sources if source.file.name != "plugin.json")]
    # Held against what was trusted, since an accept or a checkout may have changed them a moment ago.
    for folder in (root, *reversed(members)):
        projects = _read([folder / name for name in _PROJECT_FILES], None, found.problems)
        described += projects
        found.unused += unread_files(folder)
        if set(in_member(root, folder, what_runs(projects))) <= set(trusted):
            sources += (replace(source, member=None if folder == root else folder) for source in projects)
        else:
            found.awaits_trust = True
    found.unused += (
        *claude_rules(root, members).unused,
        *(line for each in described for line in unused_in(each)),
    )
    own = {name: server.model_dump(exclude_unset=True) for name, server in settings.mcp.items()}
    for source in sources:
        try:
            found.hooks += hooks_of(source, found.problems)
            if source.has_servers:
                _add_servers(found, server_entries(source), source, root)
            _require_its_key(source)
        except Unusable as error:
            found.problems.append(f"{source.file} is skipped: it {error}")
    for source in (source for source in sources if not source.plugin):
        disabled = source.content.get("disabledMcpjsonServers")
        if isinstance(disabled, list):
            found.servers = {name: server for name, server in found.servers.items() if name not in disabled}
    _add_servers(found, own, None, root)
    for source in sources:
        if source.content.get("disableAllHooks") is True and not source.plugin:
            # A project cannot turn off the user's own guards.
            kept = (h for h in found.hooks if h.plugin or h.file in users or h.member != source.member)
            found.hooks = [] if source.file in users else list(kept)
    found.hooks = [
        *{(h.event, h.matcher, h.condition, h.command, h.plugin, h.member): h for h in found.hooks}.values()
    ]
    _add_commands(found, (*members, root), settings_folder, plugins)
    found.problems = [problem.removeprefix(f"{root}{os.sep}") for problem in found.problems]
    found.unused = [line.removeprefix(f"{root}{os.sep}") for line in found.unused]
    return found


def _require_its_key(source: Source) -> None:
    """Without it, the file would do nothing, and say nothing."""
    name, content = source.file.name, source.content
    if name == "hooks.json" and "hooks" not in content:
        raise Unusable('has no "hooks" key at the top level')
    if name.endswith("mcp.json") and not (source.plugin or {"mcpServers", "servers"} & content.keys()):
        raise Unusable('has no "mcpServers" key at the top level')


def project_wants(root: Path) -> list[str]:
    return what_runs(_read([root / name for name in _PROJECT_FILES], None, []))


def in_member(root: Path, folder: Path, lines: Iterable[str]) -> list[str]:
    """The lines of `what_runs` with their folder in front, since the same command runs another file there."""
    prefix = "" if folder == root else f"in {folder.relative_to(root).as_posix()}/: "
    return [prefix + line for line in lines]


def what_runs(sources: Sequence[Source]) -> list[str]:
    """A line for each server and hook, with all that bears on what it does."""
    lines: list[str] = []
    for source in sources:
        try:
            lines += (f"the hook {hook}" for hook in hooks_of(source, []))
            entries = server_entries(source) if source.has_servers else {}
            lines += (f"the MCP server {name}: {json.dumps(entry)}" for name, entry in entries.items())
        except Unusable:
            continue  # and so nothing of it is run
    return lines


def plugin_sources(plugin: Path, problems: list[str]) -> list[Source]:
    """Its manifest may hold hooks and servers itself, or name further files."""
    files, inline = [plugin / "hooks/hooks.json", plugin / ".mcp.json"], []
    for manifest in _read([plugin / MANIFEST], plugin, problems):
        for key in ("hooks", "mcpServers"):
            value = manifest.content.get(key)
            if isinstance(value, dict):
                inline.append(Source(manifest.file, {key: value.get(key, value)}, plugin))
            else:
                files += (
                    plugin / str(name)
                    for name in (value if isinstance(value, list) else [value])
                    if name and "\0" not in str(name)
                )
    inside = dict.fromkeys(real for file in files if (real := _real(file)).is_relative_to(plugin.resolve()))
    return [*_read([*inside], plugin, problems), *inline]


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))  # `resolve` raises on a link that leads to itself


def _read(files: Sequence[Path], plugin: Path | None, problems: list[str]) -> list[Source]:
    sources = []
    for file in files:
        try:
            if content := read_json(file):
                sources.append(Source(file, content, plugin))
        except Unusable as error:
            problems.append(f"{file} is skipped: it {error}")
    return sources


def _add_servers(found: Extensions, entries: Json, source: Source | None, root: Path) -> None:
    for given, entry in entries.items():
        # Rules and hooks know it by its name, so only what cannot stand in mcp__SERVER__TOOL is changed.
        name = re.sub(r"[^\w-]+|__+", "-", given)[:64].strip("-_")
        found.servers.pop(name, None)
        try:
            server = server_of(entry) if source else McpSettings.model_validate(entry)
            if server.enabled and source and source.member:
                found.servers[name] = started_in(source.member, expanded(server, source.member, None))
            elif server.enabled:
                found.servers[name] = expanded(server, root, source.plugin if source else None)
        except Unusable as error:
            where = f"{source.file}: " if source else ""
            found.problems.append(f"{where}The MCP server {name} is skipped: it {error}")


def _add_commands(
    found: Extensions, folders: Sequence[Path], settings_folder: Path, plugins: Sequence[Path]
) -> None:
    projects = (folder / name for folder in folders for name in (".lsp-agent", ".claude"))
    tops = [(folder, "") for folder in (*projects, settings_folder, Path.home() / ".claude")]
    places = [(top / kind, prefix) for top, prefix in tops for kind in ("commands", "workflows")]
    for plugin in plugins:
        places += (
            (place, plugin.name) for place in (*plugin_places(plugin, "commands"), plugin / "workflows")
        )
    for file, names in islice(_named_files([*dict.fromkeys(places), (_BUILT_IN, "")]), MAX_FILES):
        free = [name for name in names if name not in found.commands and name not in found.workflows]
        try:
            if _real(file).suffix != file.suffix:
                raise Unusable("is a link to another kind of file")
            if file.suffix == ".md":
                command = load_command(file)
                found.commands |= dict.fromkeys(free, command)
                if command.unused:
                    found.unused.append(f"{file}: {', '.join(command.unused)}")
            else:
                text = read_markdown(file, errors="strict")
                parse_workflow(text)
                found.workflows |= dict.fromkeys(free, text)
        except Unusable as error:
            found.problems.append(f"{file} is skipped: it {error}")


def _named_files(places: Sequence[tuple[Path, str]]) -> Iterator[tuple[Path, list[str]]]:
    """Each has its long name, and its short one if that is free."""
    for place, prefix in places:
        endings = (".yaml", ".yml") if place.name in ("workflows", _BUILT_IN.name) else (".md",)
        folder, files = (place.parent, [place]) if place.is_file() else (place, [*place.rglob("*")])
        for file in sorted(files, key=lambda file: (len(file.parts), file)):
            if file.suffix in endings and file.stem.lower() != "readme":
                steps = (prefix, *file.relative_to(folder).with_suffix("").parts)
                yield file, [tidy_name(":".join(filter(None, steps))), tidy_name(file.stem)]
