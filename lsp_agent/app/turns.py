"""Wires a session to a model, the tools and the checkers, and runs one turn."""

import asyncio
from dataclasses import replace

from lsp_agent.agent import Ending, Parts, run_turn, system_prompt
from lsp_agent.app.permitting import Permitting
from lsp_agent.app.session import Session
from lsp_agent.config.endpoints import edit_format
from lsp_agent.context import Briefer, gather_opening
from lsp_agent.core.checks import BEST_FIRST
from lsp_agent.core.draft import with_changes
from lsp_agent.core.entries import Checked, Configured, Drafted, TurnStarted
from lsp_agent.core.messages import Usage
from lsp_agent.core.models import Endpoint
from lsp_agent.core.ports import Model
from lsp_agent.core.tasks import Task
from lsp_agent.permissions import may_edit
from lsp_agent.permissions.rules import under_rules
from lsp_agent.tools import Jobs, Tools, Workshop, offered

_CONTEXT_SHARE = 4  # the first request leaves room for the work


async def take_turn(session: Session, task: Task) -> Ending:
    project, journal = session.project, session.journal
    settings, endpoint, checks = project.settings, project.require_endpoint(), project.checks
    project.models.prepare(endpoint)
    journal.report("working", "Looking up the code")
    task = replace(task, contract=under_rules(task.contract, settings.permissions))
    guidance, journal.masks = await project.guidance(), await asyncio.to_thread(project.masks)
    if not all(checks.type_checker(found.path) for found in task.targets.all) or not task.targets:
        await project.indexer.catch_up(meanwhile=project.models.get(endpoint))
    room = min(task.limits.context_tokens, endpoint.window or task.limits.context_tokens)
    budget = min(settings.first_request_tokens, room // _CONTEXT_SHARE)
    opening = await gather_opening(
        session.view(), task, session.transcript, checks, project.indexer.index, budget
    )
    if task.contract.editable:
        checks.anticipate(session.view(), [file.path for file in opening.shown])

    model = await project.models.get(endpoint)
    await _configure(session, endpoint, model)
    journal.record(TurnStarted(task))
    briefer = Briefer(opening, guidance, journal.clock, project.warn)
    workshop = Workshop(
        skills=guidance.skills,
        symbols=project.indexer.index,
        checks=checks,
        sandbox=project.sandbox,
        masks=journal.masks,
        user=Permitting(project, session.id),
        jobs=Jobs(),
    )
    parts = Parts(model, Tools(workshop), checks, briefer, project.view, settings.max_retries)
    draft_before = session.transcript.draft
    try:
        ending = await run_turn(journal, parts)
    finally:
        await workshop.jobs.close()
    if ending.state is None and session.transcript.draft != draft_before:
        await _format(session)
    return ending


async def _format(session: Session) -> None:
    """Unless that would make the verdict worse, as by moving an ignore comment."""
    checks, snapshot, transcript = session.project.checks, session.view(), session.transcript
    contract, before = transcript.task.contract, transcript.report
    changes = tuple(change for change in await checks.formatted(snapshot) if may_edit(contract, change.path))
    if changes and before:
        report = await checks.check(
            snapshot.with_draft(with_changes(snapshot.draft, changes)), transcript.task.targets
        )
        if BEST_FIRST.index(report.verdict) <= BEST_FIRST.index(before.verdict):
            paths = ", ".join(change.path for change in changes[:10])
            session.journal.record(
                Drafted(changes, f"The project's formatter ran on the changed lines of {paths}.")
            )
            session.journal.record(Checked(report))


async def _configure(session: Session, endpoint: Endpoint, model: Model) -> None:
    settings, earlier = session.project.settings, session.transcript.configured
    if earlier and earlier.model == endpoint.id:
        # The logged prefix stays, even after an upgrade: the model's reasoning is bound to it.
        configured = replace(earlier, effort=settings.effort, window=model.window)
    else:
        system, tools = await asyncio.to_thread(system_prompt), offered(edit_format(settings, endpoint))
        configured = Configured(endpoint.id, settings.effort, system, tools, model.window)
    if configured != earlier:
        session.journal.record(configured)
    if "max_cost" in settings.model_fields_set and model.price(Usage(input=1)) is None:
        session.project.warn(f'max_cost cannot hold: the price is unknown. Set models."{endpoint.id}".price.')
