"""The user's ways into a task: messages, answers, plans and going back."""

import asyncio
import re
import threading

import pytest

from lsp_agent.core.commands import Cancel, Run
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Asked, Started
from lsp_agent.core.tasks import PathScope
from tests.support.files import BROKEN, MENDED, contents, write
from tests.support.model_server import APIS, call, calls, held, say
from tests.support.scenario import edit, mend_cart

PLAN = """\
# Count items
## Goal
item_count gives a number.
## Out of scope
Prices.
## Success criteria
- It type-checks.
- It is fast.
## Steps
1. Mend item_count.
2. Look at the callers.
## Files
- `shop/cart.py`: the `item_count` method
## Checks
ty
## Way back
Undo.
"""
PATH = ".lsp-agent/plans/count-items.md"


async def while_held(agent, model, *messages, then=lambda gate, session: gate.set()):
    gate = threading.Event()
    model.script(held(mend_cart(), gate), when="Mend the cart")
    working = asyncio.create_task(agent.run("Mend the cart"))
    await asyncio.to_thread(model.wait_for_requests, 1)
    session = agent.latest(Started).session
    for message in messages:
        await agent.app.handle(Run(agent.root, message, session=session))
    if stopping := then(gate, session):
        await stopping
    return await working


@pytest.mark.parametrize("api", APIS)
async def test_a_message_arrives_at_the_next_step_even_if_that_was_to_be_the_last(agent, model, api):
    model.script(say("Both noted."))
    result = await while_held(agent, model, "Also add a test.", "In French.")
    assert model.requests[1].tail.endswith("Also add a test.\n\nIn French.")
    assert (result.summary, result.verdict, result.bill.charges[-1].turn) == ("Both noted.", "verified", 1)


async def test_a_message_that_a_stop_overtook_is_sent_with_the_next_turn(agent, model):
    await while_held(
        agent, model, "Keep the name.", then=lambda _, session: agent.app.handle(Cancel(session))
    )
    await agent.restart()
    model.script(say("Kept."))
    await agent.run("Go on", session="last")
    assert model.requests[1].text.index("Keep the name.") < model.requests[1].text.index("Go on")


async def test_a_command_that_cannot_run_now_says_so(agent, model):
    with pytest.raises(UserError, match="needs a session"):
        await agent.run("/compact")
    with pytest.raises(UserError, match="/prune DAYS"):
        await agent.run("/prune all")
    with pytest.raises(UserError, match="No plan is waiting"):
        await agent.run("/approve")


@pytest.mark.parametrize(
    "cycle",
    [
        [edit("shop/cart.py", "no such text", "x")],
        [edit("shop/cart.py", "no such text", "x"), call("apply_patch", patch="nonsense")],
        [edit("shop/cart.py", BROKEN, "return ''"), edit("shop/cart.py", "return ''", BROKEN)],
    ],
)
async def test_going_round_in_circles_gets_a_warning_and_then_ends(agent, model, cycle):
    model.answer_all(lambda _: cycle[(len(model.requests) - 1) % len(cycle)])
    result = await agent.run("Go")
    assert result.state == "failed"
    assert len(model.requests) <= 10
    assert "change course" in model.requests[-3].tail


async def test_a_question_is_answered_by_an_option_or_by_a_message(agent, root, model):
    model.script(
        call("ask", question="Which?", options=["Red", "Blue"]), call("ask", question="Why?"), say("Good.")
    )
    agent.answers = ["Blue"]
    working = asyncio.create_task(agent.run("Paint it"))
    await agent.until(lambda event: isinstance(event, Asked))
    agent.answers = None
    asked = await agent.until(lambda event: isinstance(event, Asked))
    await agent.app.handle(Run(root, "It is calm.", session=asked.session))
    assert (await working).state == "answered"
    assert agent.results == ["The user answered: Blue", "The user answered: It is calm."]


async def test_with_nobody_to_answer_the_turn_waits_and_resumes_with_the_answer(agent, model):
    model.script(calls(call("ask", question="Which?", options=["Red", "Blue"]), mend_cart()), mend_cart())
    result = await agent.run("Paint it")
    assert (result.state, result.summary, result.diff) == ("needs_input", "Which?\n1. Red\n2. Blue", "")
    await agent.restart()
    assert (await agent.run("Blue", session="last")).verdict == "verified"
    assert "Blue" in model.requests[1].tail


@pytest.mark.parametrize(("status", "is_kept"), [("done", False), ("pending", True)])
async def test_a_finished_to_do_list_ends_with_its_task(agent, model, status, is_kept):
    model.script(call("todo", items=[{"text": "Look around", "status": status}]), say("One."), say("Two."))
    await agent.run("First")
    await agent.run("Second", session="last")
    assert ("Look around" in model.requests[2].tail) == is_kept


async def test_an_approved_plan_brings_only_the_files_that_the_model_has_not_opened(agent, model):
    plan = "# Count\n\n## Steps\n- Mend `Item`.\n\n## Files\n- `shop/item.py`\n- `shop/cart.py`\n"
    model.script(call("read", path="shop/item.py"), say(plan), say("Nothing to do."))
    await agent.run("/plan Tidy up")
    await agent.run("/approve", session="last")
    assert re.findall(r'<file path="(.*?)"', model.requests[2].tail) == ["shop/cart.py"]


async def test_a_plan_is_drafted_revised_edited_and_then_binds_the_work(agent, root, model):
    before = contents(root)
    model.script(mend_cart(None), say(PLAN), mend_cart(None), say(PLAN.replace("Prices.", "Taxes.")))
    await agent.run("/plan Mend the count")
    result = await agent.run("Taxes are out of scope, not prices", session="last")
    assert ([file.path for file in result.review.files], contents(root)) == ([PATH], before)
    assert "+Taxes." in result.diff

    await agent.accept(result)
    agent.type(PATH, agent.text(PATH).replace("the callers", "the report"))
    model.script(edit("shop/item.py", "price", "cost"), mend_cart("Mended.\nC1: ty reports no error."))
    result = await agent.run("/approve", session="last")
    assert all(
        part in model.requests[4].tail for part in ("[ ] Look at the report.", "Editable: /shop/cart.py")
    )
    assert "may not edit shop/item.py" in agent.results[-2]
    assert result.summary.endswith("- It type-checks: ty reports no error.\n- It is fast: not verified")


@pytest.mark.parametrize(
    ("mine", "revised"), [("BAC", "BACD"), ("AC", "AD"), ("ABDC", "DABC"), ("ACB", "AB"), ("ACB", "CAB")]
)
async def test_the_model_revises_a_plan_as_the_user_left_it(agent, model, mine, revised):
    def plan(steps):
        return "# Count items\n## Steps\n" + "".join(f"- Step {step}\n" for step in steps)

    model.script(say(plan("ABC")), say(plan(revised)))
    await agent.accept(await agent.run("/plan Mend the count"))
    agent.type(PATH, plan(mine))
    await agent.accept(await agent.run("Revise it", session="last"))
    assert re.findall(r"- Step (.)", model.requests[1].tail) == [*mine]
    assert agent.text(PATH) == plan(revised)


async def test_a_revision_keeps_what_the_user_changes_in_the_plan_meanwhile(agent, root, model):
    def revising(scope, while_saving):
        def glance(_):
            write(root, {PATH: while_saving})
            return call("read", path=PATH, end=3)

        return glance, say(PLAN.replace("Prices.", scope))

    model.script(say(PLAN), *revising("Fees.", while_saving=PLAN + "Never touch billing.\n"))
    await agent.accept(await agent.run("/plan Mend the count"))
    await agent.accept(await agent.run("Fees, not prices", session="last"))
    assert agent.text(PATH) == PLAN.replace("Prices.", "Fees.") + "Never touch billing.\n"

    model.script(*revising("Tips.", while_saving=PLAN.replace("Prices.", "Fees and rent.")))
    result = await agent.run("Tips, not fees", session="last")
    assert [file.path for file in result.review.files] == [PATH.replace(".md", "-2.md")]
    assert f"Your {PATH} is unchanged" in result.summary


async def test_a_plan_is_sent_again_after_an_undo_and_keeps_its_secret(agent, model):
    def revising(scope):
        def reply(request):
            assert "s3cr3t" not in request.text
            return say(PLAN.replace("Prices.", scope) + re.search("Test against .*", request.tail)[0])

        return reply

    mine = PLAN + "Test against postgres://shop:s3cr3tPassw0rd9@localhost/shop only.\n"
    model.script(say(PLAN), revising("Fees."), revising("Tips."))
    await agent.accept(await agent.run("/plan Mend the count"))
    for scope in ("Fees.", "Tips."):
        agent.type(PATH, mine)
        await agent.accept(await agent.run(f"Leave out: {scope}", session="last"))
        assert agent.text(PATH) == mine.replace("Prices.", scope)


async def test_a_plan_for_something_else_leaves_the_saved_one_alone(agent, model):
    model.script(say(PLAN), say("# Add coupons\n## Steps\n1. Add a class.\n"))
    await agent.accept(await agent.run("/plan Mend the count"))
    agent.type(PATH, mine := PLAN + "Never touch billing.\n")
    await agent.accept(await agent.run("/plan Add coupons", session="last"))
    assert (agent.text(PATH), "class" in agent.text(".lsp-agent/plans/add-coupons.md")) == (mine, True)


async def test_approving_saves_the_plan_and_cannot_widen_the_contract(agent, root, model):
    model.script(say(PLAN), mend_cart(), say("I may not."), mend_cart())
    await agent.run("Mend the count", intent="plan", path_scope=PathScope(editable=("/docs",)))
    assert not (await agent.run("/approve", session="last")).diff
    assert agent.text(PATH) == PLAN
    assert (await agent.run(f"/approve {PATH}")).verdict == "verified"


@pytest.mark.parametrize("api", APIS)
async def test_a_rewind_brings_back_the_conversation_and_the_draft_but_not_the_money(agent, model, api):
    model.script(mend_cart(), edit("notes.txt", "", "x", "Noted."), say("Still here."), say("Anew."))
    first = await agent.run("Mend the cart")
    await agent.run("Write a note", session="last")
    with pytest.raises(UserError, match="has 2 turns"):
        await agent.run("/rewind 99", session="last")
    result = await agent.run("/rewind", session="last")
    assert (result.diff, result.verdict, len(result.bill.charges)) == (first.diff, "verified", 2)
    await agent.restart()
    await agent.run("Say hello", session="last")
    assert model.requests[2].extends(model.requests[0])
    assert "Write a note" not in model.requests[2].text

    await agent.accept(result)
    assert "/undo 3 takes it back" in (await agent.run("/rewind 1", session="last")).summary
    await agent.run("/undo 3", session="last")
    await agent.run("Start again", session="last")
    assert "Mend the cart" not in model.requests[3].text
    assert MENDED not in agent.text("shop/cart.py").replace(BROKEN, "")


@pytest.mark.parametrize(
    "messages",
    [
        ("/plan Mend it", "/only-edit docs/", "/approve"),
        ("Look", "Look on", "/only-edit docs/", "/rewind", "Go"),
    ],
)
async def test_narrowed_paths_outlast_a_plan_and_a_rewind(agent, model, messages):
    plan = say("# Mend\n## Steps\n- Mend it\n## Files\n- `shop/cart.py`\n")
    model.script(*[plan] * messages.index("/only-edit docs/"), mend_cart(), say("I may not."))
    session = None
    for words in messages:
        session = (await agent.run(words, session=session)).session
    assert "may not edit shop/cart.py" in agent.results[-1]


README = edit("README.md", "", "Shop\n", "Written.")


@pytest.mark.parametrize("ending", ["accept", "/only-edit README.md", "/unrestrict", "a second plan"])
async def test_a_plans_scope_ends_with_its_work_or_when_the_user_says_so(agent, root, model, ending):
    model.script(say(PLAN), mend_cart(), README, say("I may not."), README)
    await agent.run("Mend the count", intent="plan")
    await agent.run("/approve", session="last")
    result = await agent.run("Add a README", session="last")
    assert "may not edit" in agent.results[-1]

    if ending == "accept":
        await agent.accept(result)
    elif ending.startswith("/"):
        await agent.app.handle(Run(root, ending, session=result.session))
    write(root, {"second.md": PLAN.replace("shop/cart.py", "README.md")})
    message = "/approve second.md" if ending == "a second plan" else "Add a README"

    assert "+Shop" in (await agent.run(message, session=result.session)).diff


async def test_the_users_own_limits_outlast_a_plan(agent, model):
    model.script(say(PLAN), mend_cart(), README, edit("shop/new.py", "", "x = 1\n", "Done."))
    await agent.run("Mend the count", intent="plan", path_scope=PathScope(editable=("/shop",)))
    await agent.accept(await agent.run("/approve", session="last"))

    result = await agent.run("Add two files", session="last")

    assert [file.path for file in result.review.files] == ["shop/new.py"]


@pytest.mark.parametrize("is_saved", [False, True])
async def test_a_plan_can_be_dropped_and_the_session_edits_again(agent, root, model, is_saved):
    model.script(say(PLAN), mend_cart())
    planned = await agent.run("Mend the count", intent="plan")
    if is_saved:
        await agent.accept(planned)

    await agent.app.handle(Run(root, "/reject", session=planned.session))
    result = await agent.run("Just mend it", session=planned.session)

    assert [file.path for file in result.review.files] == ["shop/cart.py"]
    assert (root / PATH).exists() == is_saved


@pytest.mark.parametrize("is_drafted", [False, True])
async def test_a_plan_that_was_cut_short_can_be_dropped_too(agent, root, model, is_drafted):
    agent.settings["max_steps"] = 1
    model.script(*[say(PLAN)] * is_drafted, call("read", path="shop/cart.py"), mend_cart())
    planned = await agent.run("Mend the count", intent="plan")
    if is_drafted:
        await agent.run("Look again", session=planned.session)

    await agent.app.handle(Run(root, "/reject", session=planned.session))
    result = await agent.run("Just mend it", session=planned.session)

    assert [file.path for file in result.review.files] == ["shop/cart.py"]


async def test_a_plans_scope_ends_when_its_unfinished_work_is_rejected(agent, model):
    agent.settings["max_steps"] = 1
    model.script(say(PLAN), mend_cart(done=None), README)
    await agent.run("Mend the count", intent="plan")
    await agent.reject(await agent.run("/approve", session="last"))

    assert "+Shop" in (await agent.run("Add a README", session="last")).diff


async def test_each_rewind_goes_back_one_more_turn(agent, model):
    model.script(*(edit(f"{name}.txt", "", "x", "Done.") for name in "abc"))
    for number in range(3):
        await agent.run("Add a file", session="last" if number else None)

    for left in (["a.txt", "b.txt"], ["a.txt"], []):
        result = await agent.run("/rewind", session="last")
        assert [file.path for file in result.review.files] == left
    with pytest.raises(UserError, match="rewound already"):
        await agent.run("/rewind", session="last")
