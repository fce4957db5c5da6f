"""A plan's way from the model's answer to a file, and from that file to a task."""

import asyncio
from dataclasses import replace
from itertools import count

from lsp_agent.agent import Ending
from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.turn import take_turn
from lsp_agent.core.draft import Shown
from lsp_agent.core.entries import Drafted
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.tasks import Contract, Task
from lsp_agent.core.text import FileText
from lsp_agent.guidance import plans
from lsp_agent.permissions import is_secret
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot


async def draft_plan(context: TaskContext, ending: Ending) -> Ending:
    """An answer with no steps is a question or a remark, and stays an answer."""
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
    apart = "" if earlier in (None, path) else f" It is kept apart from your {earlier}."
    context.journal.record(Drafted(changes, f"The plan is drafted as {path}.", path, (Shown(path, text),)))
    return replace(ending, summary=f"Drafted the plan {path}.{apart} Send /approve to carry it out.")


def _as_file(
    snapshot: Snapshot, transcript: Transcript, plan: plans.Plan, text: FileText
) -> tuple[str, str | None]:
    """A saved plan is revised only under its own title, and keeps changes that the model has not seen."""
    if path := transcript.state.plan:
        if snapshot.user_text(path) is None:
            return path, text
        merged = merge(transcript.state.plan_text, text, snapshot.read(path))
        if (
            not merged.conflicts
            and plan.file_name == plans.parse_plan(transcript.state.plan_text or "").file_name
        ):
            return path, merged.text
    names = (f"{plans.FOLDER}/{plan.file_name}{f'-{n}' * (n > 1)}.md" for n in count(1))
    path = next(free for name in names if snapshot.read(free := snapshot.resolve(name)) is None)
    return path, text


async def approved_task(context: TaskContext, name: str) -> tuple[str, Task]:
    """The plan's path, and the task that it gives as it reads now, with the user's changes."""
    snapshot, earlier = context.view(), context.transcript.state.current_task
    if not (name := name.removeprefix("@").strip('"') or context.transcript.state.plan or ""):
        raise UserError("No plan is waiting. Start one with /plan, or name its file: /approve PATH.")
    try:
        path = await asyncio.to_thread(snapshot.resolve, name)
        text = None if is_secret(path) else await asyncio.to_thread(snapshot.read, path)
    except Refusal as refusal:
        raise UserError(refusal.message) from refusal
    if text is None:
        raise UserError(f"There is no plan at {path}.")
    plan = plans.parse_plan(text)
    if missing := [heading for heading, items in (("Steps", plan.steps), ("Files", plan.files)) if not items]:
        raise UserError(f'{path} needs a list under a heading "## {missing[0]}".')
    criteria = [plans.criteria_request(plan.criteria)] * bool(plan.criteria)
    return path, Task(
        "\n\n".join(
            [f"I approve this plan, {path}. Carry it out, and keep the to-do list current.", text, *criteria]
        ),
        (earlier.contract if earlier else Contract()).for_a_plan(plan.files),
        context.project.settings.limits,
        caption=f"Approve {path}",
        criteria=plan.criteria,
        steps=tuple(step[:200] for step in plan.steps),
    )


async def carry_out(context: TaskContext, task: Task) -> Outcome:
    return Outcome(await take_turn(context, task))
