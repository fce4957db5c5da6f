"""Installs a draft's dependencies privately, and offers to sync the user's environment after the accept."""

import asyncio
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from lsp_agent import process
from lsp_agent.app.permitting import Permitting
from lsp_agent.app.project import Project
from lsp_agent.app.worker import Worker
from lsp_agent.config.settings import PermissionSettings
from lsp_agent.core.draft import Change
from lsp_agent.core.entries import Drafted
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Event, Notice
from lsp_agent.core.printouts import plain, trimmed
from lsp_agent.core.tasks import Contract
from lsp_agent.core.text import FileText, digest, first_few
from lsp_agent.core.wishes import Question, Wish
from lsp_agent.permissions import may_edit, reads_everything
from lsp_agent.permissions.rules import under_rules
from lsp_agent.project.dependencies import DependencyChange, Uninstalled, dependency_changes
from lsp_agent.project.files import ProjectFiles, folder_of
from lsp_agent.project.installers import Step, install_steps, leaves_a_lock_stale, users_command
from lsp_agent.project.manifests import manifest_language
from lsp_agent.project.sites import Site, content_key, manifests_by_site, site_of
from lsp_agent.sandbox import Output
from lsp_agent.sandbox.installs import InstallFailed, install
from lsp_agent.workspace.snapshot import Snapshot

SYNC, NOT_NOW = "Run it", "Not now"
_INDEX_SETTINGS = (".npmrc", "uv.toml", ".pnpmfile.cjs")
_MAX_NAMED = 15
_OUTPUT_CHARACTERS = 2000
_SYNC_SECONDS = 1800


@dataclass(frozen=True)
class _Plan:
    site: Site
    key: str  # of the drafted manifests
    steps: list[Step]
    reasons: list[str]  # a line for each dependency


async def install_dependencies(worker: Worker) -> bool:
    """Install what the draft's manifests ask for, if that is permitted. Returns whether an install failed."""
    transcript, project = worker.transcript, worker.project
    if not (any(map(manifest_language, transcript.draft)) and transcript.task.contract.editable):
        return False
    snapshot = worker.view()
    # A failed install is tried again in the next turn, or once the files that bear on it have changed.
    settings = (change.text for path, change in snapshot.draft.items() if _bears_on_installs(path))
    attempt = digest(str(transcript.turns), *settings)
    plans = [] if attempt in worker.install_attempts else await asyncio.to_thread(_plans, project, snapshot)
    if plans:
        worker.install_attempts.add(attempt)
    done: list[Step] = []
    has_failed = False
    for plan in await _permitted(worker, plans):
        worker.journal.report("working", f"Installing dependencies: {_commands(plan.steps)}")
        contract = under_rules(Contract(), project.settings.permissions)  # a build needs all of the code
        try:
            await install(project.sandbox, snapshot, plan.site, plan.steps, contract)
            done += plan.steps
        except InstallFailed as failure:
            has_failed = True
            _report_failure(worker, failure)

    locks = await asyncio.to_thread(_new_locks, project, worker.view())
    joining = tuple(change for change in locks if may_edit(transcript.task.contract, change.path))
    sentences = [f"Installed in a private environment: {_commands(done)}."] if done else []
    for change in locks:
        if change in joining:
            sentences.append(f"{change.path} joins the draft.")
        elif done:
            sentences.append(f"{change.path} is now out of date, and this task may not edit it.")
    if sentences:
        worker.journal.record(Drafted(joining, " ".join(sentences), install="done"))
    return has_failed


async def approve_like(worker: Worker, snapshot: Snapshot, manifests: Collection[str]) -> None:
    """The user has approved an install of these manifests, so the private one needs no second approval."""

    def keys() -> set[str]:
        files, workspace = ProjectFiles(snapshot), worker.project.private.find(snapshot).workspace
        languages = {path: manifest_language(path) for path in manifests}
        sites = {site_of(files, workspace, folder_of(p), kind) for p, kind in languages.items() if kind}
        found = manifests_by_site(snapshot, workspace)
        return {content_key(snapshot, site, found.get(site, [])) for site in sites}

    (worker.parent or worker).approved_installs.update(await asyncio.to_thread(keys))
    worker.install_attempts.clear()


async def offer_sync(
    project: Project, earlier: Mapping[str, FileText | None], emit: Callable[[Event], None]
) -> None:
    """Offer the commands that install accepted manifests for the user. `earlier` has their old texts."""
    try:
        commands = await asyncio.to_thread(_sync_commands, project, earlier)
    except (Refusal, UserError):  # the next task will report it
        return
    if not commands:
        return
    lines = [_in_folder(shlex.join(words), folder) for folder, words in commands]
    text = "Update your own environment? It does not have the dependencies that you accepted."
    question = Question("approval", text, (SYNC, NOT_NOW), "\n".join(lines))
    while await project.inquiries.ask(question, None) == SYNC:
        unsaved = (await asyncio.to_thread(project.view({}).overlays)).keys() & earlier.keys()
        if not unsaved:
            emit(Notice("info", f"Running {'; '.join(lines)}"))
            emit(await _sync(project, commands))
            return
        question = replace(question, text=f"Save {' and '.join(sorted(unsaved))} first. {text}")
    emit(Notice("info", f"To update your own environment, run: {'; '.join(lines)}"))


def _plans(project: Project, snapshot: Snapshot) -> list[_Plan]:
    users = snapshot.with_draft({})
    private, plans = project.private.find(snapshot), []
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


async def _permitted(worker: Worker, plans: list[_Plan]) -> list[_Plan]:
    """Ask once for all plans that are not approved yet. After a refusal, only a rule can allow them."""
    project, session = worker.project, worker.parent or worker
    refused = session.transcript.refused_installs | worker.transcript.refused_installs
    approved = [plan for plan in plans if plan.key in session.approved_installs]
    waiting = [plan for plan in plans if plan not in approved]
    new = [plan for plan in waiting if plan.key not in refused]
    for together, may_ask in ((new, True), *(([plan], False) for plan in waiting if plan not in new)):
        if not together:
            continue
        steps = [step for plan in together for step in plan.steps]
        is_confined = await project.sandbox.is_confined()
        wish = Wish(" && ".join(map(str, steps)), network=is_confined, confined=is_confined)
        detail = _detail(together, worker.view())
        what = "this to install the draft's dependencies in a private environment"
        try:
            await Permitting(project, session.id, may_ask).permit(wish, detail, what)
        except Refusal as refusal:
            if may_ask:
                _report_refusal(worker, together, wish, refusal)
            continue
        approved += together
        session.approved_installs.update(plan.key for plan in together)
    return approved


def _detail(plans: list[_Plan], snapshot: Snapshot) -> str:
    commands = [_in_folder(str(step), step.folder) for plan in plans for step in plan.steps]
    reasons = first_few([reason for plan in plans for reason in plan.reasons], _MAX_NAMED)
    settings = [f"The draft also changes {path}" for path in snapshot.draft if path.endswith(_INDEX_SETTINGS)]
    return "\n".join([*commands, "", *reasons, *settings])


def _report_refusal(worker: Worker, plans: list[_Plan], wish: Wish, refusal: Refusal) -> None:
    summary = f"The draft's dependencies were not installed with `{wish.command}`. {refusal.message}"
    keys = tuple(plan.key for plan in plans)
    if not worker.project.inquiries.can_ask:  # someone may be there when the session is resumed
        kind, keys = "network" if wish.confined else "shell", ()
        rules = (f"{kind}({step.manager} {step.arguments[0]} *)" for plan in plans for step in plan.steps)
        summary += f" The user can allow it with {', '.join(dict.fromkeys(rules))} in permissions.allow."
    worker.journal.record(Drafted((), summary, install="refused", refused=keys))


def _report_failure(worker: Worker, failure: InstallFailed) -> None:
    """The output may quote any file, so a task that may read less does not get it."""
    summary = f"The draft's dependencies could not be installed: {failure}."
    if reads_everything(under_rules(worker.transcript.task.contract, PermissionSettings())):
        summary += f"\n{trimmed(worker.journal.masks.hide(failure.output).strip(), _OUTPUT_CHARACTERS)}"
    worker.journal.record(Drafted((), summary.strip(), install="failed"))


def _new_locks(project: Project, snapshot: Snapshot) -> list[Change]:
    """Find the lock files that an install rewrote, and that still read as they did before it."""
    private = project.private.find(snapshot)
    changes = dependency_changes(snapshot.with_draft({}), snapshot, private.workspace)
    installed = (private.installations[each.site] for each in changes if each.site in private.installations)
    return [
        snapshot.change(path, text)
        for installation in installed
        for path, (old, text) in installation.locks.items()
        if digest(snapshot.text(path)) == old
    ]


def _sync_commands(project: Project, earlier: Mapping[str, FileText | None]) -> list[tuple[str, list[str]]]:
    now = project.view({})
    before = now.after(Change(path, now.read(path), text) for path, text in earlier.items())
    return [
        (step.folder, users_command(step, change.site.place, project.root))
        for change in dependency_changes(before, now, project.private.find(now).workspace)
        if change.uninstalled
        for step in install_steps(change)
    ]


async def _sync(project: Project, commands: list[tuple[str, list[str]]]) -> Notice:
    for folder, words in commands:
        output, place = Output(2**20), project.root / folder
        program = await asyncio.to_thread(process.program_on_path, words[0], project.root)
        line = [str(program or place / words[0]), *words[1:]]
        variables = {**process.users_credentials(), "NO_COLOR": "1"}
        try:
            if await process.run(line, place, variables, [output.add] * 2, _SYNC_SECONDS) != 0:
                printed = trimmed(plain(output.take()).strip(), _OUTPUT_CHARACTERS)
                return Notice("warning", f"{shlex.join(words)} failed:\n{printed}")
        except OSError as error:
            return Notice("warning", f"{shlex.join(words)} could not be run: {error.strerror}.")
    return Notice("info", "Your environment is up to date.")


def _bears_on_installs(path: str) -> bool:
    return bool(manifest_language(path)) or path.endswith(_INDEX_SETTINGS)


def _commands(steps: list[Step]) -> str:
    return "; ".join(_in_folder(str(step), step.folder) for step in steps)


def _in_folder(command: str, folder: str) -> str:
    return command if folder == "." else f"{command} (in {folder})"
