"""Code that the model wrote runs only in the sandbox, or after the user has agreed."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from lsp_agent.checkers.choice import hooks_of
from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.layout import Layout
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.workspace.snapshot import Snapshot

Approve: TypeAlias = Callable[[str], Awaitable[bool]]

# What Python and Node run on starting, whatever they were asked to do.
_STARTUP_CODE = re.compile(r"(^|/)(node_modules/|\.?venv/|site-packages/|(site|user)customize\b)")


class Consent:
    def __init__(self, approve: Approve | None) -> None:
        self._approve = approve
        self._answers: dict[str, asyncio.Future[bool]] = {}

    async def require(self, spec: CheckerSpec, snapshot: Snapshot) -> None:
        """For a checker that is about to meet the snapshot with no sandbox. Raises `NoAnswer`."""
        if not (snapshot.draft and hooks_of(spec)):
            return
        if (path := await asyncio.to_thread(_edited_code, spec, snapshot)) is None:
            return
        if self._approve and spec.name not in self._answers:
            self._answers[spec.name] = asyncio.ensure_future(
                self._approve(
                    f"{spec.name} can run this project's code, and has no sandbox here. Let it check "
                    f"edits that you have not reviewed, such as this one to {path}?"
                )
            )
        # Typing cancels a check, and must not bring the question up again.
        if spec.name not in self._answers or not await asyncio.shield(self._answers[spec.name]):
            raise NoAnswer(f"could run the edited {path} with no sandbox, which was not approved")

    async def close(self) -> None:
        for answer in self._answers.values():
            answer.cancel()
        await asyncio.gather(*self._answers.values(), return_exceptions=True)


def _edited_code(spec: CheckerSpec, snapshot: Snapshot) -> str | None:
    layout, hooks = Layout(snapshot), hooks_of(spec)
    if layout.found(hook for hook in hooks if hook.loads_sources):
        return min(snapshot.draft)
    found = layout.found(hooks)
    return next((path for path in snapshot.draft if path in found or _STARTUP_CODE.search(path)), None)
