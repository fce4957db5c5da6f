import shutil
from pathlib import Path

import click
import pytest

from tests.support.long_task import ANSWER, OBJECTIVE, PLANTED, STEPS, long_task

pytestmark = pytest.mark.slow
WINDOW = 32_000


# It takes a minute. benchmarks/long_task.py runs it on all three APIs.
@pytest.mark.parametrize("api", ["anthropic"])
async def test_two_hundred_steps_fit_a_small_window_and_lose_nothing(agent, root, model, api):
    shutil.copytree(Path(click.__file__).parent, root / "click", ignore=shutil.ignore_patterns("__pycache__"))
    model.answer_all(task := long_task(root, "click"))
    agent.settings |= {"models": {model.model(api): {"window": WINDOW}}, "max_steps": 300, "max_cost": 100}
    agent.answers = [ANSWER]

    result = await agent.run(OBJECTIVE)

    assert (result.state, result.report.reason, task.steps) == ("needs_review", "", [])
    assert len(model.requests) > STEPS
    assert max(charge.usage.whole_input for charge in result.bill.charges) <= WINDOW
    assert [part for part in PLANTED if part not in model.requests[-1].text] == []
    await agent.accept(result)
    assert {file.path: agent.text(file.path) for file in result.review.files} == task.expected
