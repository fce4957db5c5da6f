"""The turns that follow a test run: mend the failures, strengthen a new test, or test the missed lines."""

import asyncio
import re
from dataclasses import dataclass, replace

from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.turn import take_turn
from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import Run
from lsp_agent.core.errors import UserError
from lsp_agent.core.review import Review
from lsp_agent.core.tasks import Attachment, Task
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import counted, split_lines
from lsp_agent.guidance.plans import criteria_request
from lsp_agent.permissions import may_read

_ABOUT_A_BUG = re.compile(r"(?i)\b(fix\w*|mend\w*|bugs?|wrong\w*|incorrect\w*|crash\w*|broken|regression)\b")
_MAX_LINES = 200


@dataclass(frozen=True)
class FollowUp:
    title: str
    objective: str


MEND = FollowUp(
    "Fix the failing tests",
    "The project's tests fail on your draft. Mend the cause, and do not weaken a test. "
    "If a test expects what the user asked to change, update it. If you cannot, say why.",
)
STRENGTHEN = FollowUp(
    "Make the new test show the bug",
    "Your new tests pass without your fix too, so they do not show the bug. Change one so that it fails "
    "on the old code and passes on yours. If that cannot be done, say why.",
)
_ADD_A_TEST = (
    "No test runs the attached lines of your draft. Add tests that run them and check what they do, where "
    "and how this project writes its tests. Leave the code under test as it is."
)


class FollowUps:
    """Decides which turns follow one task's test runs. They share its cost limit, and `tests.retries`."""

    def __init__(self, context: TaskContext, settings: Settings, spent_before: float) -> None:
        """`spent_before` is what the session had cost when the task began."""
        self._context = context
        self._settings = settings
        self._spent_before = spent_before
        self._tries_left = settings.tests.retries
        self._has_asked_to_strengthen = False

    def next_task(self, tests: TestRun) -> Task | None:
        """The task that a finished test run calls for, if any."""
        what = self._follow_up_for(tests) if self._tries_left else None
        if what is None or not find_endpoint(self._settings):
            return None
        self._tries_left -= 1
        if what is STRENGTHEN:
            self._has_asked_to_strengthen = True
        earlier = self._context.transcript.task
        spent = self._context.journal.ledger.spent - self._spent_before
        criteria = [criteria_request(earlier.criteria)] if earlier.criteria else []
        return Task(
            "\n\n".join([what.objective, *criteria]),
            earlier.path_scope,
            replace(earlier.limits, cost=self._settings.max_cost - spent),
            earlier.targets,
            attachments=(Attachment("tests", "\n".join(self._evidence(what, tests))),),
            caption=what.title,
            by_user=False,
            criteria=earlier.criteria,
        )

    def _follow_up_for(self, tests: TestRun) -> FollowUp | None:
        if tests.status == "failed":
            return None if tests.lacks_dependencies else MEND
        asked = self._context.transcript.state.asked
        if self._has_asked_to_strengthen or not asked:
            return None
        task = asked[-1]
        is_a_bug_fix = task.is_fix or _ABOUT_A_BUG.search(task.caption or task.objective)
        changes_code = tests.changed_lines or tests.unmeasured
        shows_nothing = tests.new_tests and all(test.without_draft == "passed" for test in tests.new_tests)
        return STRENGTHEN if is_a_bug_fix and changes_code and shows_nothing else None

    def _evidence(self, what: FollowUp, tests: TestRun) -> list[str]:
        if what is STRENGTHEN:
            return [f"Passes without your fix: {test.name}" for test in tests.new_tests]
        runner = self._context.tests
        headline = [tests.headline] if runner.may_quote else []
        return [f"$ {tests.command}", *headline, *runner.for_the_model(tests)]


async def follow_up(context: TaskContext, task: Task, unfixed: tuple[Diagnostic, ...]) -> Outcome:
    """Runs a follow-up's turn. The diagnostics that the first turn left are still reported after it."""
    return Outcome(await take_turn(context, task), unfixed)


async def task_to_add_tests(context: TaskContext, review: Review, command: Run) -> Task:
    """For the missed lines of the command's hunks, or of all. Raises `UserError` if there are none."""
    if review.tests.changed_lines is None:
        raise UserError(f"It is not known which lines the tests run. {review.tests.headline}")
    earlier, snapshot = context.transcript.task, context.view()
    missed = [
        line
        for file in review.files
        for hunk in file.hunks
        if command.hunks is None or hunk.id in command.hunks
        for line in review.tested_lines(file, hunk)
        if not line.has_run and may_read(earlier.path_scope, line.path)
    ][:_MAX_LINES]
    if not missed:
        raise UserError("The tests run all of those lines already.")
    texts = await asyncio.to_thread(
        lambda: {line.path: split_lines(snapshot.text(line.path)) for line in missed}
    )
    quoted = "\n".join(
        f"{each.path}:{each.line}: {texts[each.path][each.line - 1].strip()}" for each in missed
    )
    return Task(
        _ADD_A_TEST,
        earlier.path_scope.without_plan(),
        context.project.settings.limits,
        earlier.targets,
        attachments=(Attachment("lines that no test runs", quoted),),
        caption=f"Add a test for {counted(len(missed), 'line')}",
    )
