"""The review of a draft, through the SDK's client."""

import json
import sys

import pytest
from acp import RequestError

from tests.acp.client import choices, connected, diffs
from tests.support.environment import program
from tests.support.files import BROKEN, CART, MENDED, contents, write
from tests.support.model_server import call, say
from tests.support.scenario import edit, mend_cart

pytestmark = pytest.mark.slow
KEEP = "Keep as a draft"
GUARDED = [(KEEP, "reject_once"), ("Reject", "reject_once")]


async def test_the_review_waits_for_the_tests_and_a_failed_run_takes_a_typed_accept(
    root, model, scrubbed_environment
):
    program("bwrap")
    test = "from calc import add\n\nassert add(2, 3) == 5\n"
    write(root, {"calc.py": "def add(a: int, b: int) -> int:\n    return 5\n", "check.py": test})
    command = json.dumps(f"{sys.executable} check.py")
    write(scrubbed_environment, {"lsp-agent/config.toml": f"[tests]\ncommand = {command}\nretries = 1\n"})
    model.script(
        edit("calc.py", "return 5", "return a * b", "Mended."),
        edit("calc.py", "a * b", "a + b", "Mended now."),
        edit("calc.py", "a + b", "a - b", "Changed."),
        say("It is as you asked."),
    )
    async with connected() as editor:
        await editor.new(root)
        await editor.send("Make @calc.py add", answers=[KEEP])

        (asked,) = editor.permissions
        assert asked["toolCall"]["title"] == "Review (verified, tests passed): calc.py"
        runs = [each["status"] for each in editor.calls if each["title"].startswith("Tests")]
        assert runs == ["failed", "completed"]
        (review,) = editor.reviews
        assert review == editor.calls[-1] and "a + b" in diffs(review)[0]["newText"]
        assert "a * b" not in json.dumps(editor.messages)

        await editor.send("Now subtract", answers=[KEEP])
        (asked,) = editor.permissions
        assert "tests failed" in asked["toolCall"]["title"] and choices(asked) == GUARDED
        write(root, {"other.txt": "This makes the result of the tests stale.\n"})
        await editor.send("/accept")
        assert "return 5" in (root / "calc.py").read_text()
        assert editor.reviews[0]["title"] == "Not written (verified, tests failed): calc.py"
        await editor.send("/accept anyway")
        assert "a - b" in (root / "calc.py").read_text()


async def test_changes_on_disk_are_kept_and_their_effect_is_told(shop, model):
    cart = shop / "shop/cart.py"
    edits = [{"path": "shop/cart.py", "old": BROKEN, "new": MENDED}, {"path": "new.py", "new": "SIZE = 1\n"}]
    model.script(
        call("edit", edits=edits, done="Mended."),
        edit("shop/item.py", "price: int", "price: int\n    colour: str = ''", "Added."),
    )

    def mend_it_differently():
        cart.write_text(CART.replace(BROKEN, "return len(self.items)"))
        return "Accept"

    def add_a_caller():
        write(shop, {"shop/sale.py": "from shop.item import Item\n\nPEN = Item('pen', 1, 2)\n"})
        return "Accept"

    async with connected() as editor:
        await editor.new(shop)
        await editor.send("/fix shop/cart.py", answers=[mend_it_differently])
        assert "conflicts with your changes" in editor.text() and not (shop / "new.py").exists()
        await editor.send("/accept anyway")
        assert "return len(self.items)" in cart.read_text() and (shop / "new.py").exists()
        assert "Left out 1 hunk" in editor.text()
        assert editor.reviews[0]["title"].startswith("Partly written")
        assert ["oldText" in each for each in diffs(editor.reviews[0])] == [False, True]
        with pytest.raises(RequestError, match="accepted or rejected the pending draft"):
            await editor.send("/fix")
        await editor.send("/reject")

        await editor.send("Give @shop/item.py a colour", answers=[add_a_caller])
        assert "the edit is now failing" in editor.text()
        assert "colour" not in (shop / "shop/item.py").read_text()
        await editor.send("/accept anyway")
        assert "colour" in (shop / "shop/item.py").read_text()


async def test_a_cancel_or_a_message_during_the_review_keeps_the_draft(shop, model):
    before = contents(shop)
    model.script(mend_cart(), say("It was a string."))
    async with connected() as editor, connected() as other:
        await editor.new(shop)
        turn = await editor.send_until_asked("/fix shop/cart.py:12")
        await editor.agent.cancel(session_id=editor.session)
        assert await turn == "cancelled"
        assert "The draft is pending" in editor.text()

        await other.load(shop, editor.session)
        assert "open in another window" in other.text() and not other.reviews

        turn = await editor.send_until_asked("/draft")
        assert contents(shop) == before
        await editor.send("Why?", answers=["Accept"])
        assert await turn == "end_turn"
        assert MENDED in (shop / "shop/cart.py").read_text()


async def test_a_plan_waits_for_approval_and_the_mode_can_accept_its_work(shop, model):
    plan = "# Count\n\n## Steps\n\n1. Mend the count\n\n## Files\n\n- shop/cart.py\n"
    model.script(say(plan), say(plan), call("read", path="shop/cart.py"), mend_cart())
    async with connected() as editor:
        await editor.new(shop, config_options=[{"configId": "mode", "value": "accept_verified"}])
        await editor.send("/plan Mend the count")
        assert "Send /approve" in editor.text() and not editor.reviews
        await editor.send("/reject")
        assert "Dropped the plan" in editor.text()

        await editor.send("/plan Mend the count")
        await editor.send("/approve")
        assert editor.updates("plan")[0]["entries"][0]["content"] == "Mend the count"
        assert "for you, as the mode is accept_verified" in editor.text()
        assert MENDED in (shop / "shop/cart.py").read_text()
