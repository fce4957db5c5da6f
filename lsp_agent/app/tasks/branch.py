"""The tasks about the user's own changes: judge them, or fix what they have broken."""

import asyncio
from dataclasses import replace

from lsp_agent.agent import Ending
from lsp_agent.app.changes import comparison_of, judge
from lsp_agent.app.context import TaskContext
from lsp_agent.app.listings import answer
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.tasks.fix import fix
from lsp_agent.app.turn import take_turn
from lsp_agent.checkers.targets import from_editor
from lsp_agent.core.commands import Changes, Fix
from lsp_agent.core.markdown import as_code, as_prose
from lsp_agent.core.tasks import Attachment, PathScope, Targets, Task
from lsp_agent.git.comparison import Comparison
from lsp_agent.workspace.snapshot import Snapshot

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
    if not (judged.silencers or tests.status == "failed"):
        return await fix(context, Fix(project.root, (), report.new))

    found = await from_editor(project.checks, context.view(), report.new) if report.new else None
    attachments = [Attachment("problems", "\n".join(judged.problems))]
    if tests.status == "failed":
        attachments.append(Attachment("tests", f"$ {tests.command}\n{tests.output}"))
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


def _with_the_draft(comparison: Comparison, context: TaskContext) -> Comparison:
    drafted = context.view()
    base = Snapshot(drafted.tree, base=comparison.base)
    texts = {**comparison.draft.texts, **drafted.draft.texts}
    return replace(comparison, draft=base.with_texts(texts).draft)
