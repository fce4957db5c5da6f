"""A chat task: the user's own words, or an editor action such as Explain or Generate Tests."""

from dataclasses import dataclass, replace

from lsp_agent.agent import Ending
from lsp_agent.app.context import TaskContext
from lsp_agent.app.expansion import expanded, extension_named
from lsp_agent.app.hooks import Hooks
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.tasks.compact import turn_named
from lsp_agent.app.tasks.fix import fix_the_rest
from lsp_agent.app.tasks.plan import draft_plan
from lsp_agent.app.tasks.workflow import run_workflow
from lsp_agent.app.turn import take_turn
from lsp_agent.core.commands import CONTINUE, Intent, Run
from lsp_agent.core.entries import Reviewed, Rewound, Steered
from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import FINISHED, Attachment, PathScope, Targets, Task, TurnState
from lsp_agent.core.terminal_output import plain, trimmed, without_passes
from lsp_agent.guidance import plans
from lsp_agent.transcript import Transcript

_ATTACHMENT_CHARACTERS = 20_000


@dataclass(frozen=True)
class _Action:
    title: str
    objective: str  # {place} is the selection
    unless_told: str = ""  # stands in for the user's words
    read_only: bool = False

    @property
    def needs_selection(self) -> bool:
        return "{place}" in self.objective


_ACTIONS: dict[Intent, _Action] = {
    "ask": _Action("Task", ""),
    "plan": _Action("Plan", plans.REQUEST, read_only=True),
    "explain": _Action(
        "Explain",
        "Explain the code at {place}. If diagnostics are listed, explain their cause and how to fix them.",
        read_only=True,
    ),
    "edit": _Action(
        "Edit",
        "Edit the code at {place}.",
        unless_told="If a comment there asks for a change, make it and remove that comment. "
        "Otherwise make the code clearer without changing what it does.",
    ),
    "test": _Action(
        "Generate tests",
        "Write tests for the code at {place}, where and how this project writes its tests. "
        "Cover the usual case, the edges and the errors. Leave the code under test as it is.",
    ),
    "document": _Action(
        "Document",
        "Document the code at {place} in this project's style: what it is for, and what its signature "
        "does not say. Change no behaviour.",
    ),
}


def _trimmed(attachment: Attachment) -> Attachment:
    text = without_passes(plain(attachment.text)).strip()
    return replace(attachment, text=trimmed(text, _ATTACHMENT_CHARACTERS))


def title_of(command: Run) -> str:
    return _ACTIONS[command.intent].title


async def run(context: TaskContext, command: Run) -> Outcome:
    if command.replaces_turn:
        context.journal.record(Rewound(turn_named(context.transcript, str(command.replaces_turn))))
    transcript, earlier = context.transcript, context.transcript.state.current_task
    if earlier is None and command.objective == CONTINUE:
        raise UserError("That session ended before it had a task. Say what is to be done.")
    named = await extension_named(context.project, command)
    if not named and _goes_on(transcript.state.workflow_state, command):
        return Outcome(await _resume_workflow(context, command))
    if command.objective == CONTINUE and not command.attachments and (summary := _only_waits(transcript)):
        if transcript.report and transcript.report.lacks_answer:  # the checker may be installed by now
            await context.drafts.check()
        return Outcome(Ending(None, summary))
    is_plan = command.intent == "plan" or (command.intent == "ask" and transcript.is_planning)
    path_scope = command.path_scope or (earlier.path_scope if earlier else PathScope())
    if not _is_same_work(transcript, command):  # a plan's scope ends with its work
        path_scope = path_scope.without_plan()
    if is_plan or _ACTIONS[command.intent].read_only:
        path_scope = path_scope.narrowed(None, ()) if path_scope.editable else path_scope
    elif command.path_scope is None and (command.replaces_turn or not transcript.is_unfinished):
        # As for "now do it", after an explanation.
        path_scope = path_scope.writable()
    caption = _caption(command)
    command = await expanded(context, command, path_scope)
    task = Task(
        objective=objective_of(command),
        path_scope=path_scope,
        limits=context.project.settings.limits,
        targets=earlier.targets if earlier else Targets(),
        selection=command.selection,
        diagnostics=command.diagnostics,
        attachments=tuple(map(_trimmed, command.attachments)),
        caption=caption,
        open_files=tuple(reversed([*context.view().buffers])),
        is_plan=is_plan,
        criteria=earlier.criteria if earlier and transcript.is_unfinished else (),
    )
    if named and (workflow := context.project.extensions.workflows.get(named[0])):
        return Outcome(
            await run_workflow(context, replace(task, workflow=workflow, arguments=named[1]), None)
        )
    ending = await take_turn(context, task)
    return Outcome(await draft_plan(context, ending) if is_plan else ending)


async def carry_out(context: TaskContext, task: Task) -> Outcome:
    """Does a task that is fully worded, such as an approved plan."""
    return Outcome(await take_turn(context, task))


def turn_to_retry(transcript: Transcript, number: str) -> int:
    """By default the latest that the user began."""
    turn = turn_named(transcript, number)
    while turn and not transcript.tasks[turn - 1].by_user:
        turn = transcript.turn_before(turn)
    if not turn:
        raise UserError("There is no message to send again.")
    return turn


async def retry(context: TaskContext, turn: int) -> Outcome:
    """Goes back to before a turn, and does its task again with the model that is set now."""
    task = replace(context.transcript.tasks[turn - 1], limits=context.project.settings.limits)
    if context.transcript.state.messages or not task.is_fix:  # or else only quick fixes were made, and stay
        context.journal.record(Rewound(turn))
    if task.is_fix:
        return await fix_the_rest(context, task)
    if task.workflow:
        return Outcome(await run_workflow(context, task, None))
    ending = await take_turn(context, task)
    return Outcome(await draft_plan(context, ending) if task.is_plan else ending)


def _only_waits(transcript: Transcript) -> str | None:
    """The last summary, if the turn has finished with a good draft, so that continuing needs no model."""
    ended, report, tests = transcript.state.ended, transcript.report, transcript.tests
    is_finished = ended and ended.state == "needs_review" and transcript.draft and not transcript.steering
    tests_failed = tests and transcript.is_tested and tests.status == "failed"
    is_good = (not report or report.acceptable) and not tests_failed
    return ended.summary if ended and is_finished and is_good else None


def _goes_on(state: TurnState | None, command: Run) -> bool:
    """Whether a message resumes the workflow. After a failure or a stop, other messages leave it."""
    if state in ("failed", "cancelled"):
        return command.objective == CONTINUE
    return state not in (None, *FINISHED) and command.intent == "ask"


async def _resume_workflow(context: TaskContext, command: Run) -> Ending:
    """Resumes a workflow. The message answers its open question, or else goes to the steps that are left."""
    transcript = context.transcript
    words = "" if command.objective == CONTINUE else command.objective.strip()
    earlier, path_scope = transcript.state.asked[-1], command.path_scope or transcript.task.path_scope
    is_answer = transcript.state.workflow_state == "needs_input"
    if words and not is_answer:
        added = await Hooks(context).on_prompt(words)
        command = await expanded(context, command, path_scope)
        context.journal.record(steering_of(replace(command, attachments=command.attachments + added)))
    task = replace(
        earlier,
        path_scope=path_scope,
        limits=context.project.settings.limits,
        by_user=False,
        caption=f"Go on with {earlier.objective.split()[0]}",
    )
    return await run_workflow(context, task, words if is_answer else None)


def steering_of(command: Run) -> Steered:
    return Steered(objective_of(command), tuple(map(_trimmed, command.attachments)), _caption(command))


def _is_same_work(transcript: Transcript, command: Run) -> bool:
    """Whether a message goes on with the last task's work. Deciding on its whole draft ends that."""
    if transcript.draft:
        return True
    is_decided = any(isinstance(entry, Reviewed) for entry in transcript.untold)
    return transcript.is_unfinished and (command.objective == CONTINUE or not is_decided)


def objective_of(command: Run) -> str:
    """Words the command for the model. Raises `UserError` if the command does not say enough."""
    action = _ACTIONS[command.intent]
    place = _place(command)
    words = command.objective.strip() or action.unless_told
    if action.needs_selection and not place:
        raise UserError(f"{action.title} needs a selection.")
    if not action.needs_selection and not words:
        raise UserError("The objective is empty. Say what is to be done.")
    whereabouts = f"The user is at {place}." if place and not action.needs_selection else ""
    parts = [action.objective.format(place=place), whereabouts]
    parts.insert(0 if words.startswith("/") else len(parts), words)  # /name stays in front
    return "\n\n".join(filter(None, parts))


def _caption(command: Run) -> str:
    action = _ACTIONS[command.intent]
    words = command.objective.strip()
    what = f"{action.title} {_place(command)}" if action.needs_selection else action.title
    return words if command.intent == "ask" else ": ".join(filter(None, (what, words)))


def _place(command: Run) -> str:
    if command.selection is None:
        return ""
    lines = command.selection.range.lines
    return f"{command.selection.path}:{lines.start + 1}" + (f"-{lines.stop}" if len(lines) > 1 else "")
