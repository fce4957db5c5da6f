"""Installs a draft's dependencies in a private environment, once that is approved."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lsp_agent.app.approvals import Approvals
from lsp_agent.app.context import TaskContext
from lsp_agent.app.project import Project
from lsp_agent.core.draft import FileChange
from lsp_agent.core.entries import Drafted
from lsp_agent.core.errors import ToolError
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.core.text import FileText, digest, first_few
from lsp_agent.permissions import may_edit
from lsp_agent.permissions.rules import under_rules
from lsp_agent.project.dependencies import DependencyChange, Uninstalled, dependency_changes
from lsp_agent.project.files import ProjectFiles, folder_of
from lsp_agent.project.installers import Step, in_folder, install_steps, leaves_a_lock_stale
from lsp_agent.project.manifests import manifest_language
from lsp_agent.project.private import Installation
from lsp_agent.project.sites import Site, content_key, manifests_by_site, site_of
from lsp_agent.sandbox.installs import InstallFailed, install
from lsp_agent.workspace.snapshot import Snapshot

_INDEX_SETTINGS = (".npmrc", "uv.toml", ".pnpmfile.cjs")
_MAX_NAMED = 15
_OUTPUT_CHARACTERS = 2000


@dataclass(frozen=True)
class _Plan:
    site: Site
    key: str  # of the drafted manifests
    steps: list[Step]
    reasons: list[str]  # a line for each dependency


async def install_dependencies(context: TaskContext) -> bool:
    """Install what the draft's manifests ask for, if that is permitted. Returns whether an install failed."""
    transcript, project = context.transcript, context.project
    if not (any(map(manifest_language, transcript.draft.paths)) and transcript.task.path_scope.editable):
        return False
    if stray := await asyncio.to_thread(_stray_locks, project, context.view(), dict(transcript.joined_locks)):
        summary = " ".join(
            f"{change.path} leaves the draft: the dependencies are as they were." for change in stray
        )
        context.journal.record(Drafted(stray, summary, install="done"))
    snapshot = context.view()
    # A failed install is tried again in the next turn, or once the files that bear on it have changed.
    settings = (text for path, text in snapshot.draft.texts.items() if _bears_on_installs(path))
    attempt = digest(str(transcript.turns), *settings)
    plans = [] if attempt in context.install_attempts else await asyncio.to_thread(_plans, project, snapshot)
    if plans:
        context.install_attempts.add(attempt)
    done: list[Step] = []
    has_failed = False
    for plan in await _permitted(context, plans):
        context.journal.report("working", f"Installing dependencies: {_commands(plan.steps)}")
        path_scope = under_rules(PathScope(), project.settings.permissions)  # a build needs all of the code
        try:
            await install(project.sandbox, snapshot, plan.site, plan.steps, path_scope)
            done += plan.steps
        except InstallFailed as failure:
            has_failed = True
            _report_failure(context, failure)

    snapshot = context.view()
    locks = await asyncio.to_thread(_new_locks, project, snapshot)
    texts = {path: text for path, text in locks.items() if may_edit(transcript.task.path_scope, path)}
    joining = await asyncio.to_thread(snapshot.changes_for, texts)
    sentences = [f"Installed privately, for checks and commands: {_commands(done)}."] if done else []
    if done and (versions := await asyncio.to_thread(_new_versions, project, snapshot)):
        sentences.append(f"It has {', '.join(first_few(versions, _MAX_NAMED))}.")
    for path in locks:
        if path in texts:
            sentences.append(f"{path} joins the draft.")
        elif done:
            sentences.append(f"{path} is now out of date, and this task may not edit it.")
    if sentences:
        context.journal.record(Drafted(joining, " ".join(sentences), install="done"))
    return has_failed


async def approve_like(context: TaskContext, snapshot: Snapshot, manifests: Collection[str]) -> None:
    """The user has approved an install of these manifests, so the private one needs no second approval."""

    def keys() -> set[str]:
        files = ProjectFiles(snapshot)
        workspace = context.project.private.find(snapshot).workspace
        languages = {path: manifest_language(path) for path in manifests}
        sites = {site_of(files, workspace, folder_of(p), kind) for p, kind in languages.items() if kind}
        found = manifests_by_site(snapshot, workspace)
        return {content_key(snapshot, site, found.get(site, [])) for site in sites}

    (context.parent or context).approved_installs.update(await asyncio.to_thread(keys))
    context.install_attempts.clear()


def _plans(project: Project, snapshot: Snapshot) -> list[_Plan]:
    users = snapshot.without_draft()
    private = project.private.find(snapshot)
    plans = []
    for change in dependency_changes(users, snapshot, private.workspace):
        steps = [] if change.site in private.installations else install_steps(change)
        is_behind = change.site in project.private.find(users).installations  # accepted, and not synced
        if steps and (change.uninstalled or is_behind or leaves_a_lock_stale(change, steps)):
            key = content_key(snapshot, change.site, [*change.new])
            plans.append(_Plan(change.site, key, steps, _reasons(change)))
    return plans


def _reasons(change: DependencyChange) -> list[str]:
    return [*map(_described, change.uninstalled)] or [f"{path} has changed" for path in change.changed]


def _described(dependency: Uninstalled) -> str:
    now = f"{dependency.installed} is installed" if dependency.installed else "not installed"
    return f"{dependency.manifest}: {dependency.name} {dependency.wanted or 'is removed'} ({now})"


async def _permitted(context: TaskContext, plans: list[_Plan]) -> list[_Plan]:
    """Ask once for all plans that are not approved yet. After a refusal, only a rule can allow them."""
    session = context.parent or context
    refused = session.transcript.refused_installs | context.transcript.refused_installs
    waiting = [plan for plan in plans if plan.key not in session.approved_installs]
    if new := [plan for plan in waiting if plan.key not in refused]:
        await _seek_approval(context, new, may_ask=True)
    for plan in waiting:
        if plan.key in refused:
            await _seek_approval(context, [plan], may_ask=False)
    return [plan for plan in plans if plan.key in session.approved_installs]


async def _seek_approval(context: TaskContext, plans: list[_Plan], *, may_ask: bool) -> None:
    project, session = context.project, context.parent or context
    is_confined = await project.sandbox.is_confined()
    command = " && ".join(str(step) for plan in plans for step in plan.steps)
    permission = PermissionRequest(command, network=is_confined, confined=is_confined)
    what = "this to install the draft's dependencies in a private environment"
    try:
        await Approvals(project, session.id, may_ask).permit(permission, _detail(plans, context.view()), what)
    except ToolError as refusal:
        if may_ask:
            _report_refusal(context, plans, permission, refusal)
    else:
        session.approved_installs.update(plan.key for plan in plans)


def _detail(plans: list[_Plan], snapshot: Snapshot) -> str:
    commands = [in_folder(str(step), step.folder) for plan in plans for step in plan.steps]
    reasons = first_few([reason for plan in plans for reason in plan.reasons], _MAX_NAMED)
    settings = [
        f"The draft also changes {path}" for path in snapshot.draft.paths if path.endswith(_INDEX_SETTINGS)
    ]
    return "\n".join([*commands, "", *reasons, *settings])


def _report_refusal(
    context: TaskContext, plans: list[_Plan], permission: PermissionRequest, refusal: ToolError
) -> None:
    summary = f"The draft's dependencies were not installed with `{permission.command}`. {refusal.message}"
    keys = tuple(plan.key for plan in plans)
    if not context.project.prompts.can_ask:  # someone may be there when the session is resumed
        kind, keys = "network" if permission.confined else "shell", ()
        rules = (f"{kind}({step.manager} {step.arguments[0]} *)" for plan in plans for step in plan.steps)
        summary += f" The user can allow it with {', '.join(dict.fromkeys(rules))} in permissions.allow."
    context.journal.record(Drafted((), summary, install="refused", refused=keys))


def _report_failure(context: TaskContext, failure: InstallFailed) -> None:
    """Reports a failed install. A task with limited reading gets no output, which may quote any file."""
    summary = f"The draft's dependencies could not be installed: {failure}."
    if context.tests.may_quote:
        printed = context.journal.masks.hide(plain(failure.output))
        summary += f"\n{trimmed(printed.strip(), _OUTPUT_CHARACTERS)}"
    context.journal.record(Drafted((), summary.strip(), install="failed"))


def _installed(project: Project, snapshot: Snapshot) -> list[tuple[DependencyChange, Installation]]:
    private = project.private.find(snapshot)
    changes = dependency_changes(snapshot.without_draft(), snapshot, private.workspace)
    made = private.installations
    return [(change, made[change.site]) for change in changes if change.site in made]


def _new_versions(project: Project, snapshot: Snapshot) -> list[str]:
    found = (change.versions_in(made.folder) for change, made in _installed(project, snapshot))
    return sorted({version for versions in found for version in versions})


def _new_locks(project: Project, snapshot: Snapshot) -> dict[str, str]:
    """Find the lock files that an install rewrote, and that still read as they did before it."""
    return {
        path: text
        for _, installation in _installed(project, snapshot)
        for path, (old, text) in installation.locks.items()
        if digest(snapshot.text(path)) == old
    }


def _stray_locks(
    project: Project, snapshot: Snapshot, joined: Mapping[str, FileText | None]
) -> tuple[FileChange, ...]:
    """Take back the lock files that joined the draft for a change which it no longer makes."""
    ours = {path for path, text in snapshot.draft.texts.items() if path in joined and joined[path] == text}
    if not ours:
        return ()
    changes = dependency_changes(snapshot.without_draft(), snapshot, project.private.find(snapshot).workspace)
    stray = (path for change in changes if ours.issuperset(change.changed) for path in change.changed)
    return snapshot.changes_for({path: snapshot.user_text(path) for path in stray})


def _bears_on_installs(path: str) -> bool:
    return bool(manifest_language(path)) or path.endswith(_INDEX_SETTINGS)


def _commands(steps: list[Step]) -> str:
    return "; ".join(in_folder(str(step), step.folder) for step in steps)
