import asyncio
import json

import pytest

from lsp_agent.core.commands import Accept
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Finished, ReviewChanged
from tests.support.files import BROKEN, CART, MENDED, contents, write
from tests.support.model_server import call, say
from tests.support.scenario import edit, mend_cart

TWO_HUNKS = call(
    "edit",
    edits=[
        {"path": "shop/cart.py", "old": "class Cart:", "new": 'class Cart:\n    """Things to buy."""\n'},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
    ],
    done="Two things.",
)


def while_thinking(agent, action, step):
    """Does something as the user, after the request was sent and before its reply."""
    loop = asyncio.get_running_loop()

    async def act():
        action()

    def then_reply(_):
        asyncio.run_coroutine_threadsafe(act(), loop).result()
        return step

    return then_reply


async def test_a_fix_builds_on_unsaved_text_and_saves_nothing(agent, model, root):
    before = contents(root)
    agent.type("shop/item.py", before["shop/item.py"].decode() + "    weight: int = None\n")
    model.script(edit("shop/item.py", "int = None", "int = 0", done="Zero."))

    result = await agent.fix("shop/item.py")
    await agent.accept(result)

    assert agent.text("shop/item.py").endswith("weight: int = 0\n")
    assert contents(root) == before


async def test_typing_elsewhere_during_the_request_is_merged_and_named(agent, model):
    typed = "# μ😀\n" + CART
    model.script(
        while_thinking(agent, lambda: agent.type("shop/cart.py", typed), mend_cart(None)), say("Done.")
    )

    result = await agent.fix("shop/cart.py")
    await agent.accept(result)

    assert "relying on them: shop/cart.py" in model.requests[1].tail
    assert result.verdict == "verified"
    assert agent.text("shop/cart.py") == typed.replace(BROKEN, MENDED)


async def test_an_edit_to_lines_that_the_user_has_since_changed_is_refused(agent, model):
    typed = CART.replace(BROKEN, "return len(self.items)")
    model.script(
        while_thinking(agent, lambda: agent.type("shop/cart.py", typed), mend_cart()), say("You did it.")
    )

    result = await agent.fix("shop/cart.py")

    assert json.loads(model.requests[1].results[0])["error_type"] == "stale"
    assert (result.diff, agent.text("shop/cart.py")) == ("", typed)


async def test_a_changed_file_is_named_until_it_is_read_again(agent, model, root):
    read = call("read", path="shop/item.py")
    model.script(
        read, lambda _: write(root, {"shop/item.py": "x = 1\n"}) or call("search"), read, say("Seen.")
    )

    await agent.run("Look")

    assert ["relying on them: shop/item.py" in r.tail for r in model.requests] == [False, False, True, False]


async def test_a_preview_follows_typing_and_its_verdict_is_taken_again(agent, model):
    model.script(mend_cart())
    result = await agent.fix("shop/cart.py")

    agent.type("shop/cart.py", "# one\n# two\n" + CART)
    stale = (await agent.until(lambda event: isinstance(event, ReviewChanged))).review
    judged = await agent.judged_again()

    assert stale.report is None
    assert (stale.hunks[0].id, stale.hunks[0].hunk.start) == (result.review.hunks[0].id, 13)
    assert judged.report.verdict == "verified"


async def test_a_conflict_is_shown_and_never_overwritten(agent, model):
    model.script(TWO_HUNKS)
    result = await agent.run("Tidy")
    agent.type("shop/cart.py", CART.replace(BROKEN, "return 7"))

    await agent.accept(result)
    asked_again = agent.latest(Finished)
    assert "conflicts with later changes" in asked_again.report.reason
    await agent.accept(asked_again)

    assert "return 7" in agent.text("shop/cart.py")
    assert "Things to buy" in agent.text("shop/cart.py")
    assert [hunk.conflict for hunk in agent.latest(ReviewChanged).review.hunks] == [True]
    assert agent.notices[-1] == "Left out 1 hunk, because the same lines have changed."


RENAME = call(
    "edit",
    edits=[
        {"path": "shop/item.py", "old": "name: str", "new": "name: str  # shown", "move_to": "shop/goods.py"},
        {"path": "shop/cart.py", "old": "shop.item", "new": "shop.goods"},
    ],
    done="Moved.",
)


async def test_a_change_to_a_file_that_is_being_renamed_moves_with_it(agent, model, root):
    model.script(RENAME)
    result = await agent.run("Move it")
    write(root, {"shop/item.py": "# typed\n" + agent.text("shop/item.py")})

    await agent.accept(result)

    assert agent.text("shop/goods.py").startswith("# typed\n")
    assert "# shown" in agent.text("shop/goods.py")


async def test_a_rename_in_conflict_is_judged_as_not_happening(agent, model):
    model.script(RENAME)
    await agent.run("Move it")

    agent.type("shop/item.py", agent.text("shop/item.py").replace("name: str", "name: bytes"))

    assert (await agent.judged_again()).report.verdict == "failing"


async def test_a_hunk_that_needs_another_is_accepted_with_a_warning(agent, model):
    model.script(RENAME)
    result = await agent.run("Move it")

    await agent.accept(result, result.review.hunks[0])

    assert "what you accepted is failing: new at shop/cart.py:1" in agent.notices[0]
    assert (await agent.judged_again()).report.verdict == "verified"


async def test_an_accept_asks_again_when_the_verdict_has_become_worse(agent, model, root):
    model.script(edit("shop/cart.py", "def total", "def price", done="Renamed."))
    result = await agent.run("Rename total")
    write(root, {"till.py": "from shop.cart import Cart\n\nprint(Cart().total())\n"})

    await agent.accept(result)

    again = agent.latest(Finished)
    assert (result.verdict, again.verdict, agent.text("shop/cart.py")) == ("verified", "failing", CART)
    await agent.accept(again)
    assert "def price" in agent.text("shop/cart.py")


async def test_another_tasks_accept_makes_a_verdict_stale(agent, model):
    till = "from shop.cart import Cart\n\nprint(Cart().total())\n"
    model.script(
        edit("till.py", "", till, done="Added."), edit("shop/cart.py", "def total", "def price", done="OK.")
    )
    adding, renaming = await agent.run("Add a till"), await agent.run("Rename total")

    await agent.accept(renaming)

    assert (adding.verdict, renaming.verdict) == ("verified", "verified")
    assert (await agent.judged_again()).report.verdict == "failing"


async def test_hunks_are_decided_one_by_one_and_the_model_hears_of_it(agent, model):
    model.script(TWO_HUNKS, say("Understood."))
    result = await agent.fix("shop/cart.py")
    docstring, mending = result.review.hunks

    await agent.accept(result, mending)
    assert agent.text("shop/cart.py") == CART.replace(BROKEN, MENDED)
    assert [hunk.id for hunk in (await agent.judged_again()).hunks] == [docstring.id]
    await agent.reject(result, docstring, note="No docstrings, please.")
    follow_up = await agent.run("Anything else?", session=result.session)

    assert "The user accepted the change at shop/cart.py:12." in model.requests[1].tail
    assert "The user rejected the change at shop/cart.py:5." in model.requests[1].tail
    assert "No docstrings, please." in model.requests[1].tail
    assert (follow_up.diff, agent.text("shop/cart.py")) == ("", CART.replace(BROKEN, MENDED))


async def test_a_rejected_or_abandoned_draft_changes_nothing(agent, model, root):
    model.script(mend_cart(), mend_cart())
    await agent.fix("shop/cart.py")
    write(root, {"shop/cart.py": CART + "# saved meanwhile\n"})

    second = await agent.fix("shop/cart.py")
    await agent.reject(second)

    assert agent.text("shop/cart.py") == CART + "# saved meanwhile\n"
    with pytest.raises(UserError, match="review is over"):
        await agent.accept(second)


async def test_making_the_same_change_by_hand_ends_the_review(agent, model):
    model.script(mend_cart())
    await agent.fix("shop/cart.py")

    agent.type("shop/cart.py", CART.replace(BROKEN, MENDED))

    assert (await agent.until(lambda event: isinstance(event, ReviewChanged))).review.files == ()


async def test_a_drafted_file_that_turns_binary_is_a_conflict(agent, model, root):
    model.script(edit("shop/item.py", "name: str", "name: str  # shown", done="Noted."))
    result = await agent.run("Note it")
    write(root, {"shop/item.py": "x = 1\n".encode("utf-16")})

    await agent.app.handle(Accept(result.session))

    assert [hunk.conflict for hunk in agent.latest(ReviewChanged).review.hunks] == [True]
    assert contents(root)["shop/item.py"] == "x = 1\n".encode("utf-16")
