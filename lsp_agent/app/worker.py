"""What a turn runs on: a session, or one of its sub-agents."""

import asyncio

from lsp_agent.agent import Journal
from lsp_agent.app.project import Project
from lsp_agent.core.entries import Narrowed
from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import Contract
from lsp_agent.workspace.snapshot import Snapshot


class Worker:
    def __init__(self, project: Project, journal: Journal, parent: "Worker | None" = None) -> None:
        self.id = journal.session
        self.project = project
        self.journal = journal
        self.transcript = journal.transcript
        self.parent = parent
        self.children: set[Worker] = set()
        self.listening = asyncio.Event()  # set while its loop will still pass a message on
        self.approved_installs: set[str] = set()  # the keys of the manifests
        self.install_attempts: set[str] = set()

    def view(self) -> Snapshot:
        return self.project.view(self.transcript.draft)

    def unrestrict(self) -> None:
        """A read-only task stays so, and a sub-agent keeps the paths that it was given."""
        if self.transcript.current_task is None:
            raise UserError("That session has no task yet.")
        contract = self.transcript.task.contract
        lifted = Contract(unlocked=contract.unlocked)
        self.journal.record(Narrowed(lifted if contract.editable else lifted.narrowed(None, ())))

    def narrow(self, readable: tuple[str, ...] | None, editable: tuple[str, ...] | None) -> None:
        if self.transcript.current_task is None:
            raise UserError("That session has no task yet.")
        contract = self.transcript.task.contract.restricted(readable, editable)
        self.journal.record(Narrowed(contract, readable, editable))
        for child in self.children:
            if child.transcript.current_task:
                child.narrow(readable, editable)
