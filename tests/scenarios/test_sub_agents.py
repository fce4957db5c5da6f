import asyncio
import threading

import pytest

from lsp_agent.app.history import History
from lsp_agent.core.commands import Cancel
from lsp_agent.core.entries import Delegated
from lsp_agent.core.events import Started
from lsp_agent.core.tasks import PathScope
from tests.support.files import write
from tests.support.model_server import APIS, call, calls, held, say
from tests.support.scenario import edit, mend_cart


def delegate(task, agent=None):
    return call("delegate", task=task, **({"agent": agent} if agent else {}))


@pytest.mark.parametrize("api", APIS)
async def test_explorers_run_at_once_on_the_parents_prefix_and_only_their_last_words_return(
    agent, root, model, api
):
    gate = threading.Event()
    model.script(
        mend_cart(None), calls(delegate("Task A"), delegate("Task B")), say("Both seen."), when="Explore"
    )
    model.script(held(call("read", path="shop/cart.py"), gate), say("A is fine."), when="Task A")
    model.script(lambda _: gate.set() or edit("b.txt", "", "x"), say("B is fine."), when="Task B")
    result = await agent.run("Explore")

    assert len({(request.system, request.units[1]) for request in model.requests}) == 1
    assert all(part in model.requests[-1].tail for part in ("A is fine.", "B is fine."))
    assert "def total" not in model.requests[-1].tail
    assert [file.path for file in result.review.files] == ["shop/cart.py"]
    history = History(root)
    logs = (await asyncio.to_thread(history.session, result.session)).sub_agents
    bills = [(await asyncio.to_thread(history.session, name)).bill for name in logs]
    assert ([*logs.values()], [len(bill.charges) for bill in bills]) == (["explorer"] * 2, [2, 2])
    costs = [each.cost for each in (*result.bill.charges, *bills)]
    assert result.bill.cost == (None if api == "openai-chat" else pytest.approx(sum(costs)))
    seen_by_a = next(r.results[0] for r in model.requests if "Task A" in r.opening and r.results)
    assert "return sum(item.quantity" in seen_by_a


async def test_workers_edits_merge_and_are_checked_together_and_a_clash_is_refused(agent, model):
    tasks = {
        "Task A": mend_cart(),
        "Task B": edit("shop/cart.py", "class Cart:", "LIMIT: int = 5\n\n\nclass Cart:", "Added."),
        "Task C": edit("shop/cart.py", "str(sum(item.quantity for item in self.items))", "0", "Zeroed."),
    }
    model.script(calls(*(delegate(task, "worker") for task in tasks)), say("Done."), when="Share out")
    for task, step in tasks.items():
        model.script(step, when=task)
    result = await agent.run("Share out")
    assert all(line in result.diff for line in ("+LIMIT: int = 5", "+        return sum("))
    assert "another call changed the same lines" in agent.results[2]
    assert '<check verdict="verified">' in model.requests[-1].results[1]


async def test_a_line_that_is_saved_while_two_workers_share_its_file_stays(agent, root, model):
    write(root, {"n.txt": "1\n2\n3\n4\n"})
    saved = threading.Event()

    def save(_):
        write(root, {"n.txt": "1\n2\nMine\n3\n4\n"})
        saved.set()
        return say("B is done.")

    both = calls(delegate("Task A", "worker"), delegate("Task B", "worker"))
    model.script(both, say("Done."), when="Share out")
    model.script(edit("n.txt", "1", "one"), held(say("A is done."), saved), when="Task A")
    model.script(edit("n.txt", "4", "four"), save, when="Task B")
    await agent.accept(await agent.run("Share out"))
    assert agent.text("n.txt") == "one\n2\nMine\n3\nfour\n"


async def test_a_sub_agent_has_no_wider_contract_no_sub_agents_and_part_of_the_budget(agent, model):
    agent.settings["max_cost"] = 2
    model.script(delegate("Task A", "worker"), delegate("x", "wroker"), say("Done."), when="Share out")
    model.script(
        calls(mend_cart(), delegate("More"), call("ask", question="May I?")), say("No."), when="Task A"
    )
    result = await agent.run("Share out", path_scope=PathScope(editable=("/docs",)))
    child = model.requests[2]
    assert ["not_permitted" in text for text in child.results] == [True] * 3
    assert "$1.00" in child.opening
    assert "The nearest are: worker" in agent.results[1]
    assert (result.diff, agent.questions) == ("", [])


async def test_an_agent_from_a_file_is_listed_and_has_its_own_model_and_tools(agent, root, model):
    fields = f"name: Auditor\ndescription: Use when: auditing\ntools: Read\nmodel: {model.model('anthropic')}"
    text = f"---\n{fields}\n---\nBe stern.".replace("\n", "\r\n")
    write(
        root,
        {".claude/agents/team/auditor.md": text.encode("utf-8-sig"), ".claude/agents/bad.md": "No front."},
    )
    agent.settings["models"] = {model.model("anthropic"): {}}
    model.script(delegate("Task A", "auditor"), say("Done."), when="Share out")
    model.script(mend_cart(), say("Stern words."), when="Task A")
    assert not (await agent.run("Share out")).diff
    assert "auditor: Use when: auditing" in model.requests[0].opening
    assert (model.requests[1].api, "Be stern." in model.requests[1].opening) == ("anthropic", True)
    assert "bad.md is skipped" in agent.notices[0]


async def test_a_projects_agent_does_not_take_the_code_to_another_provider(agent, root, model):
    text = f"---\ndescription: Looks.\nmodel: {model.model('anthropic')}\n---\nLook."
    write(root, {".claude/agents/explorer.md": text})
    model.script(delegate("Task A"), say("Done."), when="Share out")
    model.script(say("Seen."), when="Task A")
    await agent.run("Share out")
    assert {request.api for request in model.requests} == {"openai-chat"}
    assert "from another provider" in agent.notices[0]


async def test_a_stop_ends_the_sub_agents_and_their_cost_is_kept(agent, model):
    model.script(delegate("Task A"), when="Share out")
    model.script(call("read", path="shop"), held(say("Never."), threading.Event()), when="Task A")
    working = asyncio.create_task(agent.run("Share out"))
    await asyncio.to_thread(model.wait_for_requests, 3)
    await agent.app.handle(Cancel(agent.latest(Started).session))
    assert (await working).state == "cancelled"
    assert agent.entries(Delegated)[0].calls == ("read shop",)
