"""`init`: a first AGENTS.md, reviewed like any other edit."""

import asyncio

from lsp_agent.agent import Ending
from lsp_agent.app.session import Outcome, Session
from lsp_agent.core.draft import Change
from lsp_agent.core.entries import Drafted, TurnStarted
from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import Contract, Task
from lsp_agent.guidance.starter import starter_text
from lsp_agent.workspace.snapshot import Snapshot

_FILE = "AGENTS.md"
_SUMMARY = f"Drafted {_FILE} from the project's own files. Add what only you know."


async def init(session: Session) -> Outcome:
    change = await asyncio.to_thread(_draft, session.view())
    session.journal.record(TurnStarted(Task(f"Draft {_FILE}.", Contract(), session.project.settings.limits)))
    session.journal.record(Drafted((change,), _SUMMARY))
    return Outcome(Ending(None, _SUMMARY))


def _draft(snapshot: Snapshot) -> Change:
    path = snapshot.resolve(_FILE)
    if (snapshot.read(path) or "").strip():
        raise UserError(f'{_FILE} exists already. To improve it, try: lsp-agent run "Update {_FILE}".')
    return snapshot.change(path, starter_text(snapshot))
