from lsp_agent.core.tasks import Contract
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
    assert not (await agent.run("Rename it", contract=Contract(editable=("cart.py",)))).diff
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
