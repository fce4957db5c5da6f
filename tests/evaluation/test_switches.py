import json
import re

import pytest

from benchmarks.evaluation.attempt import attempt
from benchmarks.evaluation.cases import Case
from benchmarks.evaluation.faults import Fault
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.switches import SWITCHES, Switches
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import Position, Range
from tests.support.files import write
from tests.support.model_server import call, calls
from tests.support.tiny_release import CART

pytestmark = pytest.mark.slow


@pytest.fixture
def fix(model, subject, tmp_path):
    error = Diagnostic("till/cart.py", Range(Position(4, 17), Position(4, 19)), "error", "ty", "", "")
    fault = Fault("till/cart.py", CART.replace("taxed(cents)", "taxed(1j)"))
    case = Case(Judge(subject, tmp_path), "wrong argument", fault, (error,))
    return lambda *without: attempt(case, {"model": model.model("openai-chat")}, Switches(without))


def edit(old, new, **done):
    return call("edit", edits=[{"path": "till/cart.py", "old": old, "new": new}], **done)


@pytest.mark.parametrize("switch", [None, *SWITCHES])
async def test_a_switch_takes_away_its_own_part_and_no_other(model, fix, switch):
    model.script(
        calls(call("tool_search", query="rename definition type errors"), call("read", path="till/cart.py")),
        edit("1j", "2j"),
        edit("2j", "3j", done="Fixed."),
        *[edit("3j", "cents", done="Fixed now.")] * (switch != "checks"),
    )

    tried = await fix(*filter(None, [switch]))

    first, last = model.requests[0], model.requests[-1]
    everything = json.dumps(last.body)
    signs = {
        "context": ["def total" in first.text, "def taxed" in first.text],
        "status": ["<agent_status>" in first.text, "<agent_status>" in last.text],
        "checks": [
            bool(re.search(r"(?i)checker|the checks?\b|clean check", everything)),
            "<check " in everything,
            "verdict" in everything.lower(),
        ],
        "skills": ["fix-type-errors" in first.text, "fix-type-errors" in everything, "skill" in first.tools],
    }
    assert signs == {name: [name != switch] * len(found) for name, found in signs.items()}
    assert "till/cart.py:5:18: error [ty" in first.text
    assert last.extends(first)
    assert tried.finished.verdict == ("failing" if switch == "checks" else "verified")


async def test_the_model_finds_no_tests_no_original_and_nothing_of_the_users(
    model, subject, fix, scrubbed_environment
):
    skill = "---\nname: my-own\ndescription: Mine.\n---\nDo it.\n"
    write(scrubbed_environment, {".claude/skills/my-own/SKILL.md": skill, "lsp-agent/AGENTS.md": "my-own"})
    original = subject.root / "till/cart.py"
    model.script(
        calls(
            call("search"),
            call("read", path=str(original)),
            call("shell", command=f"cat {original}"),
            call("edit", edits=[{"path": "pyproject.toml", "old": "", "new": "[tool.ty]\n"}]),
        ),
        edit("1j", "cents", done="Fixed."),
    )

    tried = await fix()

    listing, *refusals = model.requests[-1].results
    assert "cart.py" in listing
    assert "test" not in listing
    assert [json.loads(text)["error_type"] for text in refusals] == [
        "outside_project",
        *["not_permitted"] * 2,
    ]
    assert "my-own" not in model.requests[-1].text
    assert tried.changed == {"till/cart.py": CART}
