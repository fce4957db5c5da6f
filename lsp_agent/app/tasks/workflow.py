"""Runs a workflow. Each result is logged as it comes, so that a stopped run goes on at the step it was in."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lsp_agent.agent import Ending, Journal, LoopDependencies
from lsp_agent.app.approvals import Approvals
from lsp_agent.app.context import TaskContext
from lsp_agent.app.subagents import Delegation
from lsp_agent.app.turn import custom_turn, take_turn
from lsp_agent.context.git_state import git_changes
from lsp_agent.core.checks import FINDINGS_SOURCE, Diagnostic
from lsp_agent.core.entries import Stepped
from lsp_agent.core.errors import ToolError
from lsp_agent.core.events import Findings
from lsp_agent.core.labels import labelled
from lsp_agent.core.questions import Question
from lsp_agent.core.tasks import Task
from lsp_agent.core.terminal_output import trimmed
from lsp_agent.core.text import Position, PositionMapper, Range
from lsp_agent.extensions.workflows import PLACEHOLDER, Step, parse_workflow
from lsp_agent.permissions import may_edit, may_read
from lsp_agent.transcript.feedback import attachment_part
from lsp_agent.workspace.rebasing import rebased
from lsp_agent.workspace.review import accepting
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.unified import git_diff

_TOO_LATE = "Your last message came too late for any step. It goes with your next one."
_FINDING = re.compile(
    r"^[\s>*+-]*(?:\d+[.)]\s+)?[`*]*([^\s:`*][^:`\n]*):(\d{1,9})(?:[-:]\d+)?[`*]*\s*[:—–-]\s*(.+)$",
    re.MULTILINE,
)


async def run_workflow(context: TaskContext, task: Task, answer: str | None) -> Ending:
    """Runs the workflow's remaining steps. `answer` is for the question at which it last stopped."""

    async def job(journal: Journal, deps: LoopDependencies) -> Ending:
        context.listening.set()  # a message goes to the steps that have yet to start
        agents = (await context.project.guidance()).agents
        return await _WorkflowRun(context, Delegation(context, agents, take_turn), answer).run()

    return await custom_turn(context, task, job)


@dataclass
class _WorkflowRun:
    context: TaskContext
    delegation: Delegation
    answer: str | None
    heard: int = 0  # how many of the user's further messages a step has been given

    async def run(self) -> Ending:
        transcript = self.context.transcript
        stages = (await asyncio.to_thread(parse_workflow, transcript.task.workflow)).stages
        for stage in stages:
            steps = [step for step in stage if step.id not in transcript.state.results]
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(self._run_step(step, len(steps))) for step in steps]
            if ending := next(filter(None, (each.result() for each in running)), None):
                return ending
        results = (transcript.state.results[step.id] for stage in reversed(stages) for step in stage)
        summary = next(filter(None, results), "There was nothing to do.")
        if transcript.steering[self.heard :]:
            summary += f"\n\n{_TOO_LATE}"
        return Ending(None, summary)

    async def _run_step(self, step: Step, at_once: int) -> Ending | None:
        """Runs one step, and returns an ending if the workflow stops here."""
        context = self.context
        context.journal.report("working", f"Step {step.id}")
        try:
            values = await self._values(step)
            if not step.is_due(values):
                context.journal.record(Stepped(step.id, ""))
            elif step.task:
                return await self._delegate(step, values, at_once)
            elif step.test:
                context.journal.record(Stepped(step.id, await self._tested()))
            else:
                text = PLACEHOLDER.sub(lambda found: values[found[1]], step.ask).strip()
                answer, self.answer = self.answer, None
                answer = answer or await Approvals(context.project, context.id).ask(
                    Question("question", text, step.options)
                )
                if answer is None:
                    return Ending("needs_input", "\n- ".join([text, *step.options]))
                context.journal.record(Stepped(step.id, answer, by_user=True))
        except ToolError as refusal:
            return Ending("failed", f"The step {step.id} failed: {refusal.message}")
        if step.findings:
            self._publish(())
        return None

    async def _delegate(self, step: Step, values: Mapping[str, str], at_once: int) -> Ending | None:
        context = self.context
        transcript = self.context.transcript
        then = self.context.view()

        def filled(found: re.Match[str]) -> str:
            value = values[name := found[1]]
            is_the_users = name == "arguments" or name in transcript.state.answered
            return (
                value
                if is_the_users or not value
                else labelled("output", trimmed(value, transcript.room), of=name)
            )

        attachments = transcript.task.attachments + sum((s.attachments for s in transcript.steering), ())
        attached = [attachment_part(each).text for each in attachments]
        added = [f"The user has added: {steered.text}" for steered in transcript.steering]
        self.heard = len(added)
        words = "\n\n".join([PLACEHOLDER.sub(filled, step.task).strip(), *attached, *added])
        ending, changes = await self.delegation.run(words, step.agent, then, step.id, at_once)
        while (now := context.view()).draft != then.draft:  # a parallel step has finished first
            changes = await asyncio.to_thread(rebased, changes, then, now)
            then = now
        if ending.state:
            return replace(ending, summary=f"At the step {step.id}: {ending.summary}")
        paths = then.draft.after(changes).paths_changed_since(then.draft)
        if not all(may_edit(transcript.task.path_scope, path) for path in paths):
            raise ToolError("not_permitted", "It edited what the task may no longer edit.")
        context.journal.record(Stepped(step.id, ending.summary or "Done.", changes))
        if step.findings:
            self._publish(await asyncio.to_thread(_findings, ending.summary, context.view(), transcript.task))
        return None

    async def _values(self, step: Step) -> dict[str, str]:
        context, task = self.context, self.context.transcript.task
        used = {*PLACEHOLDER.findall(step.task + step.ask), *step.when}
        snapshot = context.view()
        values = {**context.transcript.state.results, "arguments": task.arguments}
        if "diff" in used:
            values["diff"] = await asyncio.to_thread(
                lambda: git_diff(snapshot.root, accepting(snapshot).edits)
            )
        if "git_changes" in used:
            values["git_changes"] = await git_changes(snapshot, task.path_scope)
        return values

    async def _tested(self) -> str:
        context = self.context
        await context.drafts.check()
        tests = await context.tests.run_now()
        report = context.transcript.report
        verdict = [report.headline, report.reason] if report else []
        return "\n".join(
            filter(None, (*verdict, tests.headline, *tests.evidence, *context.tests.for_the_model(tests)))
        )

    def _publish(self, findings: tuple[Diagnostic, ...]) -> None:
        self.context.emit(Findings(self.context.project.root, findings))


def _findings(text: str, snapshot: Snapshot, task: Task) -> tuple[Diagnostic, ...]:
    found: list[Diagnostic] = []
    for name, number, message in _FINDING.findall(text):
        try:
            path = snapshot.resolve(name.strip())
            line = max(int(number) - 1, 0)
            source = snapshot.user_text(path) if may_read(task.path_scope, path) else None
        except ToolError:
            continue
        if source is not None:
            line = min(line, source.rstrip().count("\n"))
            code = PositionMapper(source).line(line)
            place = Range(Position(line, len(code) - len(code.lstrip())), Position(line, len(code)))
            words = message.strip()
            if message.count("`") % 2:  # the line was all code
                words = words.removesuffix("`")
            found.append(Diagnostic(path, place, "warning", FINDINGS_SOURCE, "", words, code))
    return tuple(found)
