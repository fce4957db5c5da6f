"""Puts the rules and the user between a task and what it wishes to do."""

import asyncio
from dataclasses import dataclass

from lsp_agent.app.project import Project
from lsp_agent.config import grants
from lsp_agent.core.errors import Refusal
from lsp_agent.core.wishes import ALWAYS, DENY, ONCE, Question, Wish
from lsp_agent.permissions import matches
from lsp_agent.permissions.rules import patterns, rule_on

_DO_WITHOUT = "Do not try to get around this. Go on without it, or tell the user why it is needed."


@dataclass(frozen=True)
class Permitting:
    project: Project
    session: str

    async def ask(self, question: Question) -> str | None:
        return await self.project.inquiries.ask(question, self.session)

    async def permit(self, wish: Wish, what: str = "this command") -> None:
        home, root, rules = self.project.home, self.project.root, self.project.settings.permissions
        ruling = await asyncio.to_thread(lambda: rule_on(wish, rules, grants.remembered(home, root)))
        why = f"It {' and '.join(ruling.reasons)}."
        if ruling.action == "deny":
            raise Refusal("not_permitted", f"The command was not run. {why}", _DO_WITHOUT)
        if ruling.action == "ask":
            options = (ONCE, DENY) if wish.real_tree else (ONCE, ALWAYS, DENY)
            answer = await self.ask(Question("approval", f"Run {what}? {why}", options, wish.command))
            if answer == ALWAYS:
                await asyncio.to_thread(grants.remember, home, root, wish)
            elif answer != ONCE:
                who = "The user declined" if answer else "Nobody approved"
                raise Refusal(
                    "not_permitted", f"{who} a command that {' and '.join(ruling.reasons)}.", _DO_WITHOUT
                )

    async def permits_reading(self, path: str) -> bool:
        rules = self.project.settings.permissions
        if not matches(patterns(rules.ask, "read"), path) or matches(patterns(rules.deny, "read"), path):
            return False
        return (
            await self.ask(Question("approval", "Let the model read this file?", (ONCE, DENY), path)) == ONCE
        )
