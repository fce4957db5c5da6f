"""The tasks about the user's own changes: judge them, or fix what they have broken."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from lsp_agent.agent import Ending
from lsp_agent.app.changes import comparison_of, judge
from lsp_agent.app.context import TaskContext
from lsp_agent.app.listings import answer
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.tasks.fix import fix
from lsp_agent.app.turn import take_turn
from lsp_agent.checkers.targets import from_editor
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import Changes, Fix
from lsp_agent.core.markdown import as_code, as_prose
from lsp_agent.core.tasks import Attachment, PathScope, Targets, Task
from lsp_agent.git.comparison import Comparison
from lsp_agent.permissions import may_read
from lsp_agent.permissions.rules import under_rules
from lsp_agent.project.model import language_of_name
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.unified import unified_hunks

_MAX_DIFF_CHARACTERS = 8000
_NAME = re.compile(r"\w+")
_MEND = (
    "The user's changes brought the attached problems. Mend the cause of each, and change nothing else. "
    "Take each silencer out, and fix what it hides. Do not weaken a test. If you cannot mend one, say why."
)


async def show_verdict(context: TaskContext, since: str) -> Outcome:
    comparison = await comparison_of(context.project, Changes(since or None))
    judged = await judge(context.project, comparison, context.emit, context.id, tests=True)
    report, tests = judged.review.report, judged.review.tests
    lines = ["Nothing has changed."]
    if report:
        gaps = [f"Not checked: {gap}" for gap in report.gaps]
        lines = [as_prose(" ".join([report.headline, tests.headline, *tests.evidence])), ""]
        lines += (f"- {as_prose(line)}" for line in (*judged.problems, *gaps[:10]))
    if judged.problems:
        lines += ["", f"Send {as_code(f'/fix-changes {since}')} to have these fixed."]
    return answer(context, f"/check-changes {since}".strip(), lines)


async def fix_changes(context: TaskContext, since: str) -> Outcome:
    """Fixes just what `check` reports."""
    project = context.project
    comparison = await comparison_of(project, Changes(since or None))
    judged = await judge(project, comparison, context.emit, context.id, tests=True)
    report, tests = judged.review.report, judged.review.tests
    if report is None or not (judged.problems or report.new):
        reason = "" if judged.passes or report is None else report.reason or tests.headline
        return Outcome(
            Ending("failed", f"Not checked: {reason}") if reason else Ending(None, "Nothing to fix.")
        )
    path_scope = under_rules(PathScope(), project.settings.permissions)
    changes = await asyncio.to_thread(_as_attachment, comparison, report.new, path_scope)
    if not (judged.silencers or tests.status == "failed"):
        return await fix(context, Fix(project.root, (), report.new), changes)

    found = await from_editor(project.checks, context.view(), report.new) if report.new else None
    attachments = [Attachment("problems", "\n".join(judged.problems))]
    if changes:
        attachments.append(changes)
    if tests.status == "failed":
        attachments.append(Attachment("tests", f"$ {tests.command}\n{tests.output}", is_background=True))
    task = Task(
        _MEND,
        PathScope(),
        project.settings.limits,
        found.targets if found else Targets(),
        attachments=tuple(attachments),
        caption=f"Fix what is new since {since or 'HEAD'}",
    )
    ending = await take_turn(context, task)
    if ending.state is None and not context.transcript.draft:
        return Outcome(replace(ending, state="failed"))
    if not judged.silencers:
        return Outcome(ending)
    # The draft's own verdict cannot tell whether it took the silencers out.
    together = await asyncio.to_thread(_with_the_draft, comparison, context)
    after = await judge(project, together, lambda _: None, tests=False)
    return Outcome(ending, tuple(after.silencers))


def _as_attachment(
    comparison: Comparison, errors: Sequence[Diagnostic], path_scope: PathScope
) -> Attachment | None:
    """The diff of the changed source files that fit, first those that share most names with the errors."""
    diffs = []
    for change in comparison.draft.changes:
        if language_of_name(change.path.rpartition("/")[2]) and may_read(path_scope, change.path):
            hunks = "".join(unified_hunks(change.base or "", change.text or ""))
            diffs.append(f"--- a/{change.path}\n+++ b/{change.path}\n{hunks}")
    names = {name for error in errors for name in _NAME.findall(error.line_text)}
    diffs.sort(key=lambda diff: -len(names.intersection(_NAME.findall(diff))))
    text = ""
    for diff in diffs:
        if len(text) + len(diff) <= _MAX_DIFF_CHARACTERS:
            text += diff
    return Attachment("the user's changes", text, is_background=True) if text else None


def _with_the_draft(comparison: Comparison, context: TaskContext) -> Comparison:
    drafted = context.view()
    base = Snapshot(drafted.tree, base=comparison.base)
    texts = {**comparison.draft.texts, **drafted.draft.texts}
    return replace(comparison, draft=base.with_texts(texts).draft)
