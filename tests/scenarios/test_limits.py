"""Too much, or too little: each gives one message, and the work goes on where it can."""

import asyncio
import sys
from pathlib import Path

import pytest

from lsp_agent.cli.arguments import parse_arguments
from lsp_agent.cli.symbol_map import symbol_map
from lsp_agent.cli.terminal import Terminal
from lsp_agent.config.home import Home
from lsp_agent.core.commands import Scope
from lsp_agent.core.errors import UserError
from lsp_agent.workspace import traversal
from tests.support import files
from tests.support.files import MENDED, snapshot_of, write
from tests.support.scenario import edit, mend_cart

LATE_CHECKER = Path(files.__file__).with_name("late_checker.py")


async def test_a_tree_past_the_limit_is_refused_until_the_excess_is_ignored(agent, root, model, monkeypatch):
    monkeypatch.setattr(traversal, "MAX_PATHS", 40)
    model.script(mend_cart())
    pending = await agent.fix()
    write(root, {f"data/{number}.csv": "" for number in range(50)})

    result = await agent.fix()
    assert (result.state, "has over 40 files and folders" in result.summary) == ("failed", True)
    with pytest.raises(UserError, match=r"\.gitignore"):
        await agent.accept(pending)
    with pytest.raises(UserError, match=r"\.gitignore"):
        await asyncio.to_thread(lambda: asyncio.run(symbol_map(parse_arguments(["map"]), root, Terminal())))

    write(root, {".gitignore": "data/\n"})
    await agent.accept(pending)
    assert MENDED in agent.text("shop/cart.py")


async def test_a_damaged_symbol_cache_is_rebuilt_with_one_message(agent, root):
    await agent.index()
    await agent.restart()
    (file,) = Home.locate().cache.rglob("*.sqlite")
    file.write_bytes(b"not a database" * 500)

    for _ in range(2):
        assert (await agent.index()).rank(snapshot_of(root), "item_count")[0].path == "shop/cart.py"
    assert agent.notices == ["The symbol cache was damaged, and has been built again."]


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("import time; time.sleep(60)", "ty did not answer within"),
        ("exit('no memory')", "ty stopped: no memory"),
    ],
)
async def test_a_checker_that_hangs_or_dies_costs_the_verdict_and_not_the_draft(
    agent, model, program, reason
):
    agent.settings["checkers"] = {
        "ty": {"command": [sys.executable, "-c", program]},
        "ruff": {"enabled": False},
    }
    agent.settings["check_timeout"] = 0.2 if "sleep" in program else 60
    model.script(mend_cart())

    result = await agent.run("Mend the count")

    assert (result.verdict, MENDED in result.diff, agent.notices) == ("unchecked", True, [])
    assert [gap.startswith(reason) for gap in result.report.gaps] == [True]


async def test_diagnostics_of_an_earlier_text_are_not_taken_for_the_drafts(agent, root, model):
    late = {"command": [sys.executable, str(LATE_CHECKER)], "extensions": [".sh"], "probe": "wrong"}
    agent.settings["checkers"] = {"late": late}
    write(root, {"a.sh": "echo wrong\necho 1\n"})
    model.script(edit("a.sh", "echo 1", "echo 2", "Not yet."), edit("a.sh", "wrong", "right", "Mended."))

    result = await agent.fix("a.sh")

    assert (result.verdict, result.summary) == ("verified", "Mended.")


@pytest.mark.slow
async def test_50000_old_errors_reach_neither_the_model_nor_the_log(agent, root, model):
    old = "from shop.cart import Cart\n" + "Cart().total().nothing()\n" * 500
    write(root, {f"old/m{number}.py": old for number in range(100)})
    model.script(
        edit("shop/cart.py", "def total(self)", "def total(self, tax: int)"),
        edit("shop/cart.py", ", tax: int", ""),
        mend_cart(),
    )

    result = await agent.fix(Scope("shop/cart.py"))

    assert (result.verdict, result.report.errors_before, result.report.errors_after) == ("verified", 1, 0)
    assert len(model.requests[-1].text) < 30_000
    assert "and 49,980 more" in model.requests[1].tail
    (log,) = Home.locate().data.glob("sessions/*/*.jsonl")
    assert log.stat().st_size < 300_000
