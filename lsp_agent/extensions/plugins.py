"""Installs plugins. Each is a copy, so that it stays what the user was shown until they update it."""

import asyncio
import json
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from lsp_agent import process
from lsp_agent.config.home import PLUGINS, installed_plugins
from lsp_agent.core.errors import UserError
from lsp_agent.core.text import counted
from lsp_agent.extensions.discovery import plugin_sources, what_runs
from lsp_agent.extensions.files import read_json
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.guidance.plugin_folders import MANIFEST
from lsp_agent.guidance.skills import tidy_name
from lsp_agent.workspace import checkout

FORMAT = 1
_RECORD = ".lsp-agent-plugin.json"
_MARKETPLACE = ".claude-plugin/marketplace.json"
_CLONE_SECONDS = 600
_CONTENTS = {
    "skill": "skills/**/SKILL.md",
    "agent": "agents/**/*.md",
    "command": "commands/**/*.md",
    "workflow": "workflows/*.y*ml",
}


@dataclass(frozen=True)
class Origin:
    source: str  # a folder or a git URL
    entry: str = ""  # its name in the marketplace there
    ref: str = ""
    commit: str = ""

    def as_json(self) -> dict[str, str]:
        return {"source": self.source, "entry": self.entry, "ref": self.ref, "commit": self.commit}


@dataclass(frozen=True)
class Plugin:
    name: str
    folder: Path
    origin: Origin

    def described(self) -> list[str]:
        problems: list[str] = []
        runs = what_runs(plugin_sources(self.folder, problems))
        counts = {kind: len([*self.folder.glob(pattern)]) for kind, pattern in _CONTENTS.items()}
        held = ", ".join(counted(count, kind) for kind, count in counts.items() if count)
        shown = (f"runs {line if line.isprintable() else json.dumps(line)}" for line in runs)
        return [*filter(None, [held]), *shown, *problems]


def installed(settings_folder: Path) -> list[Plugin]:
    return [Plugin(folder.name, folder, _origin(folder)) for folder in installed_plugins(settings_folder)]


def named(settings_folder: Path, name: str) -> Plugin:
    plugins = {plugin.name: plugin for plugin in installed(settings_folder)}
    if name not in plugins:
        raise UserError(f"There is no plugin {name}. Installed: {', '.join(plugins) or 'none'}.")
    return plugins[name]


@asynccontextmanager
async def fetched(settings_folder: Path, origin: Origin) -> AsyncIterator[Plugin]:
    """A copy to look at. It is gone afterwards, unless it has been installed."""
    await asyncio.to_thread(settings_folder.mkdir, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".fetching-", dir=settings_folder, ignore_cleanup_errors=True
    ) as scratch:
        top = Path(origin.source)
        commit = ""
        if not await asyncio.to_thread(top.is_dir):
            top = Path(
                scratch,
                tidy_name(origin.source.rstrip("/").rpartition("/")[2].removesuffix(".git")) or "plugin",
            )
            commit = await _clone(origin, top)
        pinned = Origin(origin.source, origin.entry, origin.ref, commit)
        yield await asyncio.to_thread(_copied, top.resolve(), Path(scratch, ".copy"), pinned)


def install(settings_folder: Path, plugin: Plugin) -> None:
    target = settings_folder / PLUGINS / plugin.name
    target.parent.mkdir(exist_ok=True)
    if target.exists():
        target.rename(plugin.folder.with_name(".replaced"))
    plugin.folder.rename(target)


def remove(plugin: Plugin) -> None:
    if plugin.folder.is_symlink():
        plugin.folder.unlink()
    else:
        checkout.remove(plugin.folder)  # git's objects are read-only


def _origin(folder: Path) -> Origin:
    try:
        record = read_json(folder / _RECORD)
    except Unusable as error:
        raise UserError(f"{folder / _RECORD} {error}.") from error
    return Origin(*(str(record.get(name, "")) for name in ("source", "entry", "ref", "commit")))


async def _clone(origin: Origin, top: Path) -> str:
    if (git := process.program_on_path("git", top)) is None:
        raise UserError(f"{origin.source} is not a folder, and git is not installed.")
    variables = {
        **process.users_credentials(),
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    }
    steps = (
        ["init", "-q"],
        ["fetch", "-q", "--depth=1", "--", origin.source, origin.ref or "HEAD"],
        ["checkout", "-q", "FETCH_HEAD"],
    )
    await asyncio.to_thread(top.mkdir)
    for step in (*steps, ["rev-parse", "HEAD"]):
        printed = bytearray()
        if await process.run([str(git), *step], top, variables, [printed.extend] * 2, _CLONE_SECONDS) != 0:
            reason = printed.decode("utf-8", "replace").strip().partition("\n")[0] or "it took too long"
            raise UserError(f"{origin.source} is not a folder, and git could not fetch it: {reason}")
    return printed.decode().strip()


def _copied(top: Path, copy: Path, origin: Origin) -> Plugin:
    try:
        folder = _in_marketplace(top, origin.entry)
        name = tidy_name(str(read_json(folder / MANIFEST).get("name") or origin.entry or folder.name)).strip(
            ".:-"
        )
    except Unusable as error:
        raise UserError(f"A manifest in {origin.source} {error}.") from error

    def left_out(parent: str, names: list[str]) -> list[str]:
        """A link could lead to any file of the user's, or round in a circle."""
        places = {name: Path(os.path.realpath(Path(parent, name))) for name in names}
        return [
            n
            for n, to in places.items()
            if n == ".git"
            or not to.exists()
            or not to.is_relative_to(top)
            or Path(parent).resolve().is_relative_to(to)
        ]

    shutil.copytree(folder, copy, ignore=left_out, ignore_dangling_symlinks=True)
    (copy / _RECORD).write_text(
        json.dumps({"format": FORMAT, **origin.as_json()}, indent=2), encoding="utf-8"
    )
    plugin = Plugin(name.replace(":", "-"), copy, origin)
    if not (name and plugin.described()):
        raise UserError(f"{origin.source} holds no skills, agents, commands, hooks or MCP servers.")
    return plugin


def _in_marketplace(top: Path, name: str) -> Path:
    listed = read_json(top / _MARKETPLACE).get("plugins")
    entries = {
        str(e.get("name")): e.get("source")
        for e in (listed if isinstance(listed, list) else ())
        if isinstance(e, dict)
    }
    if not name and (not entries or (top / MANIFEST).exists()):
        return top
    if name not in entries:
        raise UserError(
            f"Choose a plugin with --name: {', '.join(entries) or 'there is no marketplace here'}."
        )
    source = entries[name]
    if not isinstance(source, str):
        raise UserError(f"The plugin {name} lives elsewhere; add it from there: {json.dumps(source)}.")
    if not ((folder := (top / source).resolve()).is_relative_to(top) and folder.is_dir()):
        raise UserError(f"The marketplace has no folder {source}.")
    return folder
