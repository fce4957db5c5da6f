"""A fix: find the targets, try the checkers' own fixes, then give the rest to the model group by group."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from lsp_agent.agent import Ending
from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.turn import take_turn
from lsp_agent.checkers import targets as finding
from lsp_agent.checkers.grouping import related_groups
from lsp_agent.checkers.quick_fixes import try_quick_fixes
from lsp_agent.config.endpoints import ANY_KEY, find_endpoint
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import Fix
from lsp_agent.core.entries import Checked, Drafted, Restarted, Retargeted, TurnEnded, TurnStarted
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.tasks import Attachment, PathScope, Targets, Task
from lsp_agent.core.text import counted, first_few
from lsp_agent.permissions import may_edit
from lsp_agent.permissions.rules import under_rules
from lsp_agent.workspace.snapshot import Snapshot

_OBJECTIVE = 'Fix the diagnostics marked "to fix".'
_KEEP_THE_CHANGES = (
    "They come from the user's own changes, which are attached. Keep what those intend, and adapt the rest. "
    "If your fix uncovers further errors, fix them too."
)
_MAX_NAMED = 8


async def fix(context: TaskContext, command: Fix, users_changes: Attachment | None = None) -> Outcome:
    """`users_changes` is the diff that brought the diagnostics, where that is known."""
    project = context.project
    lacks_key: UserError | None = None
    try:
        if endpoint := find_endpoint(project.settings):
            project.models.prepare(endpoint)
    except UserError as error:
        if error.key is None:
            raise
        lacks_key = error
    context.journal.report("checking", "Looking for diagnostics")
    snapshot = context.view()
    if command.diagnostics:
        found = await finding.from_editor(project.checks, snapshot, command.diagnostics)
    else:
        found = await finding.in_scopes(project.checks, snapshot, command.scopes)
    if found.links_out:
        links = ", ".join(first_few(found.links_out, _MAX_NAMED))
        context.emit(Notice("info", f"Skipped symlinks that lead outside the project: {links}."))
    path_scope = under_rules(PathScope(), project.settings.permissions)
    targets = _only(found.targets, {each for each in found.targets.all if may_edit(path_scope, each.path)})
    if left_out := len(found.targets.all) - len(targets.all):
        found = replace(
            found, gaps=(*found.gaps, f"{counted(left_out, 'diagnostic')} in files that may not be edited")
        )
    if not targets:
        nothing_known = Ending("failed", f"Not checked: {'; '.join(found.gaps)}.")
        return Outcome(nothing_known if found.gaps else Ending(None, "Nothing to fix."))
    for gap in found.gaps:
        context.emit(Notice("warning", f"There may be more to fix: {gap}."))

    task = Task(_OBJECTIVE, path_scope, project.settings.limits, targets, is_fix=True)
    if users_changes:
        task = replace(task, objective=f"{_OBJECTIVE} {_KEEP_THE_CHANGES}", attachments=(users_changes,))
    if lacks_key:
        context.journal.record(TurnStarted(task))  # so that it can be retried with the key
        raise lacks_key
    quick_summary, left = await _make_quick_fixes(context, task, snapshot)
    if not left:
        return Outcome(Ending(None, quick_summary))
    return await _fix_with_the_model(context, task, left, quick_summary, snapshot)


async def fix_the_rest(context: TaskContext, task: Task) -> Outcome:
    """Takes an earlier fix up again, for those of its targets that are still there."""
    snapshot, targets = context.view(), task.targets
    report = await context.project.checks.check(snapshot, targets)
    if left := targets.remaining(report.unmet):
        return await _fix_with_the_model(context, task, left, "", snapshot)
    return Outcome(Ending(None, "Nothing to fix."))


async def _fix_with_the_model(
    context: TaskContext, task: Task, left: list[Diagnostic], quick_summary: str, snapshot: Snapshot
) -> Outcome:
    groups = related_groups(left)
    if find_endpoint(context.project.settings) is None:
        need = f"{counted(len(left), 'diagnostic')} {'needs' if len(left) == 1 else 'need'} a model."
        endings = [Ending(None if quick_summary else "failed", need, key=ANY_KEY)]
    elif len(groups) == 1 and not quick_summary:
        return Outcome(await take_turn(context, task, snapshot=snapshot))
    else:
        endings, left = await _fix_in_groups(context, task, groups)

    if context.transcript.draft:  # the verdict is on the work that was kept
        context.journal.record(Retargeted(_only(task.targets, set(task.targets.all) - set(left))))
    elif context.transcript.state.current_task:
        context.journal.record(Retargeted(task.targets))
    else:
        context.journal.record(TurnStarted(task))
    summary = "\n".join(dict.fromkeys(filter(None, (quick_summary, *(ending.summary for ending in endings)))))
    stop = next((ending for ending in reversed(endings) if ending.state or ending.key), Ending(None, ""))
    return Outcome(replace(stop, summary=summary), tuple(left))


async def _make_quick_fixes(
    context: TaskContext, task: Task, snapshot: Snapshot
) -> tuple[str, list[Diagnostic]]:
    """Applies the checkers' quick fixes. Returns a summary of them, and the targets that are left."""
    quick = await try_quick_fixes(context.project.checks, snapshot, task.targets)
    if not quick.report:
        return "", list(task.targets.all)
    titles = [title if n == 1 else f"{title} ({n} times)" for title, n in Counter(quick.titles).most_common()]
    summary = f"Made the checkers' own fixes: {'; '.join(first_few(titles, _MAX_NAMED))}."
    context.journal.record(TurnStarted(task))
    context.journal.record(Drafted(quick.snapshot.draft.changes, summary))
    context.journal.record(Checked(quick.report))
    return summary, task.targets.remaining(quick.report.unmet)


async def _fix_in_groups(
    context: TaskContext, task: Task, groups: Sequence[Sequence[Diagnostic]]
) -> tuple[list[Ending], list[Diagnostic]]:
    """Runs one turn for each group. Returns their endings, and the targets that are left."""
    endings: list[Ending] = []
    left: list[Diagnostic] = []
    budget = task.limits.cost
    for number, group in enumerate(groups, 1):
        targets = _only(task.targets, set(group))
        if endings and endings[-1].state in ("cancelled", "cost_limit", "failed"):
            left += group
            continue
        if (
            not targets.unconfirmed
            and not (await context.project.checks.check(context.view(), targets)).unmet
        ):
            continue  # an earlier group mended their common cause
        limits = replace(task.limits, cost=budget)
        with context.journal.stage(f"Group {number} of {len(groups)}"):
            ending, unmet = await _fix_group(context, replace(task, targets=targets, limits=limits))
        budget -= context.journal.ledger.turn_cost
        if unmet:
            left += unmet
            ending = replace(ending, summary=f"Not fixed in {unmet[0].path}: {ending.summary}")
        endings.append(ending)
    return endings, left


async def _fix_group(context: TaskContext, task: Task) -> tuple[Ending, Sequence[Diagnostic]]:
    """Runs one group's turn, and returns its unfixed targets. Harmful or useless edits are taken back."""
    journal, transcript = context.journal, context.transcript
    if transcript.state.messages:
        journal.record(Restarted("next_group"))
    earlier = transcript.draft
    try:
        ending = await take_turn(context, task)
    except asyncio.CancelledError:  # the groups that were verified are still worth having
        ending = Ending("cancelled", "Cancelled.")
    await context.drafts.check()
    report, confirmed = transcript.report, task.targets.confirmed
    unmet = [confirmed[index] for index in report.unmet] if report else []
    is_kept = False
    if report and transcript.draft != earlier:
        is_harmless = ending.state is None and not (report.new_errors or report.suppressions)
        is_kept = report.acceptable or (is_harmless and 0 < len(unmet) < len(confirmed))
    if not is_kept and transcript.draft != earlier:
        journal.record(Drafted(earlier.changes_since(transcript.draft), "Your edits were taken back."))
    journal.record(
        TurnEnded(ending.state or ("needs_review" if is_kept else "answered"), ending.summary, ending.key)
    )
    return ending, unmet if is_kept else task.targets.all


def _only(targets: Targets, wanted: Collection[Diagnostic]) -> Targets:
    paths = {found.path for found in wanted}
    return Targets(
        confirmed=tuple(found for found in targets.confirmed if found in wanted),
        unconfirmed=tuple(found for found in targets.unconfirmed if found in wanted),
        texts=tuple(file for file in targets.texts if file.path in paths),
    )
