import asyncio
from types import SimpleNamespace

from lsp_agent.agent import Journal
from lsp_agent.agent.executor import run_calls
from lsp_agent.core.entries import Requested, TurnStarted
from lsp_agent.core.messages import Attempt, Reply, ToolCall
from lsp_agent.core.tasks import Limits, PathScope, Task
from lsp_agent.core.tools import ToolOutcome


async def test_reads_run_at_the_same_time_and_are_logged_in_call_order():
    second_has_run = asyncio.Event()

    async def run(call, _):
        if call.id == "first":
            await asyncio.wait_for(second_has_run.wait(), 10)
        second_has_run.set()
        return ToolOutcome(call.id)

    calls = (ToolCall("first", "read", "{}"), ToolCall("second", "read", "{}"))
    journal = Journal("id", (), lambda _: None, lambda _: None, lambda: 0.0)
    journal.record(TurnStarted(Task("Go", PathScope(), Limits(1, 1, 1000))))
    journal.record(Requested(Attempt(Reply("m", calls=calls)), None, None, 0, None))
    tools = SimpleNamespace(run=run, only_reads=lambda _: True)
    deps = SimpleNamespace(
        tools=tools, view=lambda _: None, acts_outside=lambda _: False, printed_by=lambda _: ""
    )

    await run_calls(journal, deps, calls)

    assert [result.text for result in journal.transcript.state.messages[1:]] == ["first", "second"]
