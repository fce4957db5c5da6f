import json

import pytest

from lsp_agent.core.commands import Init
from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import Location, Position, Range
from tests.support.files import skill_file, write
from tests.support.model_server import APIS, call, calls, say
from tests.support.scenario import edit, mend_cart


async def test_the_instructions_for_a_fix_are_in_its_first_request(agent, model, root):
    write(root, {"AGENTS.md": "ROOT RULE", "shop/AGENTS.md": "SHOP RULE", "docs/AGENTS.md": "DOCS RULE"})
    model.script(mend_cart())

    result = await agent.fix("shop/cart.py")

    text = model.requests[0].text
    assert text.startswith('<agents_md path="AGENTS.md" governs="all">\nROOT RULE')
    assert ("SHOP RULE" in text, "DOCS RULE" in text, "RULE" in model.requests[0].system) == (
        True,
        False,
        False,
    )
    assert result.bill.charges[0].segments["agents_md"] > 0


async def test_a_nested_file_comes_once_when_a_file_under_it_is_read(agent, model, root):
    write(root, {"docs/AGENTS.md": "DOCS RULE", "docs/a.md": "a", "docs/b.md": "b"})
    model.script(
        call("read", path="docs/a.md"), call("read", path="docs/b.md"), edit("docs/b.md", "b", "B", "Done.")
    )

    await agent.run("Read the docs")

    assert [request.text.count("DOCS RULE") for request in model.requests] == [0, 1, 1]


async def test_an_edit_waits_for_the_instructions_that_govern_it(agent, model, root):
    write(root, {"docs/AGENTS.md": "Write in French."})
    model.script(edit("docs/a.md", "", "Hello\n", "Done."), edit("docs/a.md", "", "Bonjour\n", "Fini."))

    result = await agent.run("Greet")

    assert json.loads(model.requests[1].results[0])["error_type"] == "instructions_first"
    assert "Write in French." in model.requests[1].tail
    assert ("Hello" in result.diff, "Bonjour" in result.diff) == (False, True)


async def test_instructions_for_a_broken_dependent_come_with_the_report(agent, model, root):
    write(
        root,
        {"till/AGENTS.md": "TILL RULE", "till/a.py": "from shop.item import Item\n\nItem('a', 1).name\n"},
    )
    model.script(edit("shop/item.py", "name:", "title:"), edit("till/a.py", ".name", ".title", "Renamed."))

    assert (await agent.run("Rename it")).verdict == "verified"
    assert "TILL RULE" in model.requests[1].tail


@pytest.mark.parametrize("api", APIS)
async def test_the_cursor_midnight_new_rules_and_a_new_skill_leave_the_prefix_whole(agent, model, root):
    write(root, {"AGENTS.md": "OLD RULE"})
    model.script(*[say("Noted.")] * 6)
    session = (await agent.run("One")).session

    line = Range(Position(3, 0), Position(3, 0))
    await agent.run("Two", session=session, selection=Location("shop/cart.py", line))
    agent.time_shift = 24 * 60 * 60
    await agent.run("Three", session=session)
    write(root, {"AGENTS.md": "NEW RULE"})
    await agent.run("Four", session=session)
    write(root, {".agents/skills/deploy/SKILL.md": skill_file("deploy")})
    await agent.run("Five", session=session)
    (root / "AGENTS.md").unlink()
    await agent.run("Six", session=session)

    first, _, tomorrow, new_rule, new_skill, last = model.requests
    assert last.extends(first)
    assert first.text.split("Time: ")[1][:10] != tomorrow.tail.split("Time: ")[1][:10]
    assert 'replaces the earlier text">\nNEW RULE' in new_rule.tail
    assert new_skill.tail.startswith("<skills>\ndeploy: Use it now.\n</skills>")
    assert "does not apply any more" in last.tail
    assert [last.text.count(part) for part in ("OLD RULE", "NEW RULE", "ci-debug:")] == [1, 1, 1]


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_projects_guidance_is_cached_apart_from_the_task(agent, model, root):
    write(root, {"AGENTS.md": "ROOT RULE"})
    model.script(say("One."), say("Two."))

    await agent.run("One thing")
    await agent.run("Another")

    one, other = (request.messages[0]["content"][0] for request in model.requests)
    assert one == other
    assert ("ROOT RULE" in one["text"], "cache_control" in one) == (True, True)


async def test_a_skill_comes_in_three_levels_wherever_it_lies(agent, model, scrubbed_environment):
    folder = scrubbed_environment / ".agents/skills/deploy"
    body = "STEP\n" * 20_000 + "LAST STEP"
    write(
        folder,
        {"SKILL.md": skill_file("deploy", "Use to ship.", body), "ref/a.md": "BUNDLED", "../other": "no"},
    )
    model.script(
        calls(call("skill", name="deploy"), call("skill", name="deploy")),
        calls(
            call("skill", name="deploy", file="ref/a.md"),
            call("read", path=str(folder / "ref/a.md")),
            call("skill", name="deploy", file="../other"),
        ),
        say("Shipped."),
    )

    result = await agent.run("Ship it", path_scope=PathScope(readable=("shop/",)))

    assert ("deploy: Use to ship." in model.requests[0].text, "STEP" in model.requests[0].text) == (
        True,
        False,
    )
    loaded, again, by_skill, by_read, outside = model.requests[2].results
    assert (body in loaded, "ref/a.md" in loaded, "BUNDLED" in loaded) == (True, True, False)
    assert "already loaded" in again
    assert ("BUNDLED" in by_skill, "BUNDLED" in by_read, "outside_project" in outside) == (True, True, True)
    assert result.bill.charges[1].segments["skills"] > 20_000


async def test_a_slash_loads_a_skill_that_the_model_may_not_and_grants_nothing(agent, model, root):
    fields = {"disable_model_invocation": "true", "allowed_tools": "Edit"}
    write(
        root, {".claude/skills/release/SKILL.md": skill_file("release", body="You may edit all.", **fields)}
    )
    model.script(calls(call("skill", name="release"), call("tool_search", query="release")), say("No."))
    model.script(mend_cart(), say("I may not."))

    await agent.run("Go")
    await agent.run("/release 1.0", path_scope=PathScope(editable=("docs/",)))

    assert "You may edit all" not in model.requests[1].text
    assert "release:" not in model.requests[1].text
    assert '<skill name="release"' in model.requests[2].text
    assert "not_permitted" in model.requests[3].results[0]


async def test_a_mistyped_slash_names_the_nearest_skill(agent):
    with pytest.raises(UserError, match=r"no skill or command /ci-debg to run\. The nearest is /ci-debug\."):
        await agent.run("/ci-debg this log")


async def test_bad_guidance_is_one_warning_and_the_work_goes_on(agent, model, root):
    write(root, {"AGENTS.md": "x".encode("utf-16"), ".agents/skills/a/SKILL.md": "No front matter"})
    model.script(call("search"), say("Fine."))

    assert (await agent.run("Go")).state == "answered"
    assert len(agent.notices) == 2


async def test_the_status_carries_the_list_the_draft_and_what_to_do_about_failures(agent, model):
    items = [{"text": "Mend\nthe cart", "status": "in_progress"}, {"text": "Tell", "status": "pending"}]
    missing = edit("shop/item.py", "no such text", "x")
    model.script(calls(call("todo", items=items), mend_cart(None)), missing, missing, missing, say("Enough."))

    await agent.fix("shop/cart.py")

    status = model.requests[-1].tail.partition("<agent_status>\n")[2]
    assert status.endswith(
        "Calls: edit 4, todo 1\n"
        "The same edit failed 3 times: read the file again, or ask\n"
        "Warning: 3 steps in a row only failed or repeated. At 7 the turn ends: change course, or ask\n"
        "Draft, not applied: shop/cart.py\n"
        "Verdict: verified. Automatic tests: not run\n"
        "[>] Mend the cart\n"
        "[ ] Tell\n"
        "</agent_status>"
    )
    assert "Left: 36 steps" in status


async def test_init_drafts_a_file_for_review_and_never_replaces_one(agent, root):
    result = await agent.finish(Init(root))
    assert not (root / "AGENTS.md").exists()

    await agent.accept(result)
    assert "`shop/`: 4 Python files" in agent.text("AGENTS.md")
    assert "exists already" in (await agent.finish(Init(root))).summary
