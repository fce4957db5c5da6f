"""Sub-agents. Each has a log of its own, a copy of the draft, and part of the budget."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from lsp_agent.agent import Ending, Journal
from lsp_agent.app.worker import Worker
from lsp_agent.config.endpoints import find_endpoint, model_of_family
from lsp_agent.core.draft import Change
from lsp_agent.core.entries import Delegated, Drafted, Opened, Record, Requested, TurnEnded
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Event, Logged
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Reply
from lsp_agent.core.models import Endpoint
from lsp_agent.core.tasks import Task
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.guidance.skills import tidy_name
from lsp_agent.guidance.sub_agents import SubAgent
from lsp_agent.workspace.snapshot import Snapshot

AT_ONCE = 4
_BRIEF = (
    "You are a sub-agent, and only your last message goes back to the agent that sent you. Keep it short: "
    "your findings, the evidence for each as path:line, and what is still open. Its task for you:"
)


class Delegation:
    def __init__(
        self,
        parent: Worker,
        agents: Mapping[str, SubAgent],
        take_turn: Callable[[Worker, Task, Endpoint], Awaitable[Ending]],
    ) -> None:
        self._parent = parent
        self._agents = agents
        self._take_turn = take_turn
        self._places = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, words: str, name: str, context: ToolContext[Snapshot]) -> ToolOutcome:
        if (agent := self._agents.get(tidy_name(name))) is None:
            near = ", ".join(difflib.get_close_matches(name, self._agents, n=4, cutoff=0))
            raise Refusal("not_found", f"There is no sub-agent {name!r}.", f"The nearest are: {near}.")
        budget, endpoint = self._share(), self._endpoint(agent)
        async with self._places:
            log = await asyncio.to_thread(self._parent.project.store.create, self._parent.id)
            child = self._child(log.file.stem, log.append, log.flush, agent, context)
            ending = Ending("cancelled", "Cancelled.")
            try:
                ending = await self._take_turn(child, self._task(words, agent, budget), endpoint)
            finally:
                self._parent.children.discard(child)
                child.journal.record(TurnEnded(ending.state or "answered", ending.summary))
                await log.close()
        return _outcome(child, agent, ending, context.snapshot)

    def _share(self) -> float:
        """An equal part for each that is sent now, and one for the parent to go on with."""
        transcript = self._parent.transcript
        left = transcript.task.limits.cost - self._parent.journal.ledger.turn_cost
        return max(left, 0) / (1 + max(sum(call.name == "delegate" for call in transcript.open_calls), 1))

    def _endpoint(self, agent: SubAgent) -> Endpoint:
        settings, configured = self._parent.project.settings, self._parent.transcript.configured
        assert configured
        model = agent.model if ":" in agent.model else model_of_family(agent.model, configured.model)
        try:
            endpoint = find_endpoint(settings.model_copy(update={"model": model}))
        except UserError as error:
            raise Refusal("unavailable", f"The sub-agent {agent.name} cannot start. {error}") from error
        assert endpoint
        return endpoint

    def _task(self, words: str, agent: SubAgent, budget: float) -> Task:
        task = self._parent.transcript.task
        return Task(
            f"{labelled('skill', agent.instructions, name=agent.name)}\n\n{_BRIEF}\n\n{words}",
            task.contract.narrowed(None, None if agent.edits else ()),
            replace(
                task.limits, cost=budget, steps=min(task.limits.steps, agent.max_steps or task.limits.steps)
            ),
            caption=f"{agent.name}: {words}",
        )

    def _child(
        self,
        name: str,
        append: Callable[[Record], None],
        flush: Callable[[], Awaitable[object]],
        agent: SubAgent,
        context: ToolContext[Snapshot],
    ) -> Worker:
        parent = self._parent

        def charge_the_parent(event: Event) -> None:
            match event:
                case Logged(record=Record(entry=Requested(attempt) as request)) if request.is_billed:
                    calls = attempt.result.calls if isinstance(attempt.result, Reply) else ()
                    made = tuple(f"{call.name} {call.subject}".strip() for call in calls)
                    charge = replace(journal.ledger.charges[-1], turn=parent.journal.ledger.turn)
                    parent.journal.record(Delegated(context.call_id, agent.name, name, charge, made))

        journal = Journal(name, (), append, charge_the_parent, parent.journal.clock, flush)
        assert parent.transcript.opened and parent.transcript.configured
        journal.record(Opened(name, parent.transcript.opened.root, parent.transcript.opened.client))
        journal.record(parent.transcript.configured)  # the same bytes, so the same cache
        journal.record(Drafted(tuple(context.snapshot.draft.values()), ""))
        parent.children.add(child := Worker(parent.project, journal, parent))
        return child


def _outcome(child: Worker, agent: SubAgent, ending: Ending, start: Snapshot) -> ToolOutcome:
    draft = child.transcript.draft
    differing = sorted(path for path in {*draft, *start.draft} if draft.get(path) != start.draft.get(path))
    undone = {
        path: replace(change, text=change.base, moved_from=None) for path, change in start.draft.items()
    }
    changes: tuple[Change, ...] = tuple(draft.get(path) or undone[path] for path in differing)
    replies = [m.text for m in child.transcript.messages if isinstance(m, Reply) and m.text.strip()]
    summary = "\n".join([ending.summary, *(replies[-1:] if ending.state else ())])
    lines = [labelled("output", summary, sub_agent=agent.name, state=ending.state or "finished")]
    lines += [labelled("output", "\n".join(differing[:50]), about="files it changed in the draft")] * bool(
        changes
    )
    return ToolOutcome("\n".join(lines), changes)
