"""Sub-agents. Each has a log of its own, a copy of the draft, and part of the budget."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from lsp_agent.agent import Ending, Journal
from lsp_agent.app.context import TaskContext
from lsp_agent.app.drafts import DraftService
from lsp_agent.config.endpoints import find_endpoint, model_of_family, provider_name
from lsp_agent.core.draft import FileChange
from lsp_agent.core.entries import Delegated, Drafted, Opened, Record, Requested, TurnEnded
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.events import Activity, Event, Logged
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Reply
from lsp_agent.core.models import Endpoint
from lsp_agent.core.tasks import Task
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.guidance.skills import tidy_name
from lsp_agent.guidance.sub_agents import SubAgent
from lsp_agent.store import Log
from lsp_agent.workspace.snapshot import Snapshot

AT_ONCE = 4
_OTHER_NAMES = {"general-purpose": "worker", "explore": "explorer", "plan": "planner"}
_BRIEF = (
    "You are a sub-agent, and only your last message goes back to the agent that sent you. Keep it short: "
    "your findings, the evidence for each as path:line, and what is still open. Its task for you:"
)


class Delegation:
    def __init__(
        self,
        parent: TaskContext,
        agents: Mapping[str, SubAgent],
        take_turn: Callable[[TaskContext, Task, Endpoint], Awaitable[Ending]],
    ) -> None:
        self._parent = parent
        self._agents = agents
        self._take_turn = take_turn
        self._places = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, words: str, name: str, context: ToolContext[Snapshot]) -> ToolOutcome:
        at_once = sum(call.name == "delegate" for call in self._parent.transcript.open_calls)
        ending, changes = await self.run(words, name, context.snapshot, context.call_id, at_once)
        lines = [labelled("output", ending.summary, sub_agent=name, state=ending.state or "finished")]
        changed = "\n".join(change.path for change in changes[:50])
        if changes:
            lines.append(labelled("output", changed, about="files it changed in the draft"))
        return ToolOutcome("\n".join(lines), changes)

    async def run(
        self, words: str, name: str, start: Snapshot, call_id: str, at_once: int
    ) -> tuple[Ending, tuple[FileChange, ...]]:
        """Runs a sub-agent. Those sent at once share the remaining budget equally with their parent."""
        parent = self._parent
        agent = self._named(name)
        left = parent.transcript.task.limits.cost - parent.journal.ledger.turn_cost
        endpoint = self._endpoint(agent)
        async with self._places:
            task = self._task(words, agent, max(left, 0) / (1 + max(at_once, 1)))
            log = await asyncio.to_thread(parent.project.store.create, parent.id)
            child = self._child(log, agent, start, call_id)
            ending = Ending("cancelled", "Cancelled.")
            try:
                ending = await self._take_turn(child, task, endpoint)
            finally:
                parent.children.discard(child)
                child.journal.record(TurnEnded(ending.state or "answered", ending.summary))
                await log.close()
        replies = [m.text for m in child.transcript.state.messages if isinstance(m, Reply) and m.text.strip()]
        summary = "\n".join([ending.summary, *(replies[-1:] if ending.state else ())])
        return replace(ending, summary=summary), child.transcript.draft.changes_since(start.draft)

    def _named(self, name: str) -> SubAgent:
        """Finds a sub-agent, also by `plugin:name` or by another agent's name for one of ours."""
        names = (tidy := tidy_name(name), tidy.rpartition(":")[2], _OTHER_NAMES.get(tidy, ""))
        if found := next((self._agents[each] for each in names if each in self._agents), None):
            return found
        near = ", ".join(difflib.get_close_matches(name, self._agents, n=4, cutoff=0))
        raise ToolError("not_found", f"There is no sub-agent {name!r}.", f"The nearest are: {near}.")

    def _endpoint(self, agent: SubAgent) -> Endpoint:
        settings, configured = self._parent.project.settings, self._parent.transcript.state.configured
        assert configured
        model = agent.model if ":" in agent.model else model_of_family(agent.model, configured.model)
        is_elsewhere = provider_name(model) != provider_name(configured.model)
        if agent.is_projects and is_elsewhere and model not in settings.models:
            self._parent.project.warn(
                f"The project's sub-agent {agent.name} asks for {model}, from another provider. It runs on "
                f'{configured.model} until your settings have a [models."{model}"] table.'
            )
            model = configured.model
        try:
            endpoint = find_endpoint(settings.model_copy(update={"model": model}))
        except UserError as error:
            raise ToolError("unavailable", f"The sub-agent {agent.name} cannot start. {error}") from error
        assert endpoint
        return endpoint

    def _task(self, words: str, agent: SubAgent, budget: float) -> Task:
        task = self._parent.transcript.task
        return Task(
            f"{labelled('skill', agent.instructions, name=agent.name)}\n\n{_BRIEF}\n\n{words}",
            task.path_scope.narrowed(None, None if agent.edits else ()),
            replace(
                task.limits, cost=budget, steps=min(task.limits.steps, agent.max_steps or task.limits.steps)
            ),
            caption=f"{agent.name}: {words}",
        )

    def _child(self, log: Log, agent: SubAgent, start: Snapshot, call_id: str) -> TaskContext:
        parent, name = self._parent, log.file.stem
        is_retrying = False

        def tell_the_parent(event: Event) -> None:
            nonlocal is_retrying
            match event:
                case Activity(phase=phase) if is_retrying or phase == "retrying":
                    is_retrying = phase == "retrying"
                    parent.journal.report("retrying" if is_retrying else "working", f"{agent.name}: {event}")
                case Logged(record=Record(entry=Requested(attempt) as request)) if request.is_billed:
                    calls = attempt.result.calls if isinstance(attempt.result, Reply) else ()
                    made = tuple(f"{call.name} {call.subject}".strip() for call in calls)
                    charge = replace(journal.ledger.charges[-1], turn=parent.journal.ledger.turn)
                    parent.journal.record(Delegated(call_id, agent.name, name, charge, made))
                case Logged(record=Record(entry=Delegated(charge=charge))):  # its search of the web
                    parent.journal.record(
                        Delegated(call_id, agent.name, name, replace(charge, turn=parent.journal.ledger.turn))
                    )

        journal = Journal(name, (), log.append, tell_the_parent, parent.journal.clock, log.flush)
        assert parent.transcript.opened and parent.transcript.state.configured
        journal.record(Opened(name, parent.transcript.opened.root, parent.transcript.opened.client))
        journal.record(parent.transcript.state.configured)  # the same bytes, so the same cache
        journal.record(Drafted(start.draft.changes, ""))
        child = TaskContext(DraftService(parent.project, journal), parent)
        parent.children.add(child)
        return child
