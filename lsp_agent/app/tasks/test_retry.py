"""Sends failing tests back to the model."""

from dataclasses import replace

from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.turn import take_turn
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.tasks import Attachment, Task
from lsp_agent.core.test_results import TestRun
from lsp_agent.guidance.plans import criteria_request

TITLE = "Mend the failing tests"
_OBJECTIVE = (
    "The project's tests fail on your draft. Mend the cause, and do not weaken a test. "
    "If a test expects what the user asked to change, update it. If you cannot, say why."
)


async def retry_failing_tests(
    context: TaskContext, tests: TestRun, budget: float, unfixed: tuple[Diagnostic, ...]
) -> Outcome:
    earlier = context.transcript.task
    lines = [f"$ {tests.command}", *context.tests.for_the_model(tests)]
    objective = f"{_OBJECTIVE}\n\n{criteria_request(earlier.criteria)}" if earlier.criteria else _OBJECTIVE
    task = Task(
        objective,
        earlier.path_scope,
        replace(earlier.limits, cost=budget),
        earlier.targets,
        attachments=(Attachment("tests", "\n".join(lines)),),
        caption=TITLE,
        by_user=False,
        criteria=earlier.criteria,
    )
    return Outcome(await take_turn(context, task), unfixed)
