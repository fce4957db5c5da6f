import asyncio
import json
import threading

import pytest

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import Cancel, Scope
from lsp_agent.core.events import Activity, Started
from lsp_agent.core.text import Position, Range
from tests.support.files import BROKEN, CART, MENDED, contents, write
from tests.support.model_server import APIS, call, held, say, with_usage
from tests.support.scenario import edit, mend_cart

WRONG = "return float(len(self.items))"


def from_pylance(path, line, start, end):
    span = Range(Position(line, start), Position(line, end))
    return Diagnostic(path, span, "error", "Pylance", "reportSomething", "Something is wrong")


@pytest.mark.parametrize("api", APIS)
async def test_a_right_first_edit_costs_one_request_and_waits_for_accept(agent, model, root):
    before = contents(root)
    model.script(mend_cart())

    result = await agent.fix(Scope("shop/cart.py", range(11, 12)))

    assert (result.state, result.verdict, len(model.requests)) == ("needs_review", "verified", 1)
    assert result.summary == "item_count returns an int."
    assert "invalid-explicit-return" in model.requests[0].text
    assert f"12|        {BROKEN}" in model.requests[0].text
    assert contents(root) == before
    await agent.accept(result)
    assert agent.text("shop/cart.py") == CART.replace(BROKEN, MENDED)


@pytest.mark.parametrize("api", APIS)
async def test_an_edit_that_breaks_an_unopened_caller_is_fed_back_and_mended(agent, model):
    model.script(
        edit("shop/cart.py", "def item_count(self) -> int", "def item_count(self) -> str", done="Retyped."),
        edit(
            "shop/report.py", "cart.item_count() > 5", "int(cart.item_count()) > 5", done="Mended the caller."
        ),
    )

    result = await agent.fix("shop/cart.py")

    feedback = model.requests[1].tail
    assert 'verdict="failing"' in feedback
    assert "shop/report.py:5:12: error [ty unsupported-operator]" in feedback
    assert result.verdict == "verified"
    assert [file.path for file in result.review.files] == ["shop/cart.py", "shop/report.py"]


async def test_a_model_that_stops_early_is_told_so_once(agent, model):
    model.script(say("All good."), say("Really, all good."))

    result = await agent.fix("shop/cart.py")

    assert "checkers disagree" in model.requests[1].tail
    assert "Still there:\nshop/cart.py:12" in model.requests[1].tail
    assert (result.state, result.verdict) == ("answered", "failing")


async def test_a_reworded_target_is_still_there(agent, model):
    model.script(
        edit("shop/cart.py", BROKEN, WRONG, done="Done."), edit("shop/cart.py", WRONG, MENDED, done="Now.")
    )

    result = await agent.fix("shop/cart.py")

    assert "Still there:" in model.requests[1].tail
    assert "New errors" not in model.requests[1].tail
    assert result.verdict == "verified"


async def test_done_does_not_end_the_turn_on_a_suppression(agent, model):
    model.script(
        edit("shop/cart.py", BROKEN, f"{BROKEN}  # ty: ignore", done="Done."), say("It has to stay.")
    )

    result = await agent.fix("shop/cart.py")

    assert "shop/cart.py:12: an ignore comment was added" in model.requests[1].tail
    assert (result.state, result.verdict) == ("needs_review", "suppressed")


async def test_a_checkers_own_fix_needs_no_model(agent, model, root):
    write(root, {"tidy.py": "import os\nimport sys\n\nprint(sys.argv)\n"})

    result = await agent.fix("tidy.py")

    assert (result.verdict, model.requests, result.bill.cost) == ("verified", [], 0)
    await agent.accept(result)
    assert agent.text("tidy.py") == "import sys\n\nprint(sys.argv)\n"


@pytest.mark.parametrize(("settings", "restyled"), [({}, False), ({"ruff.toml": ""}, True)])
async def test_only_a_project_that_uses_ruff_is_restyled(agent, root, settings, restyled):
    write(root, {"old.py": "import os\nfrom typing import List\n\nnames: List[str] = []\n", **settings})

    result = await agent.fix("old.py")

    assert "-import os" in result.diff
    assert ("+names: list[str]" in result.diff) == restyled


async def test_own_fixes_tidy_up_after_one_another(agent, root):
    write(root, {"till.py": "import json\nimport sys\n\nprint(sys.argv, half_full)\n", "ruff.toml": ""})

    await agent.accept(await agent.fix("till.py"))

    assert agent.text("till.py").startswith("import sys\n\nfrom shop.report import half_full\n\nprint(")


async def test_an_own_fix_that_breaks_another_file_is_not_kept(agent, root):
    agent.settings.clear()
    write(root, {"a.py": "import os\n", "b.py": "from a import os\n\nprint(os)\n", "c.py": "import sys\n"})
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("ANTHROPIC_API_KEY")
        patch.delenv("OPENAI_API_KEY")
        result = await agent.fix("a.py", "c.py")

    assert [file.path for file in result.review.files] == ["c.py"]
    assert [found.place for found in result.unfixed] == ["a.py:1:8"]
    assert result.verdict == "verified"


async def test_a_likely_typo_is_not_fixed_by_an_import(agent, model, root):
    write(root, {"a.py": "cnt = 1\nprint(count)\n"})
    model.script(edit("a.py", "count", "cnt", done="A typo."))

    assert "import" not in (await agent.fix("a.py")).diff


async def test_an_import_with_two_candidates_goes_to_the_model(agent, model, root):
    write(root, {"where.py": 'home = Path(".")\n'})
    model.script(edit("where.py", "home =", "from pathlib import Path\n\nhome =", done="Imported Path."))

    assert (await agent.fix("where.py")).verdict == "verified"


async def test_another_tools_diagnostic_is_matched_by_place(agent, model):
    model.script(mend_cart())

    result = await agent.fix("shop/cart.py", diagnostics=[from_pylance("shop/cart.py", 11, 15, 18)])

    assert result.verdict == "verified"
    assert [found.code for found in result.report.fixed] == ["invalid-explicit-return"]


async def test_a_target_that_no_checker_here_reports_stays_unchecked(agent, model):
    model.script(edit("shop/item.py", "name: str", "name: str  # shown on the receipt", done="Done."))

    result = await agent.fix("shop/item.py", diagnostics=[from_pylance("shop/item.py", 5, 4, 8)])

    assert "Something is wrong" in model.requests[0].text
    assert result.verdict == "unchecked"
    assert result.report.gaps == ("shop/item.py:6:5: no checker here reports this Pylance diagnostic",)


async def test_a_clean_file_has_nothing_to_fix(agent):
    result = await agent.fix("shop/item.py")

    assert (result.state, result.verdict, result.summary) == ("answered", None, "Nothing to fix.")


@pytest.mark.parametrize(
    ("path", "reason"),
    [("main.go", "only syntax was checked"), ("old/x.py", "ty is configured to skip this file")],
)
async def test_a_file_that_nothing_checks_is_not_called_clean(agent, root, path, reason):
    write(
        root, {"main.go": "package main\n", "old/x.py": "x: int = ''\n", "ty.toml": 'src.exclude = ["old"]'}
    )

    result = await agent.fix(path)

    assert (result.state, result.summary) == ("failed", f"Not checked: {path}: {reason}.")


async def test_a_folder_that_nothing_checks_is_not_called_clean(agent, root):
    write(root, {"old/x.py": "x = 1\n", "ty.toml": 'src.exclude = ["old"]', "w/a.py": "x".encode("utf-16")})
    write(root, {"w/b.py": ""})

    assert "configured to skip" in (await agent.fix("old")).summary
    assert "w/a.py holds NUL bytes" in (await agent.fix("w")).summary


async def test_a_cancel_keeps_the_verified_groups_and_takes_back_the_one_under_way(agent, model, root):
    write(root, {"a.py": "a: int = None\n"})
    model.script(edit("a.py", "None", "0", done="Zero."), edit("shop/cart.py", BROKEN, WRONG))
    model.script(held(say("Never."), threading.Event()))
    working = asyncio.create_task(agent.fix())
    await asyncio.to_thread(model.wait_for_requests, 3)

    await agent.app.handle(Cancel(agent.latest(Started).session))

    result = await working
    assert (result.state, result.verdict, [f.path for f in result.review.files]) == (
        "cancelled",
        "verified",
        ["a.py"],
    )


async def test_verified_groups_are_kept_when_another_fails(agent, model, root):
    write(root, {"other.py": "def f() -> int:\n    return None\n", "tidy.py": "import os\n"})
    model.script(edit("other.py", "None", "1.5"), say("Done."), say("I cannot."), when="other.py:2")
    model.script(mend_cart(), when="shop/cart.py:12")

    result = await agent.fix()

    assert [file.path for file in result.review.files] == ["shop/cart.py", "tidy.py"]
    assert (result.state, result.verdict) == ("needs_review", "verified")
    assert [found.place for found in result.unfixed] == ["other.py:2:12"]
    assert "other.py" not in model.requests[-1].text


async def test_a_group_keeps_what_it_fixed_when_the_model_explains_the_rest(agent, model, root):
    write(root, {"other.py": "import not_installed\n\na: int = None\nprint(not_installed)\n"})
    model.script(edit("other.py", "None", "0", done="Zero."), say("Install it."), when="other.py:3")
    model.script(mend_cart(), when="shop/cart.py:12")

    result = await agent.fix()

    assert [file.path for file in result.review.files] == ["other.py", "shop/cart.py"]
    assert (result.verdict, [found.place for found in result.unfixed]) == ("verified", ["other.py:1:8"])
    assert "Not fixed in other.py: Install it." in result.summary
    assert "Group 2 of 2: Thinking" in [str(event) for event in agent.events if isinstance(event, Activity)]


async def test_errors_with_one_cause_share_a_conversation(agent, model, root):
    user = "from shop.item import Item\n\nprint(Item('a', 1).weight)\n"
    write(root, {"a.py": user, "b.py": user})
    model.script(edit("shop/item.py", "= 1\n", "= 1\n    weight: int = 0\n", done="Added weight."))

    result = await agent.fix("a.py", "b.py")

    assert (result.verdict, len(result.report.fixed), len(model.requests)) == ("verified", 2, 1)


@pytest.mark.parametrize("api", ["anthropic"])
async def test_the_cost_limit_holds_across_groups(agent, model, root):
    write(root, {"a.py": "a: int = None\n", "b.py": "b: str = 1\n"})
    agent.settings["max_cost"] = 0.5
    model.script(with_usage(edit("a.py", "None", "0", done="Zero."), input=100, output=100_000))

    result = await agent.fix()

    assert (result.state, result.verdict, len(model.requests)) == ("cost_limit", "verified", 1)
    assert sorted(found.path for found in result.unfixed) == ["b.py", "shop/cart.py"]


async def test_a_rename_with_its_importers_is_verified_and_accepted_whole(agent, model, root):
    move = call("edit", edits=[{"path": "shop/item.py", "move_to": "shop/goods/item.py"}], done="Moved.")
    model.script(move, edit("shop/cart.py", "shop.item", "shop.goods.item", done="Moved it and its import."))

    result = await agent.run("Move item.py into shop/goods")

    assert "shop/cart.py:1:6: error" in model.requests[1].tail
    assert result.verdict == "verified"
    assert [(file.action, file.path) for file in result.review.files] == [
        ("edit", "shop/cart.py"),
        ("rename", "shop/goods/item.py"),
    ]
    await agent.accept(result)
    assert "shop/item.py" not in contents(root)
    assert "class Item" in agent.text("shop/goods/item.py")


@pytest.mark.parametrize("api", ["openai"])
async def test_a_model_trained_on_patches_gets_apply_patch(agent, model):
    hunk = f"@@\n-        {BROKEN}\n+        {MENDED}"
    patch = f"*** Begin Patch\n*** Update File: shop/cart.py\n{hunk}\n*** End Patch"
    model.script(call("apply_patch", patch=patch, done="Patched."))

    assert (await agent.fix("shop/cart.py")).verdict == "verified"
    assert "apply_patch" in model.requests[0].tools
    assert "edit" not in model.requests[0].tools


async def test_a_missed_edit_is_refused_with_the_nearest_lines(agent, model):
    model.script(edit("shop/cart.py", "return str(sum(i.quantity for i in self.items))", MENDED), mend_cart())

    await agent.fix("shop/cart.py")

    refusal = json.loads(model.requests[1].results[0])
    assert (refusal["file"], refusal["line"]) == ("shop/cart.py", 12)
    assert {"error_type", "message", "suggestion"} <= refusal.keys()


async def test_the_model_is_not_told_again_and_again_of_all_that_it_has_fixed(agent, model, root):
    write(root, {"many.py": "".join(f"v{n}: int = None\n" for n in range(8))})
    most = "".join(f"v{n}: int = None\n" for n in range(7))
    model.script(edit("many.py", most, most.replace("None", "0")), edit("many.py", "None", "0", done="All."))

    await agent.fix("many.py")

    report = model.requests[1].results[-1]
    assert "more than 5 diagnostics" in report and "many.py:1:" not in report


async def test_a_warm_ruff_takes_up_its_whole_rules_when_the_project_adopts_it(agent, root):
    write(root, {"old.py": "from typing import List\n\nnames: List[str] = []\n"})
    assert (await agent.fix("old.py")).summary == "Nothing to fix."

    write(root, {".pre-commit-config.yaml": "repos:\n- repo: ruff-pre-commit\n  hooks:\n  - id: ruff\n"})

    assert "+names: list[str]" in (await agent.fix("old.py")).diff
