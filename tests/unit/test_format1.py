"""Facts that a format 1 log held only in words, or under another name."""

import json

from lsp_agent.store.codec import Codec

LIMITS = {"steps": 1, "cost": 1, "context_tokens": 1}


def read(kind, **fields):
    [record] = Codec().decode([json.dumps({"kind": kind, "at": 0, "format": 1, **fields}).encode()])
    return record.entry


def test_a_fix_is_known_by_its_objective():
    def task(objective):
        return read("turn_started", task={"objective": objective, "contract": {}, "limits": LIMITS}).task

    assert task('Fix the diagnostics marked "to fix".').is_fix
    assert not task("Fix the cart").is_fix


def test_an_interruption_is_told_from_a_cancel():
    closed = "The editor or the server closed while the agent worked."

    assert read("turn_ended", state="cancelled", summary=closed).interrupted
    assert not read("turn_ended", state="cancelled", summary="Cancelled.").interrupted


def test_an_answer_is_taken_from_the_result():
    result = {"call_id": "1", "text": "The user answered: Yes: both"}

    assert read("tool_ran", result=result, said="To your question...").answer == "Yes: both"


def test_a_passing_fault_is_retryable():
    attempt = {"result": {"kind": "passing", "message": "Overloaded."}}
    costs = {"cost": None, "cost_without_cache": None, "seconds": 1, "first_token_seconds": None}

    assert read("requested", attempt=attempt, **costs).attempt.result.kind == "retryable"


def test_a_plans_scope_is_known_in_the_turns_after_it():
    of_plan = {"editable": ["/a.py"], "within": {}}
    tasks = [
        {"contract": of_plan, "steps": ["Mend a."]},
        {"contract": {"readable": ["*.py"], "within": of_plan}},
    ]
    entries = [{"kind": "turn_started", "task": task | {"objective": "", "limits": LIMITS}} for task in tasks]

    records = Codec().decode([json.dumps(entry | {"at": 0, "format": 1}).encode() for entry in entries])

    layers = [*records][-1].entry.task.path_scope.layers
    assert [layer.is_from_a_plan for layer in layers] == [False, True, False]
