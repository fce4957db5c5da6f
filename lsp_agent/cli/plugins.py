"""`plugin add`, `list`, `update` and `remove`."""

import argparse
import asyncio
from dataclasses import replace
from pathlib import Path

from lsp_agent.cli.keyboard import someone_is_there
from lsp_agent.cli.terminal import Terminal
from lsp_agent.config.home import Home
from lsp_agent.core.errors import UserError
from lsp_agent.extensions import plugins
from lsp_agent.extensions.plugins import Origin, Plugin


async def plugin(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    folder = Home.locate().settings
    try:
        match arguments.action:
            case "add":
                source = await asyncio.to_thread(_absolute, arguments.source)
                return await _install(
                    Origin(source, arguments.name, arguments.ref), None, arguments, terminal
                )
            case "update":
                earlier = plugins.named(folder, arguments.name)
                origin = replace(earlier.origin, ref=arguments.ref or earlier.origin.ref)
                return await _install(origin, earlier, arguments, terminal)
            case "remove":
                plugins.remove(plugins.named(folder, arguments.name))
                terminal.say(f"Removed {arguments.name}.")
            case _ if arguments.json:
                listed = plugins.installed(folder)
                terminal.print_json(
                    [{"name": p.name, "path": str(p.folder), **p.origin.as_json()} for p in listed]
                )
            case _:
                terminal.print_text(
                    "\n".join(map(_described, plugins.installed(folder))) or "No plugins are installed."
                )
    except OSError as error:
        raise UserError(f"That could not be done: {error}.") from error
    return 0


async def _install(
    origin: Origin, earlier: Plugin | None, arguments: argparse.Namespace, terminal: Terminal
) -> int:
    folder = Home.locate().settings
    if not origin.source:
        raise UserError("It is not known where that plugin is from.")
    async with plugins.fetched(folder, origin) as found:
        if earlier is None and found.name in (each.name for each in plugins.installed(folder)):
            raise UserError(f"{found.name} is installed already. Use `lsp-agent plugin update {found.name}`.")
        if earlier and found.origin.commit and found.origin == earlier.origin:
            terminal.say(f"{earlier.name} is up to date.")
            return 0
        terminal.print_text(_described(found))
        if not (arguments.yes or (someone_is_there() and _confirmed(terminal))):
            terminal.say("Nothing was installed. Give --yes to install it.")
            return 1
        plugins.install(folder, replace(found, name=earlier.name) if earlier else found)
    terminal.say(f"Installed {found.name}, for all your projects.")
    return 0


def _confirmed(terminal: Terminal) -> bool:
    terminal.say("Install it? [y/N]", "bold")
    try:
        return input().strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _absolute(source: str) -> str:
    return str(Path(source).resolve()) if source and Path(source).is_dir() else source


def _described(found: Plugin) -> str:
    head = f"{found.name}, from {found.origin.source}"
    if found.origin.commit:
        head += f" at {found.origin.commit[:12]}"
    return "\n  ".join([head, *found.described()])
