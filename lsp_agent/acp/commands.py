"""The slash commands that a client is told of. Those here stand in for an editor's actions and buttons."""

import re
from collections.abc import Sequence

from acp import schema

from lsp_agent.acp.content import one_line
from lsp_agent.app.completion import Completion
from lsp_agent.app.slash_commands import SLASH_COMMANDS, SlashCommand

OWN_COMMANDS = {
    "fix": SlashCommand("[PATH[:LINE]]", "Fix errors and lint findings, by default in the whole project"),
    "init": SlashCommand("", "Draft a first AGENTS.md", ""),
    "draft": SlashCommand("", "Check and test the pending draft, and review it", ""),
    "accept": SlashCommand("[anyway]", "Write the pending draft to your files", "(anyway)?"),
    "reject": SlashCommand("", "Drop the pending draft, or the plan that waits for approval", ""),
}
HELP = "These commands are also available:\n\n" + "\n".join(
    f"- `{f'/{name} {each.usage}'.strip()}`: {each.summary}." for name, each in OWN_COMMANDS.items()
)


def split_command(text: str) -> tuple[str, str]:
    """The name and the words of a built-in command. Any other message has no name."""
    found = re.fullmatch(r"/([a-z-]+)(?:\s+(.*))?", text, re.DOTALL)
    if not found or found[1] not in SLASH_COMMANDS | OWN_COMMANDS:
        return "", text
    name, words = found[1], found[2] or ""
    if name in OWN_COMMANDS:
        OWN_COMMANDS[name].require_usage(name, words)
    return name, words


def available_commands(found: Sequence[Completion]) -> schema.AvailableCommandsUpdate:
    commands = {**OWN_COMMANDS, **SLASH_COMMANDS} | OWN_COMMANDS  # ours come first, and win
    for each in found:
        commands.setdefault(each.insert.removeprefix("/"), SlashCommand("[TEXT]", each.detail))
    return schema.AvailableCommandsUpdate(
        available_commands=[
            schema.AvailableCommand(
                name=one_line(name),
                description=one_line(command.summary),
                input=schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=command.usage))
                if command.usage
                else None,
            )
            for name, command in commands.items()
        ]
    )
