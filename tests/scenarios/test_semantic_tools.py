from lsp_agent.core.tasks import PathScope
from tests.support.files import write
from tests.support.model_server import call, calls, say
from tests.support.scenario import edit, use


async def test_they_are_found_and_answer_about_the_draft(agent, model):
    place = {"path": "shop/tax.py", "line": 5, "symbol": "cart.total"}
    model.script(
        edit(
            "shop/tax.py",
            "",
            "from shop.cart import Cart\n\n\ndef tax(cart: Cart) -> int:\n    return cart.total()\n",
        ),
        call("tool_search", query="find references"),
        calls(
            *(use(name, **place) for name in ("definition", "references", "hover")),
            use("hover", **place | {"line": 1}),
        ),
        say("Seen."),
    )
    await agent.run("Add tax")
    found, definition, references, hover, missed = agent.results[1:]
    assert "references: Find all references" in found
    assert "shop/cart.py\n14|    def total(self) -> int:" in definition
    assert "shop/tax.py\n5|    return cart.total()" in references
    assert "-> int" in hover
    assert "does not hold total" in missed


async def test_a_rename_across_fifty_files_is_one_call_and_keeps_to_the_contract(agent, root, model):
    user = "from shop.cart import Cart\r\n\r\ntotal = ('é😀', Cart().total())\r\n"
    write(root, {f"shop/user{number}.py": user.encode() for number in range(50)})
    rename = use("rename", path="shop/cart.py", line=14, symbol="total", new_name="amount", done="Renamed.")
    model.script(rename, say("I may not."), rename)
    assert not (await agent.run("Rename it", path_scope=PathScope(editable=("cart.py",)))).diff
    result = await agent.run("Rename it")
    assert (result.verdict, len(result.bill.charges)) == ("verified", 1)
    await agent.accept(result)
    assert {agent.text(f"shop/user{number}.py") for number in range(50)} == {
        user.replace(".total", ".amount")
    }


async def test_the_projects_formatter_runs_on_the_changed_lines_before_the_preview(agent, root, model):
    write(root, {"ruff.toml": "[format]\n", "shop/rates.py": "low  =  1\n\n\nhigh = 2\n"})
    model.script(edit("shop/rates.py", "high = 2", "high=[ 2,3 ]", "Two rates."))
    result = await agent.run("Add a rate")
    await agent.accept(result)
    assert (result.verdict, agent.text("shop/rates.py")) == ("verified", "low  =  1\n\n\nhigh = [2, 3]\n")


async def test_a_rename_lists_where_the_old_name_is_left_and_a_revert_takes_it_back(agent, root, model):
    write(root, {"README.md": "Call `item_count`.\n", "CHANGELOG.md": "Added item_count.\n"})
    model.script(
        use("rename", path="shop/cart.py", line=11, symbol="item_count", new_name="size", done="Too soon."),
        edit("README.md", "item_count", "size", "Renamed."),
        calls(use("revert", paths=["shop/item.py"]), use("revert", paths=["README.md"], done="Not there.")),
        use("revert", done="Dropped."),
    )

    renamed = await agent.run("Rename it")
    dropped = await agent.run("No, leave it", session=renamed.session)

    assert renamed.summary == "Renamed."
    assert "README.md\n1|Call `item_count`." in agent.results[0] and "CHANGELOG" not in agent.results[0]
    assert "shop/item.py is not in the draft" in agent.results[2]
    assert agent.results[3].startswith("Took 1 file")
    assert (dropped.summary, dropped.diff) == ("Dropped.", "")


async def test_reverting_either_half_of_a_move_takes_back_both(agent, model):
    move = call("edit", edits=[{"path": "shop/item.py", "move_to": "shop/thing.py"}])
    model.script(move, use("revert", paths=["shop/thing.py"], done="It stays."))

    assert not (await agent.run("Move it")).review.files
