"""Wires a session or a sub-agent to a model, the tools and the checkers, and runs one turn."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from lsp_agent.agent import Ending, Journal, LoopDependencies, run_turn, system_prompt
from lsp_agent.app.approvals import Approvals
from lsp_agent.app.context import TaskContext
from lsp_agent.app.hooks import HookedTools, Hooks
from lsp_agent.app.installs import approve_like, install_dependencies
from lsp_agent.app.project import Project
from lsp_agent.app.project_secrets import secrets_in_reach_of
from lsp_agent.app.subagents import Delegation
from lsp_agent.config.endpoints import edit_format
from lsp_agent.config.network import is_loopback
from lsp_agent.context import ContextBuilder, Guidance, InitialContext, gather_opening
from lsp_agent.core.billing import Charge
from lsp_agent.core.checks import BEST_FIRST
from lsp_agent.core.entries import Checked, Configured, Delegated, Drafted, TurnStarted
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Fault, Found, Usage
from lsp_agent.core.models import Endpoint
from lsp_agent.core.ports import Model
from lsp_agent.core.tasks import Task
from lsp_agent.guidance import memory, plans
from lsp_agent.permissions import may_edit
from lsp_agent.permissions.rules import under_rules
from lsp_agent.project import workspace_of
from lsp_agent.tokenizer.client import TokenizerFor
from lsp_agent.tools import Jobs, ToolDependencies, Tools, acts_outside, offered
from lsp_agent.workspace.snapshot import Snapshot

_CONTEXT_SHARE = 4  # the first request leaves room for the work


async def take_turn(
    context: TaskContext, task: Task, endpoint: Endpoint | None = None, *, snapshot: Snapshot | None = None
) -> Ending:
    """Runs the loop on a task. `snapshot`, if given, is a fresh one to start from."""
    project, transcript = context.project, context.transcript
    endpoint = endpoint or project.require_endpoint()
    project.models.prepare(endpoint)
    context.journal.report("working", "Looking up the code")
    task = replace(task, path_scope=under_rules(task.path_scope, project.settings.permissions))
    draft_before = transcript.draft
    task = await _with_prompt_hooks(context, task)
    initial = await _initial_context(context, task, endpoint, snapshot)

    async def job(journal: Journal, deps: LoopDependencies) -> Ending:
        context.listening.set()
        return await run_turn(journal, deps)

    ending = await _run_job(context, task, endpoint, initial, job)
    if ending.state is None and transcript.draft != draft_before and context.parent is None:
        await _format(context)
    if task.criteria and ending.state is None:
        return replace(ending, summary=plans.with_criteria(ending.summary, task.criteria))
    return ending


async def compaction_turn(
    context: TaskContext, caption: str, job: Callable[[Journal, LoopDependencies], Awaitable[Ending]]
) -> Ending:
    """A turn in which the model is asked about the conversation itself."""
    limits = context.project.settings.limits
    task = replace(
        context.transcript.task, limits=limits, caption=caption, by_user=False, steps=(), workflow=""
    )
    return await custom_turn(context, task, job)


async def custom_turn(
    context: TaskContext, task: Task, job: Callable[[Journal, LoopDependencies], Awaitable[Ending]]
) -> Ending:
    """A turn that has a course of its own, in place of the loop."""
    task = replace(
        await _with_prompt_hooks(context, task),
        path_scope=under_rules(task.path_scope, context.project.settings.permissions),
    )
    return await _run_job(context, task, context.project.require_endpoint(), InitialContext((), ()), job)


async def _with_prompt_hooks(context: TaskContext, task: Task) -> Task:
    if context.parent or not task.by_user:
        return task
    start = None
    if context.id not in context.project.greeted:
        start = "resume" if context.transcript.state.messages else "startup"
        context.project.greeted.add(context.id)
    return replace(task, attachments=task.attachments + await Hooks(context).on_prompt(task.objective, start))


async def _initial_context(
    context: TaskContext, task: Task, endpoint: Endpoint, snapshot: Snapshot | None
) -> InitialContext:
    project, checks = context.project, context.project.checks
    snapshot = snapshot or context.view()
    if not (task.targets and await checks.can_navigate(snapshot, {found.path for found in task.targets.all})):
        await project.indexer.catch_up(meanwhile=project.models.get(endpoint))
    room = min(task.limits.context_tokens, endpoint.window or task.limits.context_tokens)
    budget = min(project.settings.first_request_tokens, room // _CONTEXT_SHARE)
    index, tests = project.indexer.index, await _test_command(project, snapshot)
    members = [folder.relative_to(project.root).as_posix() for folder in project.members]
    initial = await gather_opening(
        snapshot, task, context.transcript, checks, index, budget, tests, members, project.typed_from
    )
    if task.path_scope.editable:
        checks.anticipate(snapshot, [file.path for file in initial.shown])
    return initial


async def _run_job(
    context: TaskContext,
    task: Task,
    endpoint: Endpoint,
    initial: InitialContext,
    job: Callable[[Journal, LoopDependencies], Awaitable[Ending]],
) -> Ending:
    """Logs the turn's start, builds the loop's dependencies, and runs `job` with them."""
    project, journal = context.project, context.journal
    guidance = await project.guidance()
    journal.masks = await asyncio.to_thread(project.masks)
    model = await project.models.get(endpoint)
    await _configure(context, endpoint, model)
    journal.record(TurnStarted(task))
    context_builder = ContextBuilder(initial, guidance, journal.clock, project.warn)
    tool_deps = project.ablations.tool_deps(_tool_deps(context, guidance, endpoint))
    hooks = Hooks(context)
    tools = HookedTools(Tools(tool_deps), hooks)
    deps = LoopDependencies(
        model,
        tools,
        acts_outside,
        tool_deps.jobs.printed_by,
        project.checks,
        context_builder,
        project.view,
        project.settings.max_retries,
        hooks,
        project.warn,
        partial(install_dependencies, context),
        TokenizerFor(project.models.tokenizer, project.root, endpoint.is_hosted),
    )
    try:
        return await job(journal, project.ablations.applied_to(deps))
    finally:
        context.listening.clear()
        await tool_deps.jobs.close()


def _tool_deps(context: TaskContext, guidance: Guidance, endpoint: Endpoint) -> ToolDependencies:
    project = context.project
    return ToolDependencies(
        skills=guidance.skills,
        agents=guidance.agents,
        symbols=project.indexer.index,
        checks=project.checks,
        sandbox=project.sandbox,
        masks=context.journal.masks,
        user=Approvals(project, (context.parent or context).id),
        jobs=Jobs(),
        delegate=None if context.parent else Delegation(context, guidance.agents, take_turn),
        personal_notes=memory.personal_folder(project.home.settings) if project.settings.memory else None,
        approve_install=partial(approve_like, context),
        secrets_in_reach=partial(secrets_in_reach_of, tree=project.tree),
        mcp=project.mcp,
        search_url=project.settings.search_url,
        hosted_search=None if endpoint.api == "openai-chat" else partial(_hosted_search, context, endpoint),
    )


async def _test_command(project: Project, snapshot: Snapshot) -> str | None:
    """The root's. Those of other packages are listed with them."""
    settings = project.settings
    if not settings.tests.enabled:
        return None
    if settings.tests.command:
        return settings.tests.command
    workspace = await asyncio.to_thread(workspace_of, snapshot, settings)
    commands = [package.tests for package in workspace.packages if package.path == "." and package.tests]
    return "\n".join(commands) if commands and await project.sandbox.is_confined() else None


async def _format(context: TaskContext) -> None:
    """Formats the draft, unless that would make the verdict worse, as by moving an ignore comment."""
    checks = context.project.checks
    snapshot = context.view()
    transcript = context.transcript
    task, before = transcript.task, transcript.report
    texts = {
        path: text
        for path, text in (await checks.formatted(snapshot)).items()
        if may_edit(task.path_scope, path)
    }
    if texts and before:
        changes = await asyncio.to_thread(snapshot.changes_for, texts)
        report = await checks.check(snapshot.after(changes), task.targets)
        if BEST_FIRST.index(report.verdict) <= BEST_FIRST.index(before.verdict):
            paths = ", ".join(change.path for change in changes[:10])
            context.journal.record(
                Drafted(changes, f"The project's formatter ran on the changed lines of {paths}.")
            )
            context.journal.record(Checked(report))


async def _configure(context: TaskContext, endpoint: Endpoint, model: Model) -> None:
    settings, earlier = context.project.settings, context.transcript.state.configured
    if earlier and earlier.model == endpoint.id:
        # The logged prefix stays, even after an upgrade: the model's reasoning is bound to it.
        system, tools = earlier.system, earlier.tools
    else:
        system = await asyncio.to_thread(system_prompt)
        tools = offered(edit_format(settings, endpoint))
        system, tools = context.project.ablations.prefix(system, tools)
    if settings.cache_lifetime == "auto":
        wants_long_cache = context.journal.ledger.cache.long_would_pay(context.journal.clock())
    else:
        wants_long_cache = settings.cache_lifetime == "long"
    long_cache = wants_long_cache and endpoint.api == "anthropic"
    configured = Configured(
        endpoint.id, settings.effort, system, tools, model.window, settings.provider_compaction, long_cache
    )
    if configured != earlier:
        context.journal.record(configured)
    is_local = endpoint.base_url and is_loopback(urlsplit(endpoint.base_url).hostname or "")
    is_billed = not (is_local or endpoint.is_editors)
    if ("max_cost" in settings.model_fields_set or is_billed) and model.price(Usage(input=1)) is None:
        context.project.warn(
            f'max_cost cannot be enforced: the price is unknown. Set models."{endpoint.id}".price.'
        )


async def _hosted_search(context: TaskContext, endpoint: Endpoint, query: str, call_id: str) -> list[Found]:
    """The provider's search of the web, put on the session's bill."""
    model = await context.project.models.get(endpoint)
    journal = context.journal
    began = journal.clock()
    attempt, found, fee = await model.search(endpoint.id, query)
    if tokens := (usage := attempt.usage).whole_input:
        price = model.price(usage)
        charge = Charge(
            turn=journal.ledger.turn,
            model=endpoint.id,
            usage=usage,
            segments={"tool_results": tokens},
            cost=None if price is None else price + fee,
            saved=None,
            cache_miss=None,
            seconds=journal.clock() - began,
            first_token_seconds=None,
        )
        journal.record(Delegated(call_id, "web search", "", charge))
    if isinstance(attempt.result, Fault):
        raise ToolError("unavailable", f"The search failed: {attempt.result.message}", "Go on without it.")
    return found
