"""Code that the model wrote runs only in the sandbox, or after the user has agreed."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from lsp_agent.checkers.spec import Checker, NoAnswer
from lsp_agent.project.files import ProjectFiles
from lsp_agent.workspace.snapshot import Snapshot

Approve: TypeAlias = Callable[[str], Awaitable[bool]]

# What Python and Node run on starting, whatever they were asked to do.
_STARTUP_CODE = re.compile(r"(^|/)(node_modules/|\.?venv/|site-packages/|(site|user)customize\b)")


class Consent:
    def __init__(self, approve: Approve | None) -> None:
        self._approve = approve
        self._answers: dict[str, asyncio.Future[bool]] = {}

    async def require(self, checker: Checker, snapshot: Snapshot) -> None:
        """For a checker that is about to meet the snapshot with no sandbox. Raises `NoAnswer`."""
        path = await asyncio.to_thread(_edited_code, checker, snapshot) if snapshot.draft else None
        if path is None:
            return
        name = checker.name
        if self._approve and name not in self._answers:
            self._answers[name] = asyncio.ensure_future(
                self._approve(
                    f"{name} can run this project's code, and has no sandbox here. Let it check "
                    f"edits that you have not reviewed, such as this one to {path}?"
                )
            )
        # Typing cancels a check, and must not bring the question up again.
        if name not in self._answers or not await asyncio.shield(self._answers[name]):
            raise NoAnswer(f"could run the edited {path} with no sandbox, which was not approved")

    async def close(self) -> None:
        for answer in self._answers.values():
            answer.cancel()
        await asyncio.gather(*self._answers.values(), return_exceptions=True)


def _edited_code(checker: Checker, snapshot: Snapshot) -> str | None:
    """A file of the draft that the checker may run. One that is on disk is the user's own."""
    files = ProjectFiles(snapshot)
    unsaved = sorted(snapshot.overlays().keys() & snapshot.draft.paths)
    if checker.spec.runs_sources(files, checker.package):
        return min(unsaved, default=None)
    code = checker.spec.project_code(files, checker.package)
    is_bundled = checker.spec.bundled is not None
    edited = (path for path in unsaved if path in code or (not is_bundled and _STARTUP_CODE.search(path)))
    return next(edited, None)
