"""What the panel is sent, from events alone."""

import json
from types import SimpleNamespace

import pytest

from lsp_agent.config.settings import Settings
from lsp_agent.core.billing import Bill, Charge
from lsp_agent.core.checks import Diagnostic, Report
from lsp_agent.core.entries import (
    Checked,
    Configured,
    Drafted,
    Record,
    Requested,
    Rewound,
    TurnEnded,
    TurnStarted,
)
from lsp_agent.core.events import Activity, Logged, Replayed, Started, Streamed
from lsp_agent.core.messages import Attempt, Delta, Fault, Reply, Usage
from lsp_agent.core.tasks import PathScope, Targets, Task
from lsp_agent.core.text import Position, Range
from lsp_agent.lsp.documents import Documents
from lsp_agent.lsp.plugin.presenter import PluginPresenter
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.figures import status_figures
from lsp_agent.view.pending import PendingReviews
from lsp_agent.view.questions import OpenQuestions


class Shown:
    def __init__(self, root):
        self.updates = []
        protocol = SimpleNamespace(notify=lambda method, params: self.updates.append((method, params)))
        connection = SimpleNamespace(
            protocol=protocol, documents=Documents(), plugin_stores_keys=True, plugin_takes_deltas=True
        )
        self.presenter = PluginPresenter(connection, PendingReviews(), OpenQuestions())
        self.frame(Replayed("s", root, ()), Started("s", root, "Task"))
        self.log(TurnStarted(Task("Go", PathScope(), Settings().limits)), Configured("model", None, "", ()))

    def frame(self, *events):
        for event in events:
            self.presenter.on_event(event)
        self.presenter._draw()
        return [params for method, params in self.updates if method == "lspAgent/panel"][-1]

    def log(self, *entries):
        return self.frame(*(Logged("s", Record(0, entry)) for entry in entries))


@pytest.fixture
async def shown(root):
    return Shown(root)


async def test_a_streamed_answer_is_sent_once(shown):
    frames = [shown.frame(Streamed("s", Delta("text", f"Part {number}. "))) for number in range(200)]

    text = frames[0]["items"][-1]["text"] + "".join(frame["append"] for frame in frames)
    assert text == shown.presenter.shown.items[-1].text
    assert json.dumps(frames).count("Part") == 200


async def test_retries_that_fail_alike_share_an_item_and_the_failure_has_its_steps(shown):
    refused = Requested(Attempt(Fault("retryable", "Rate limited.")), 0, 0, 0, None)

    assert shown.log(refused, refused, refused)["items"][-1]["title"] == "Rate limited. (3 times)"
    stuck = shown.frame(Activity("s", "thinking", "Nothing for 20 s", is_silent=True))
    assert [step["action"] for step in stuck["steps"]] == ["choose_model"]
    shown.log(TurnEnded("failed", "Rate limited. Gave up."))
    assert [item.kind for item in shown.presenter.shown.items] == ["user", "report"]


def test_a_request_with_no_price_does_not_hide_the_cost_of_the_others():
    known, unknown = (Charge(1, "model", Usage(), {}, cost, None, None, 0, None) for cost in (0.25, None))

    assert Bill((known, unknown)).cost_in_words == "at least $0.2500"
    assert Bill((unknown,)).cost_in_words == "price unknown"


async def test_the_checkers_that_report_one_fault_share_a_line(shown):
    place = Range(Position(3, 0), Position(3, 4))
    twins = tuple(Diagnostic("a.py", place, "error", name, "", "No name x") for name in ("mypy", "ruff"))
    task = Task("Fix", PathScope(), Settings().limits, Targets(twins), is_fix=True)

    shown.log(TurnStarted(task), Checked(Report("failing", "", new=twins), "call"))

    asked, checked = shown.presenter.shown.items[-2:]
    assert (task.title, asked.lines) == ("Fix a.py:4:1: No name x", ("a.py:4:1 No name x",))
    assert checked.lines == ("New: a.py:4:1: error [mypy] No name x (also ruff)",)


async def test_the_checkers_own_fixes_are_summed_up_once(shown):
    summary = "Made the checkers' own fixes: Import os."

    shown.log(Drafted((), summary), Checked(Report("verified", "")), TurnEnded("needs_review", summary))

    assert [summary in item.title + item.text for item in shown.presenter.shown.items].count(True) == 1


async def test_what_a_verified_edit_did_not_need_is_said_in_one_session_only(root):
    remarks = {}
    report = Report("verified", "", gaps=("pyright is not installed",))
    records = [
        Record(0, TurnStarted(Task("Go", PathScope(), Settings().limits))),
        Record(0, Checked(report, "c")),
    ]

    first, second = (Conversation(name, root, records, remarks=remarks) for name in "ab")

    assert (first.items[-1].lines, second.items[-1].lines) == (("Not checked: pyright is not installed",), ())


async def test_a_nearly_full_cache_hit_is_no_miss_and_a_rewind_renews_the_context_share(shown):
    def answered(**tokens):
        return Requested(Attempt(Reply("model", "Yes."), Usage(**tokens)), 0, 0, 0, None)

    shown.log(answered(input=50_000), answered(input=500, cache_read=49_600), TurnEnded("answered", "Yes."))
    conversation = shown.presenter.shown
    before = status_figures(conversation)
    assert conversation.ledger.charges[-1].cache_miss is None

    shown.log(Rewound(1))

    assert before.partition(" ")[0] not in ("0%", "<1%")
    assert status_figures(conversation).partition(" ")[0] in ("0%", "<1%")
