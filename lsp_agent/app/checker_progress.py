"""Says each second which checkers are at work, so that a slow one is never a silent wait."""

import asyncio
from collections.abc import Callable

from lsp_agent.checkers import Checks
from lsp_agent.core.events import RunningCheckers


async def report_running_checkers(checks: Checks, report: Callable[[RunningCheckers], None]) -> None:
    """Reports the running checkers each second, until it is cancelled."""
    while True:
        await asyncio.sleep(1)
        if running := checks.pool.running():
            report(RunningCheckers(running))
