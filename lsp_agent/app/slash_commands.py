"""Our own commands, which can be typed wherever a message can. They come before a skill of the same name."""

import re
from dataclasses import dataclass

from lsp_agent.core.commands import Run
from lsp_agent.core.errors import UserError


@dataclass(frozen=True)
class SlashCommand:
    usage: str
    summary: str
    takes: str = ".*"  # a pattern for what follows the name
    needs_session: bool = True
    needs_model: bool = False
    while_working: bool = False

    def require_usage(self, name: str, words: str) -> None:
        """Raises `UserError` if the command does not take these words."""
        if not re.fullmatch(self.takes, words, re.DOTALL):
            raise UserError(f"Usage: /{name} {self.usage}".strip())


_NUMBER = "[0-9]{1,6}"
SLASH_COMMANDS = {
    "plan": SlashCommand(
        "TASK", "Draft a plan, and edit nothing", ".+", needs_session=False, needs_model=True
    ),
    "approve": SlashCommand(
        "[PATH]", "Save the plan and carry it out", needs_session=False, needs_model=True
    ),
    "reject": SlashCommand("", "Drop the plan that waits for approval", ""),
    "add-test": SlashCommand("", "Add tests for the changed lines that no test runs", "", needs_model=True),
    "only-edit": SlashCommand("GLOB...", "Limit which files this task may edit", ".+", while_working=True),
    "only-read": SlashCommand("GLOB...", "Limit which files this task may read", ".+", while_working=True),
    "unrestrict": SlashCommand(
        "", "Lift the limits on what this task may read and edit", "", while_working=True
    ),
    "compact": SlashCommand("[FOCUS]", "Replace the conversation by a summary", needs_model=True),
    "snapshot": SlashCommand("[FOCUS]", "Draft a file that summarises this session", needs_model=True),
    "rewind": SlashCommand("[TURN]", "Go back to before a turn, by default the last", f"({_NUMBER})?"),
    "retry": SlashCommand(
        "[TURN]", "Go back to before a turn, and do it again", f"({_NUMBER})?", needs_model=True
    ),
    "undo": SlashCommand(
        "[TURN]", "Undo the edits that you accepted in a turn", f"({_NUMBER})?", needs_session=False
    ),
    # Many users have a /check or a /commit of their own, which ours would hide.
    "check-changes": SlashCommand(
        "[REF]", "Check your own changes since HEAD, or since REF", r"\S*", needs_session=False
    ),
    "fix-changes": SlashCommand("[REF]", "Fix what /check-changes reports", r"\S*", needs_session=False),
    "commit-edit": SlashCommand("[MESSAGE]", "Commit what you accepted, and nothing else"),
    "pr-text": SlashCommand("", "Describe this session's edits for a pull request", ""),
    "extensions": SlashCommand(
        "", "List the MCP servers, hooks, commands and plugins", "", needs_session=False
    ),
    "packages": SlashCommand(
        "", "List the packages, with their environments and checkers", "", needs_session=False
    ),
    "help": SlashCommand("", "List these commands", "", needs_session=False),
    "rename": SlashCommand("TITLE", "Give this session a title", ".+", while_working=True),
    "delete": SlashCommand("", "Delete this session", ""),
    "prune": SlashCommand(
        "DAYS", "Delete sessions unused for that long", _NUMBER, needs_session=False, while_working=True
    ),
}


def split_slash(command: Run) -> tuple[str, str]:
    """The command's name and its words. Any other message has no name."""
    found = re.fullmatch(r"/([a-z-]+)(?:\s+(.*))?", command.objective.strip(), re.DOTALL)
    if found and found[1] in SLASH_COMMANDS and command.intent == "ask":
        return found[1], found[2] or ""
    return "", command.objective
