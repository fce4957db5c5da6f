"""The narrow context that a task or a sub-agent is given: its project, draft service and log."""

import asyncio

from lsp_agent.agent import Journal
from lsp_agent.app.drafts import DraftService
from lsp_agent.app.project import Project
from lsp_agent.app.test_runs import TestRunner
from lsp_agent.core.entries import Narrowed
from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import PathScope
from lsp_agent.workspace.snapshot import Snapshot


class TaskContext:
    def __init__(self, drafts: DraftService, parent: "TaskContext | None" = None) -> None:
        self.drafts = drafts
        self.project: Project = drafts.project
        self.journal: Journal = drafts.journal
        self.tests: TestRunner = drafts.tests
        self.id = self.journal.session
        self.transcript = self.journal.transcript
        self.emit = self.journal.emit
        self.parent = parent
        self.children: set[TaskContext] = set()
        self.listening = asyncio.Event()  # set while its loop will still pass a message on
        self.approved_installs: set[str] = set()  # the keys of the manifests
        self.install_attempts: set[str] = set()

    def view(self) -> Snapshot:
        return self.drafts.view()

    def narrow(self, readable: tuple[str, ...] | None, editable: tuple[str, ...] | None) -> None:
        self.journal.record(Narrowed(self._path_scope().restricted(readable, editable), readable, editable))
        for child in self.children:
            if child.transcript.state.current_task:
                child.narrow(readable, editable)

    def unrestrict(self) -> None:
        """Lifts the limits on paths. A read-only task stays so, and a sub-agent keeps its paths."""
        path_scope = self._path_scope()
        lifted = PathScope(unlocked=path_scope.unlocked)
        self.journal.record(Narrowed(lifted if path_scope.editable else lifted.narrowed(None, ())))

    def _path_scope(self) -> PathScope:
        if self.transcript.state.current_task is None:
            raise UserError("That session has no task yet.")
        return self.transcript.task.path_scope
