"""`init`: a first AGENTS.md and a test command, reviewed like any other edit."""

import asyncio
import json
from collections.abc import Iterator

from lsp_agent.agent import Ending
from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.config.home import PROJECT_FILE
from lsp_agent.config.settings import Settings
from lsp_agent.core.entries import TurnStarted
from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import PathScope, Task
from lsp_agent.guidance.starter import command_for_tests, starter_text
from lsp_agent.project import workspace_of
from lsp_agent.project.files import parse_toml
from lsp_agent.workspace.snapshot import Snapshot

_FILE = "AGENTS.md"


async def init(context: TaskContext) -> Outcome:
    drafted = await asyncio.to_thread(list, _drafted(context.view(), context.project.settings))
    if not drafted:
        raise UserError(f'{_FILE} exists already. To improve it, try: lsp-agent run "Update {_FILE}".')
    summary = " ".join(sentence for sentence, _, _ in drafted)
    context.journal.record(
        TurnStarted(Task(f"Draft {_FILE}.", PathScope(), context.project.settings.limits, by_user=False))
    )
    await context.drafts.change({path: text for _, path, text in drafted}, summary)
    return Outcome(Ending(None, summary))


def _drafted(snapshot: Snapshot, settings: Settings) -> Iterator[tuple[str, str, str]]:
    """A sentence for the summary, a path and its text."""
    workspace = workspace_of(snapshot, settings)
    path = snapshot.resolve(_FILE)
    if not (snapshot.read(path) or "").strip():
        summary = f"Drafted {_FILE} from the project's own files. Add what only you know."
        yield summary, path, starter_text(snapshot, workspace)
    path = snapshot.resolve(PROJECT_FILE)
    text = snapshot.read(path) or ""
    command = command_for_tests(snapshot, workspace)
    if command and "tests" not in parse_toml(text):
        table = f"[tests]\ncommand = {json.dumps(command)}\n"
        summary = f"Proposed `{command}` as the test command; `lsp-agent trust` then turns it on."
        yield summary, path, f"{text}\n{table}" if text else table
