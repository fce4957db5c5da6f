"""Decides a task's permission requests: by the user's rules, by remembered approvals, or by asking."""

import asyncio
from dataclasses import dataclass

from lsp_agent.app.project import Project
from lsp_agent.config import grants
from lsp_agent.core.errors import ToolError
from lsp_agent.core.questions import ALWAYS, DENY, FOR_NOW, ONCE, PermissionRequest, Question
from lsp_agent.permissions.paths import forbids
from lsp_agent.permissions.rules import patterns, rule_on

_DO_WITHOUT = "Do not try to get around this. Go on without it, or tell the user why it is needed."


@dataclass(frozen=True)
class Approvals:
    project: Project
    session: str
    may_ask: bool = True

    async def ask(self, question: Question) -> str | None:
        return await self.project.prompts.ask(question, self.session) if self.may_ask else None

    async def permit(
        self, permission: PermissionRequest, detail: str = "", what: str = "this command"
    ) -> None:
        project = self.project
        # Calls that run together must not each ask about one host.
        async with project.asking_about.setdefault((self.session, permission), asyncio.Lock()):
            allowed = [each for session, each in project.allowed_for_now if session == self.session]
            home, root, rules = project.home, project.root, project.settings.permissions
            ruling = await asyncio.to_thread(
                lambda: rule_on(
                    permission, rules, [*allowed, *grants.remembered(home, root, project.members)]
                )
            )
            why = " and ".join(ruling.reasons)
            if ruling.action == "deny":
                raise ToolError("not_permitted", f"The call was not made. It {why}.", _DO_WITHOUT)
            if ruling.action == "ask":
                answer = await self.ask(_question(permission, detail, what, why))
                if answer == ALWAYS:
                    await asyncio.to_thread(grants.remember, home, root, permission)
                elif answer == FOR_NOW:
                    project.allowed_for_now.add((self.session, permission))
                elif answer != ONCE:
                    who = "The user declined" if answer else "Nobody approved"
                    kind = "command" if permission.kind == "shell" else "call"
                    raise ToolError("not_permitted", f"{who} a {kind} that {why}.", _DO_WITHOUT)

    def has_named(self, host: str) -> bool:
        return host in map(str.lower, patterns(self.project.settings.permissions.allow, "web"))

    async def permits_reading(self, path: str) -> bool:
        rules = self.project.settings.permissions
        if not forbids(patterns(rules.ask, "read"), path) or forbids(patterns(rules.deny, "read"), path):
            return False
        return (
            await self.ask(Question("approval", "Let the model read this file?", (ONCE, DENY), path)) == ONCE
        )


def _question(permission: PermissionRequest, detail: str, what: str, why: str) -> Question:
    options = (
        (ONCE, DENY)
        if permission.real_tree
        else (FOR_NOW if permission.kind == "web" else ONCE, ALWAYS, DENY)
    )
    asked = {
        "shell": f"Run {what}?",
        "mcp": f"Call the MCP tool {permission.command}?",
        "web": "Search the web?"
        if permission.command == "search"
        else f"Fetch pages from {permission.command}?",
    }
    return Question("approval", f"{asked[permission.kind]} It {why}.", options, detail or permission.command)
