"""Lists a project's extensions, packages and typed commands, for `doctor` and the panel."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_agent.agent import Ending
from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.slash_commands import SLASH_COMMANDS
from lsp_agent.checkers.doctor import packages_in_use
from lsp_agent.config.home import Home, installed_plugins
from lsp_agent.core.entries import TurnStarted
from lsp_agent.core.markdown import as_code
from lsp_agent.core.tasks import PathScope, Task
from lsp_agent.core.text import first_few
from lsp_agent.extensions import Extensions
from lsp_agent.mcp_client import Hub

_MAX_NAMED = 40


async def extension_lines(found: Extensions, hub: Hub, home: Home) -> list[tuple[str, str, bool]]:
    """A topic, its text, and whether that is a problem. It waits for the servers."""
    await hub.ready()
    plugins = [folder.name for folder in await asyncio.to_thread(installed_plugins, home.settings)]
    return [
        *(("MCP", f"{name} {server.state}", bool(server.trouble)) for name, server in hub.servers.items()),
        *(("hook", str(hook), False) for hook in found.hooks),
        *_named("commands", [f"/{name}" for name in sorted((*found.commands, *found.workflows))]),
        *_named("plugins", plugins),
        *(
            [("skipped", "the project's servers and hooks, until you trust it", False)]
            if found.awaits_trust
            else []
        ),
        *(("skipped", problem, True) for problem in found.problems),
        *(("not used", line, False) for line in found.unused),
    ]


async def show_extensions(context: TaskContext) -> Outcome:
    project = context.project
    project.mcp.allow_retries()
    lines = await extension_lines(project.extensions, project.mcp, project.home)
    listed = (f"- {topic}: {as_code(text)}" for topic, text, _ in lines)
    return answer(context, "/extensions", ["Extensions:", "", *listed])


async def show_help(context: TaskContext) -> Outcome:
    listed = (
        f"- {as_code(f'/{name} {each.usage}')}: {each.summary}." for name, each in SLASH_COMMANDS.items()
    )
    others = "`/NAME` also runs a skill or a command of your own. `@NAME` points at a file or a symbol."
    return answer(context, "/help", ["Commands:", "", *listed, "", others])


async def show_packages(context: TaskContext) -> Outcome:
    snapshot = context.view()
    selection = await context.project.checks.selection(snapshot)
    lines = [f"Packages in {as_code(str(snapshot.root))}:", ""]
    for package in await asyncio.to_thread(packages_in_use, selection, snapshot):
        facts = selection.workspace.summary(package)
        lines.append(f"- {as_code(facts.pop('package'))}")
        lines += (f"  - {topic}: {as_code(text)}" for topic, text in facts.items() if text)
    return answer(context, "/packages", lines)


def answer(context: TaskContext, caption: str, lines: Sequence[str]) -> Outcome:
    """Shows Markdown as the answer to a typed command."""
    task = context.transcript.state.current_task or Task("", PathScope(), context.project.settings.limits)
    context.journal.record(TurnStarted(replace(task, caption=caption, by_user=False, steps=(), workflow="")))
    return Outcome(Ending(None, "\n".join(lines)))


def _named(topic: str, names: list[str]) -> Iterator[tuple[str, str, bool]]:
    if names:
        yield topic, ", ".join(first_few(names, _MAX_NAMED)), False
