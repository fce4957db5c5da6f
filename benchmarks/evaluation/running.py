"""A whole run: case after case, until there are enough or the money is spent."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from benchmarks.evaluation.attempt import Attempt, attempt
from benchmarks.evaluation.cases import Case, cases
from benchmarks.evaluation.report import Result, Run
from benchmarks.evaluation.subjects import Subject
from benchmarks.evaluation.switches import Switches
from lsp_agent import process, providers
from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.loader import load
from lsp_agent.config.settings import Settings
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Usage

# Of the user's settings, those about the model and its limits. The rest would change the task.
_PASSED_ON = {
    *("model", "providers", "models", "effort", "edit_format", "max_steps", "max_retries"),
    *("context_tokens", "first_request_tokens", "provider_compaction", "check_timeout"),
}


async def users_settings(model: str, empty_folder: Path) -> Settings:
    """Raises `UserError` for a model with no key or no price, before anything is fetched or spent."""
    settings = load(Home.locate(), empty_folder, {}, {"model": model}).settings
    process.withhold(*filter(None, (each.api_key_env for each in settings.providers.values())))
    endpoint = find_endpoint(settings)
    assert endpoint
    provider = await providers.connect(endpoint)
    await provider.close()
    if provider.price(Usage(input=1)) is None:
        raise UserError(
            f'--max-cost cannot hold: the price is unknown. Set models."{model}".price, to 0 if it is free.'
        )
    return settings


async def evaluate(
    run: Run, settings: Settings, subjects: Sequence[Subject], scratch: Path, show: Callable[[Result], None]
) -> None:
    """Fills `run` as it goes, so that it can be reported however this ends."""
    passed_on = settings.model_dump(mode="json", include=_PASSED_ON, exclude_unset=True, exclude_none=True)
    task = asyncio.current_task()
    assert task
    async with aclosing(cases(subjects, run.seed, scratch)) as drawn:
        async for case in drawn:
            left = run.max_cost - (run.bill.cost or 0)
            limit = {"max_cost": min(left, settings.max_cost)}
            tried = await attempt(case, passed_on | limit, Switches(run.without))
            run.results.append(result := _unjudged(case, tried))
            if task.cancelling():
                raise asyncio.CancelledError
            if tried.finished.misconfigured:
                raise UserError(tried.finished.summary)
            if tried.provider_failed:
                run.stopped = f"the provider failed: {tried.finished.summary}"
            elif tried.finished.state == "cost_limit" and left <= settings.max_cost:
                run.stopped = "the cost cap was reached"
            else:
                result = run.results[-1] = await _judged(result, case, tried)
            show(result)
            if run.stopped or len(run.results) == run.wanted:
                return
            if (cost := run.bill.cost) is None or cost >= run.max_cost:
                run.stopped = "a request had no price" if cost is None else "the cost cap was reached"
                return
    run.stopped = "no more faults could be admitted"


def _unjudged(case: Case, tried: Attempt) -> Result:
    finished = tried.finished
    return Result(
        package=case.judge.subject.name,
        kind=case.kind,
        place=case.place,
        across_files=case.across_files,
        state=finished.state,
        verdict=finished.verdict,
        summary=finished.summary,
        diff=finished.diff,
        bill=finished.bill,
        seconds=tried.seconds,
    )


async def _judged(result: Result, case: Case, tried: Attempt) -> Result:
    changed = {case.fault.path: case.fault.text, **tried.changed}
    # With no draft the files are the fault itself, which the tests have already failed.
    passed = bool(tried.changed) and await case.judge.tests_pass(changed)
    return replace(result, tests_pass=passed, fresh_errors=await case.judge.new_errors(changed))
