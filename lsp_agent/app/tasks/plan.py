"""Plan mode: saves the model's answer as a plan file, and turns an approved plan into a task."""

import asyncio
from dataclasses import replace
from itertools import count

from lsp_agent.agent import Ending
from lsp_agent.app.context import TaskContext
from lsp_agent.core.draft import Shown
from lsp_agent.core.entries import Drafted
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.tasks import PathScope, Task
from lsp_agent.core.text import FileText
from lsp_agent.guidance import plans
from lsp_agent.permissions import is_secret
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot


async def draft_plan(context: TaskContext, ending: Ending) -> Ending:
    """Drafts the answer as a plan file. An answer with no steps stays an answer."""
    plan = plans.parse_plan(ending.summary)
    if ending.state or not plan.steps:
        return ending
    transcript = context.transcript
    answer = ending.summary.strip() + "\n"
    text = FileText(context.journal.masks.restore(answer, transcript.state.plan_text or ""))
    snapshot = context.view()
    path, merged = await asyncio.to_thread(_as_file, snapshot, transcript, plan, text)
    changes = await asyncio.to_thread(snapshot.changes_for, {path: merged})
    earlier = transcript.state.plan
    apart = "" if earlier in (None, path) else f" Your {earlier} is unchanged."
    context.journal.record(Drafted(changes, f"The plan is drafted as {path}.", path, (Shown(path, text),)))
    return replace(ending, summary=f"Drafted the plan {path}.{apart} Send /approve to carry it out.")


def _as_file(
    snapshot: Snapshot, transcript: Transcript, plan: plans.Plan, text: FileText
) -> tuple[str, str | None]:
    """Chooses the plan's file. A saved plan is revised only under its own title, with the user's edits."""
    if path := transcript.state.plan:
        if snapshot.user_text(path) is None:
            return path, text
        merged = merge(transcript.state.plan_text, text, snapshot.read(path))
        if (
            not merged.conflicts
            and plan.file_name == plans.parse_plan(transcript.state.plan_text or "").file_name
        ):
            return path, merged.text
    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    names = (f"{plans.FOLDER}/{plan.file_name}{suffix}.md" for suffix in suffixes)
    path = next(each for each in map(snapshot.resolve, names) if snapshot.read(each) is None)
    return path, text


async def approved_task(context: TaskContext, name: str) -> tuple[str, Task]:
    """The plan's path, and the task that it gives as it reads now, with the user's changes."""
    snapshot = context.view()
    earlier = context.transcript.state.current_task
    if not (name := name.removeprefix("@").strip('"') or context.transcript.state.plan or ""):
        raise UserError("No plan is waiting. Start one with /plan, or name its file: /approve PATH.")
    try:
        path = await asyncio.to_thread(snapshot.resolve, name)
        text = None if is_secret(path) else await asyncio.to_thread(snapshot.read, path)
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
    if text is None:
        raise UserError(f"There is no plan at {path}.")
    plan = plans.parse_plan(text)
    if missing := [heading for heading, items in (("Steps", plan.steps), ("Files", plan.files)) if not items]:
        raise UserError(f'{path} needs a list under a heading "## {missing[0]}".')
    criteria = [plans.criteria_request(plan.criteria)] if plan.criteria else []
    return path, Task(
        "\n\n".join(
            [f"I approve this plan, {path}. Carry it out, and keep the to-do list current.", text, *criteria]
        ),
        (earlier.path_scope if earlier else PathScope()).for_a_plan(plan.files),
        context.project.settings.limits,
        caption=f"Approve {path}",
        criteria=plan.criteria,
        steps=tuple(step[:200] for step in plan.steps),
    )
