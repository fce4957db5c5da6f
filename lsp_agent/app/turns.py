"""Wires a session or a sub-agent to a model, the tools and the checkers, and runs one turn."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from lsp_agent.agent import Ending, Journal, Parts, run_turn, system_prompt
from lsp_agent.app.delegating import Delegation
from lsp_agent.app.hooking import HookedTools, Hooks
from lsp_agent.app.installing import approve_like, install_dependencies
from lsp_agent.app.permitting import Permitting
from lsp_agent.app.searching import search
from lsp_agent.app.worker import Worker
from lsp_agent.config.endpoints import edit_format
from lsp_agent.context import Briefer, Guidance, Opening, gather_opening
from lsp_agent.core.checks import BEST_FIRST
from lsp_agent.core.entries import Checked, Configured, Drafted, TurnStarted
from lsp_agent.core.messages import Usage
from lsp_agent.core.models import Endpoint
from lsp_agent.core.ports import Model
from lsp_agent.core.tasks import Task
from lsp_agent.guidance import memory, plans
from lsp_agent.permissions import may_edit
from lsp_agent.permissions.rules import under_rules
from lsp_agent.tools import Jobs, Tools, Workshop, acts_outside, offered
from lsp_agent.workspace.snapshot import Snapshot

_CONTEXT_SHARE = 4  # the first request leaves room for the work


async def take_turn(
    worker: Worker, task: Task, endpoint: Endpoint | None = None, *, snapshot: Snapshot | None = None
) -> Ending:
    """`snapshot` is one that has just been looked at, and that the turn can start from."""
    project, transcript = worker.project, worker.transcript
    endpoint = endpoint or project.require_endpoint()
    project.models.prepare(endpoint)
    worker.journal.report("working", "Looking up the code")
    task = replace(task, contract=under_rules(task.contract, project.settings.permissions))
    draft_before, task = transcript.draft, await _as_hooked(worker, task)
    opening = await _opening(worker, task, endpoint, snapshot)

    async def job(journal: Journal, parts: Parts) -> Ending:
        worker.listening.set()
        return await run_turn(journal, parts)

    ending = await _with_parts(worker, task, endpoint, opening, job)
    if ending.state is None and transcript.draft != draft_before and worker.parent is None:
        await _format(worker)
    if task.criteria and ending.state is None:
        return replace(ending, summary=plans.with_criteria(ending.summary, task.criteria))
    return ending


async def housekeeping(
    worker: Worker, caption: str, job: Callable[[Journal, Parts], Awaitable[Ending]]
) -> Ending:
    """A turn in which the model is asked about the conversation itself."""
    limits = worker.project.settings.limits
    task = replace(
        worker.transcript.task, limits=limits, caption=caption, by_user=False, steps=(), workflow=""
    )
    return await with_parts(worker, task, job)


async def with_parts(
    worker: Worker, task: Task, job: Callable[[Journal, Parts], Awaitable[Ending]]
) -> Ending:
    """A turn that has a course of its own, in place of the loop."""
    task = replace(
        await _as_hooked(worker, task),
        contract=under_rules(task.contract, worker.project.settings.permissions),
    )
    return await _with_parts(worker, task, worker.project.require_endpoint(), Opening((), ()), job)


async def _as_hooked(worker: Worker, task: Task) -> Task:
    if worker.parent or not task.by_user:
        return task
    start = (
        None if worker.id in worker.project.greeted else "resume" if worker.transcript.messages else "startup"
    )
    worker.project.greeted.add(worker.id)
    return replace(task, attachments=task.attachments + await Hooks(worker).on_prompt(task.objective, start))


async def _opening(worker: Worker, task: Task, endpoint: Endpoint, snapshot: Snapshot | None) -> Opening:
    project, checks = worker.project, worker.project.checks
    snapshot = snapshot or worker.view()
    if not (task.targets and await checks.type_checked(snapshot, {found.path for found in task.targets.all})):
        await project.indexer.catch_up(meanwhile=project.models.get(endpoint))
    room = min(task.limits.context_tokens, endpoint.window or task.limits.context_tokens)
    budget = min(project.settings.first_request_tokens, room // _CONTEXT_SHARE)
    index, tests = project.indexer.index, project.settings.tests.command
    members = [folder.relative_to(project.root).as_posix() for folder in project.members]
    # An editor completes paths from the root. In a terminal, they are typed from the current folder.
    typed_from = [".", *members] if project.client == "editor" else [*members, "."]
    opening = await gather_opening(
        snapshot, task, worker.transcript, checks, index, budget, tests, members, typed_from
    )
    if task.contract.editable:
        checks.anticipate(snapshot, [file.path for file in opening.shown])
    return opening


async def _with_parts(
    worker: Worker,
    task: Task,
    endpoint: Endpoint,
    opening: Opening,
    job: Callable[[Journal, Parts], Awaitable[Ending]],
) -> Ending:
    project, journal = worker.project, worker.journal
    guidance, journal.masks = await project.guidance(), await asyncio.to_thread(project.masks)
    model = await project.models.get(endpoint)
    await _configure(worker, endpoint, model)
    journal.record(TurnStarted(task))
    briefer, workshop = (
        Briefer(opening, guidance, journal.clock, project.warn),
        project.rig.workshop(_workshop(worker, guidance, endpoint)),
    )
    tools = HookedTools(Tools(workshop), hooks := Hooks(worker))
    parts = Parts(
        model,
        tools,
        acts_outside,
        project.checks,
        briefer,
        project.view,
        project.settings.max_retries,
        hooks,
        project.warn,
        partial(install_dependencies, worker),
    )
    try:
        return await job(journal, project.rig.parts(parts))
    finally:
        worker.listening.clear()
        await workshop.jobs.close()


def _workshop(worker: Worker, guidance: Guidance, endpoint: Endpoint) -> Workshop:
    project = worker.project
    return Workshop(
        skills=guidance.skills,
        agents=guidance.agents,
        symbols=project.indexer.index,
        checks=project.checks,
        sandbox=project.sandbox,
        masks=worker.journal.masks,
        user=Permitting(project, (worker.parent or worker).id),
        jobs=Jobs(),
        delegate=None if worker.parent else Delegation(worker, guidance.agents, take_turn),
        personal_notes=memory.personal_folder(project.home.settings) if project.settings.memory else None,
        approve_install=partial(approve_like, worker),
        mcp=project.mcp,
        search_url=project.settings.search_url,
        hosted_search=None if endpoint.api == "openai-chat" else partial(search, worker, endpoint),
    )


async def _format(worker: Worker) -> None:
    """Unless that would make the verdict worse, as by moving an ignore comment."""
    checks, snapshot, transcript = worker.project.checks, worker.view(), worker.transcript
    task, before = transcript.task, transcript.report
    texts = {
        path: text
        for path, text in (await checks.formatted(snapshot)).items()
        if may_edit(task.contract, path)
    }
    if texts and before:
        changes = await asyncio.to_thread(snapshot.changes_for, texts)
        report = await checks.check(snapshot.after(changes), task.targets)
        if BEST_FIRST.index(report.verdict) <= BEST_FIRST.index(before.verdict):
            paths = ", ".join(change.path for change in changes[:10])
            worker.journal.record(
                Drafted(changes, f"The project's formatter ran on the changed lines of {paths}.")
            )
            worker.journal.record(Checked(report))


async def _configure(worker: Worker, endpoint: Endpoint, model: Model) -> None:
    settings, earlier = worker.project.settings, worker.transcript.configured
    if earlier and earlier.model == endpoint.id:
        # The logged prefix stays, even after an upgrade: the model's reasoning is bound to it.
        system, tools = earlier.system, earlier.tools
    else:
        system, tools = await asyncio.to_thread(system_prompt), offered(edit_format(settings, endpoint))
        system, tools = worker.project.rig.prefix(system, tools)
    configured = Configured(
        endpoint.id, settings.effort, system, tools, model.window, settings.provider_compaction
    )
    if configured != earlier:
        worker.journal.record(configured)
    if "max_cost" in settings.model_fields_set and model.price(Usage(input=1)) is None:
        worker.project.warn(f'max_cost cannot hold: the price is unknown. Set models."{endpoint.id}".price.')
