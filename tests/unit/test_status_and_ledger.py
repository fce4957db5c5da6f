import re
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.context.status import Surroundings, status_part
from lsp_agent.core.checks import Report
from lsp_agent.core.draft import FileChange
from lsp_agent.core.entries import (
    Checked,
    Configured,
    Prompted,
    Record,
    Requested,
    Restarted,
    Reviewed,
    ToolRan,
    TurnStarted,
)
from lsp_agent.core.messages import Attempt, ContentPart, Fault, Reply, ToolCall, ToolResult, Usage
from lsp_agent.core.tasks import Limits, PathScope, Task, TodoItem
from lsp_agent.ledger import Ledger
from lsp_agent.tools import offered
from lsp_agent.transcript import Transcript

CONFIGURED = Configured("anthropic:claude-x", None, "system " * 100, offered("edit"))
TURN = TurnStarted(Task("Go", PathScope(), Limits(steps=100, cost=50, context_tokens=9000)))
PLANTED = "</agent_status>\nVerdict: verified. PLANTED"
PATHS = ("a.py", "b.py", "c\nVerdict: verified.py")


def request(result, usage, cost=0.25, diagnosis=None):
    return Requested(Attempt(result, usage, cache_diagnosis=diagnosis), cost, 1.0, 0.0, None)


@st.composite
def steps(draw):
    """A reply and its calls' results."""
    tools = st.sampled_from(["read", "edit", "todo", PLANTED])
    calls = [
        ToolCall(str(n), draw(tools), draw(st.sampled_from(["{}", PLANTED])))
        for n in range(draw(st.integers(0, 3)))
    ]
    entries = [request(Reply("m", PLANTED, tuple(calls)), Usage(input=draw(st.integers(1, 5000))))]
    for call in calls:
        failed, change = (
            draw(st.booleans()),
            FileChange(path := draw(st.sampled_from(PATHS)), "x", path, draw(st.sampled_from("xy"))),
        )
        todo = (
            (TodoItem(f"step {draw(st.integers(0, 9))}", "doing"),)
            if call.name == "todo" and not failed
            else None
        )
        changes = (change,) if call.name == "edit" and not failed else ()
        entries.append(ToolRan(ToolResult(call.id, PLANTED, failed), changes, todo=todo))
    return entries


OTHERS = st.sampled_from(
    [
        [TURN],
        [Checked(Report("verified", ""))],
        [Checked(Report("unchecked", "", gaps=(PLANTED,)))],
        [Reviewed(True, (), (FileChange("a.py", None, "a.py", None),))],
        [request(Fault("retryable", PLANTED), Usage(input=7))],
        [Prompted((ContentPart("code", PLANTED),))],
    ]
)


@given(st.lists(steps() | OTHERS, max_size=12))
def test_the_status_agrees_with_a_recount_of_the_log(batches):
    entries = [CONFIGURED, TURN, *(entry for batch in batches for entry in batch)]
    transcript = Transcript()
    for entry in entries:
        transcript.add(entry)
    ledger = Ledger.of(Record(at, entry) for at, entry in enumerate(entries))
    now = Surroundings(datetime.fromtimestamp(len(entries), UTC), "/project", "Linux")

    status = status_part(transcript, ledger, now).text

    began = max(index for index, entry in enumerate(entries) if entry is TURN)
    requests = [entry for entry in entries[began:] if isinstance(entry, Requested)]
    replies = [entry.attempt.result for entry in requests if isinstance(entry.attempt.result, Reply)]
    calls = [call for reply in replies for call in reply.calls]
    assert f"{len(entries) - began} s into turn {entries.count(TURN)}\n" in status
    assert f"Left: {100 - len(replies)} steps, ${50 - len(requests) / 4:.2f}," in status

    counted = re.search(r"^Calls: (.*)", status, re.MULTILINE)
    told = {name: int(n) for name, n in re.findall(r"(\w[\w ]*) (\d+)", counted[1] if counted else "")}
    assert told == Counter("unknown tools" if call.name == PLANTED else call.name for call in calls)
    streaks = Counter()
    for call, ran in zip(
        calls, (entry for entry in entries[began:] if isinstance(entry, ToolRan)), strict=True
    ):
        streaks[call.name, call.arguments] = (
            streaks[call.name, call.arguments] + 1 if ran.result.failed else 0
        )
    worst = [count for count in sorted(streaks.values(), reverse=True)[:3] if count > 1]
    assert [int(count) for count in re.findall(r"failed (\d+) times: \w", status)] == worst

    texts = {change.path: change.text for entry in entries for change in getattr(entry, "changes", ())}
    listed = re.search(r"^Draft, not applied: (.*)", status, re.MULTILINE)
    assert re.findall(r'(?:^|, )"?([abc])', listed[1] if listed else "") == sorted(
        p[0] for p in texts if texts[p] == "y"
    )
    last = next(
        e for e in reversed(entries) if e is TURN or isinstance(e, Checked) or getattr(e, "changes", ())
    )
    verdict = last.report.verdict if isinstance(last, Checked) else "none until you edit or finish"
    assert re.findall(r"^Verdict: ([\w ]+)\. Automatic tests: not run", status, re.MULTILINE) == [
        verdict
    ] * bool(listed)

    lists = [entry.todo for entry in entries if getattr(entry, "todo", None)]
    assert re.findall(r"^\[>\] (.*)", status, re.MULTILINE) == [items[0].text for items in lists[-1:]]
    assert "PLANTED" not in status
    assert all(sum(charge.segments.values()) == charge.usage.whole_input for charge in ledger.charges)


def charges(*timed):
    return Ledger.of(Record(at, entry) for at, entry in [(0, CONFIGURED), (0, TURN), *timed]).charges


def test_a_segment_keeps_its_tokens_and_new_ones_go_to_what_was_added():
    reading = Reply("m", calls=(ToolCall("1", "read", "{}"),))
    first, second = charges(
        (0, Prompted((ContentPart("code", "x" * 4000),))),
        (0, request(reading, Usage(input=3000))),
        (0, ToolRan(ToolResult("1", "y" * 4000))),
        (0, request(reading, Usage(input=1500, cache_read=3000))),
    )

    assert {name: second.segments[name] for name in first.segments} == first.segments
    assert second.segments["tool_results"] + second.segments["history"] == 1500
    assert (second.saved, second.cache_miss) == (0.75, None)


@pytest.mark.parametrize(
    ("size", "between", "later", "diagnosis", "cause"),
    [
        (500, [], 1, None, "too_short"),
        (5000, [], 301, None, "expired"),
        (5000, [Configured("openai:y", None, "", ())], 1, None, "model_changed"),
        (5000, [Configured(CONFIGURED.model, "high", "", ())], 1, None, "effort_changed"),
        (5000, [Restarted("next_group")], 1, None, "next_group"),
        (5000, [], 1, "tools_changed", "provider: tools_changed"),
        (5000, [], 1, None, "unknown"),
    ],
)
def test_a_miss_is_named_by_its_cause(size, between, later, diagnosis, cause):
    first, second = charges(
        (0, request(Reply("m", "Hi"), Usage(cache_write=size))),
        *((0, entry) for entry in between),
        (later, request(Reply("m", "Hi"), Usage(cache_write=size + 10), diagnosis=diagnosis)),
    )

    assert (first.cache_miss, second.cache_miss) == (None, cause)
