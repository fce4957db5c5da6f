"""Wires a session to a model, the tools and the checkers, and runs one turn."""

import asyncio
from dataclasses import replace

from lsp_agent.agent import Ending, Parts, run_turn, system_prompt
from lsp_agent.app.session import Session
from lsp_agent.config.endpoints import edit_format
from lsp_agent.context import Briefer
from lsp_agent.core.entries import Configured, TurnStarted
from lsp_agent.core.events import Notice
from lsp_agent.core.messages import Usage
from lsp_agent.core.tasks import Task
from lsp_agent.tools import Tools, offered


async def take_turn(session: Session, task: Task) -> Ending:
    project, journal = session.project, session.journal
    settings, endpoint, checks = project.settings, project.require_endpoint(), project.checks
    if task.contract.editable:
        checks.anticipate(session.view(), [file.path for file in task.targets.texts])
    model = await project.models.get(endpoint)

    earlier = session.transcript.configured
    if earlier and earlier.model == endpoint.id:
        # The logged prefix stays, even after an upgrade: the model's reasoning is bound to it.
        configured = replace(earlier, effort=settings.effort, window=model.window)
    else:
        system, tools = await asyncio.to_thread(
            lambda: (system_prompt(), offered(edit_format(settings, endpoint)))
        )
        configured = Configured(endpoint.id, settings.effort, system, tools, model.window)
        if "max_cost" in settings.model_fields_set and model.price(Usage(input=1)) is None:
            advice = f'Set models."{endpoint.id}".price.'
            session.emit(Notice("warning", f"max_cost cannot hold: the model's price is unknown. {advice}"))
    if configured != earlier:
        journal.record(configured)
    journal.record(TurnStarted(task))
    parts = Parts(model, Tools(), checks, Briefer(checks), project.view, settings.max_retries)
    return await run_turn(journal, parts)
