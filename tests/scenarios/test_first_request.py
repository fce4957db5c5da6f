import json
from dataclasses import asdict

import pytest

from lsp_agent.agent import system_prompt
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import Scope
from lsp_agent.core.tasks import Attachment, PathScope
from lsp_agent.core.text import Location, Position, Range, estimate_tokens
from lsp_agent.tools import offered
from tests.support.files import git, write
from tests.support.model_server import call, calls, say
from tests.support.scenario import mend_cart

FILLER = "".join(f"\n    def step_{n}(self) -> None:\n        print('BODY {n}')\n" for n in range(12))
ACCOUNTS = f"""\
class Base:
    def __init__(self) -> None:
        self.holder_name = ""
{FILLER}

class Account(Base):
{FILLER}

def find_account(number: int) -> Account | None:
    return None


def unrelated() -> None: ...
"""


async def first_request(agent, model, *places, diagnostics=()):
    agent.settings["max_steps"] = 1
    model.script(call("todo", items=[]))
    await agent.fix(*places, diagnostics=diagnostics)
    return model.requests[0].text


def editor_error(path, line):
    return Diagnostic(path, Range(Position(line, 0), Position(line, 9)), "error", "tsc", "1", "EDITOR SAYS")


@pytest.mark.parametrize("edit_format", ["edit", "patch"])
def test_the_fixed_prefix_with_all_ten_tools_is_within_7200_bytes(edit_format):
    tools = json.dumps([asdict(tool) for tool in offered(edit_format)], separators=(",", ":"))

    assert len(offered(edit_format)) == 10
    assert len((system_prompt() + tools).encode()) <= 7200  # 1,800 tokens, at four bytes each


async def test_a_small_fix_is_one_small_request_that_holds_all_it_needs(agent, model, root):
    write(root, {"AGENTS.md": "- Prices are integer cents, never floats.\n" * 7})
    model.script(mend_cart())

    result = await agent.fix(Scope("shop/cart.py", range(11, 12)))

    (request,) = model.requests
    for needed in ("1|from shop.item import Item", "quantity: int = 1", "5|    return cart.item_count() > 5"):
        assert needed in request.text
    assert result.bill.input_tokens <= 2600


async def test_a_missing_attribute_brings_the_members_of_its_class_and_bases(agent, model, root):
    user = "from accounts import Account\n\n\ndef greet(who: Account) -> str:\n    return who.owner\n"
    write(root, {"accounts.py": ACCOUNTS, "user.py": user})

    text = await first_request(agent, model, "user.py")

    assert 'self.holder_name = ""' in text
    assert "def step_11(self)" in text
    assert "BODY" not in text
    assert "unrelated" not in text


async def test_a_value_that_may_be_none_brings_the_function_that_made_it(agent, model, root):
    user = "import accounts\n\n\ndef show():\n    one = accounts.find_account(1)\n\n    one.step_1()\n"
    write(root, {"accounts.py": ACCOUNTS, "user.py": user})

    assert "def find_account(number: int) -> Account | None:" in await first_request(agent, model, "user.py")


async def test_a_name_with_two_homes_brings_both(agent, model, root):
    write(root, {"a.py": "class Ledger: ...\n", "b.py": "class Ledger: ...\n", "user.py": "print(Ledger)\n"})

    text = await first_request(agent, model, "user.py")

    assert ('<file path="a.py"' in text, '<file path="b.py"' in text) == (True, True)


async def test_a_librarys_signature_comes_from_the_checker(agent, model, root):
    write(root, {"user.py": "import textwrap\n\ntextwrap.indent('a', 4)\n"})

    assert "prefix: str" in await first_request(agent, model, "user.py")


async def test_other_errors_in_the_same_definition_are_mentioned_but_no_target(agent, model, root):
    write(root, {"user.py": "def f() -> None:\n    print(len(1))\n    print(abs(''))\n\n\nx: str = 1\n"})

    text = await first_request(agent, model, Scope("user.py", range(1, 2)))

    nearby, _, to_fix = text.partition('role="nearby"')[2].partition('role="to fix"')
    assert ("user.py:3" in nearby, "user.py:2" in to_fix, "user.py:6" in text) == (True, True, False)


async def test_with_no_checker_the_map_finds_definitions_and_callers(agent, model, root):
    files = {
        "tax.ts": "export function addTax(cents: number): number {\n  return cents;\n}\n",
        "cart.ts": 'import { addTax } from "./tax";\n\nexport function checkout() {\n  addTax("1");\n}\n',
        "main.ts": 'import { checkout } from "./cart";\n\nconsole.log(checkout());\n',
    }
    write(root, files)
    await agent.index()

    text = await first_request(agent, model, "cart.ts", diagnostics=[editor_error("cart.ts", 3)])

    assert "1|export function addTax(cents: number)" in text
    assert "3|console.log(checkout());" in text


async def test_the_budget_cuts_at_whole_definitions(agent, model):
    agent.settings["first_request_tokens"] = 50

    text = await first_request(agent, model, "shop/cart.py")

    assert "11|    def item_count(self) -> int:\n12|        return str(" in text
    assert "def total" not in text
    assert estimate_tokens(text[text.index("<file") : text.rindex("</file>")]) < 100


async def test_an_open_task_starts_from_the_editor_git_and_the_map(agent, model, root):
    write(
        root,
        {"accounts.py": ACCOUNTS, "my notes.md": "NOTES\n", "long.md": "one\ntwo\nthree\n", ".env": "K=1"},
    )
    git(root, "init", "-q", "--initial-branch=discounts")
    git(root, "add", "shop", "long.md")
    git(root, "commit", "-qm", "Start")
    await agent.index()
    agent.type("shop/report.py", agent.text("shop/report.py"))
    model.script(say("Seen."), say("Again."))
    words = 'Use @find_account, @"my notes.md", @long.md:2 and @item.py; mind the @property and half_full.'
    options = {
        "selection": Location("shop/cart.py", Range(Position(14, 8), Position(14, 20))),
        "diagnostics": (editor_error("accounts.py", 0),),
    }

    result = await agent.run(words, **options)
    await agent.run(words, session=result.session, **options)

    text = model.requests[0].text
    for part in (
        "14|    def total(self) -> int:",
        "-> Account | None:\n",
        "1|NOTES",
        '3 shown">\n2|two\n</file>',
        "quantity: int = 1",
        "<open_files>\nshop/report.py\n",
        "EDITOR SAYS",
        "Branch: discounts\n?? accounts.py\n?? my notes.md\n",
    ):
        assert part in text
    assert "def half_full" in text.partition("<symbol_map>")[2].partition("</symbol_map>")[0]
    assert model.requests[1].tail.startswith("The user is at"), "nothing unchanged is sent again"


@pytest.mark.parametrize(
    "words", ["Fix shop/cart.py line 12", "See cart.py:12:16.", 'File "{}/shop/cart.py", line 12']
)
async def test_a_line_that_the_words_or_an_attachment_name_is_looked_up(agent, model, root, words):
    model.script(say("Seen."), say("Seen."))

    await agent.run(words.format(root))
    await agent.run("Why?", attachments=(Attachment("terminal", words.format(root)),))

    assert all("12|        return str(" in request.text for request in model.requests)


async def test_the_first_request_shows_nothing_outside_the_contract(agent, model, root):
    await agent.index()
    model.script(
        calls(call("search", query="Item", symbol=True), call("read", path="shop/item.py", outline=True))
    )
    model.script(say("Seen."))

    await agent.run("Look at @shop/item.py and @Item", path_scope=PathScope(readable=("shop/cart.py",)))

    assert "price: int" not in model.requests[1].text
    assert "class Item" not in model.requests[1].text


async def test_git_runs_nothing_that_the_repository_configures(agent, model, root):
    write(root, {".gitattributes": "*.py filter=mine\n"})
    git(root, "init", "-q")
    git(root, "add", ".")
    for key in ("core.fsmonitor", "filter.mine.clean"):
        git(root, "config", key, "touch ran")
    (root / "shop/item.py").touch()
    model.script(say("Seen."))

    await agent.run("Look")

    assert "Branch: " in model.requests[0].text
    assert not (root / "ran").exists()


async def test_the_model_can_search_symbols_and_outline_a_file_in_its_draft(agent, model, root):
    await agent.index()
    adding = call(
        "edit",
        edits=[{"path": "tax.py", "old": "", "new": "def add_vat(cents: int) -> int:\n    return 1\n"}],
    )
    model.script(
        adding, calls(call("search", query="vat", symbol=True), call("read", path="tax.py", outline=True))
    )
    model.script(say("Done."))

    await agent.run("Add VAT")

    for result in model.requests[2].results[1:]:
        assert ("1|def add_vat(cents: int) -> int" in result, "return 1" in result) == (True, False)


async def test_an_error_in_a_closure_brings_the_function_around_it_and_its_comment(agent, model, root):
    source = "# WHY IT IS SO\ndef outer(n: int):\n    doubled = n * 2\n\n"
    source += "    def inner() -> str:\n        return n\n"
    write(root, {"nested.py": source + "\n    return inner, doubled\n"})

    text = await first_request(agent, model, "nested.py")

    assert "1|# WHY IT IS SO" in text and "8|    return inner, doubled" in text


RATES_TEST = "from rates import rate\n\n\ndef test_rate():\n    found = rate()\n    assert found == 19\n"
RATES_DIFF = "+++ b/rates.py\n@@ -1,3 +1,3 @@\n UNUSED = 1\n \n \n-def rate(n):\n+def rate():\n"


@pytest.mark.parametrize(
    ("words", "sent", "unsent"),
    [
        ("Why is Cart.total so slow?", "item.price * item.quantity", "return 20"),
        ("Give each Item a weight", "quantity: int = 1", "return 20"),
        ("Is `rate` right?", "return 20", "self.items.append"),
        ("Item by item, what is the total?", "<symbol_map>", "<file"),
        ("Why is rate so high?", "return 20", "self.items.append"),
        ("It fails at test_rates.py:6", "return 20", "UNUSED = 1\n2|"),
        (f"Review <output>\n{RATES_DIFF}</output>", "6|    assert found == 19", "self.items.append"),
    ],
    ids=["dotted", "capital", "backticks", "plain words", "a function", "a failing test", "a diff"],
)
async def test_an_open_task_starts_with_the_code_that_its_words_point_at(
    agent, model, root, words, sent, unsent
):
    write(root, {"rates.py": "UNUSED = 1\n\n\ndef rate():\n    return 20\n", "test_rates.py": RATES_TEST})
    agent.settings["tests"] = {"command": "make check-it"}
    model.script(say("So."))

    await agent.run(words)

    text = model.requests[0].text
    assert sent in text and unsent not in text
    assert "make check-it" in text


async def test_the_map_stands_in_for_a_checker_that_is_out_of_time(agent, model, monkeypatch):
    monkeypatch.setattr("lsp_agent.context.initial.LOOKUP_SECONDS", 0)
    monkeypatch.setattr("lsp_agent.context.initial._MAP_SECONDS", 60)
    model.script(say("It counts."))

    await agent.run("Explain shop/cart.py:11")

    assert "5|    return cart.item_count() > 5" in model.requests[0].text


async def test_a_selection_brings_its_short_file_and_a_test_from_where_it_is_tested_most(agent, model, root):
    once = "from rates import rate\n\n\ndef test_other():\n    rate()\n    assert 'ELSEWHERE'\n"
    twice = RATES_TEST + "\n\ndef test_again():\n    assert rate()\n"
    source = "FAR = 1\n" + "\n" * 40 + "def rate():\n    return 20\n"
    write(root, {"rates.py": source, "test_a.py": once, "test_rates.py": twice})
    model.script(say("So."))

    await agent.run(
        "", intent="test", selection=Location("rates.py", Range(Position(41, 0), Position(42, 13)))
    )

    text = model.requests[0].text
    assert "1|FAR = 1" in text and "assert found == 19" in text and "ELSEWHERE" not in text


async def test_an_open_task_is_told_of_the_packages_that_it_may_read_and_a_fix_is_not(agent, model, root):
    write(root, {"examples/demo/pyproject.toml": "", "examples/demo/a.py": ""})
    model.script(say("One."), say("Several."), say("Fewer."), mend_cart())
    await agent.run("Look")
    for name in ("api", "worker"):
        write(root / name, {"pyproject.toml": "[tool.ruff]\n", "test_it.py": ""})

    await agent.run("Look")
    await agent.run("Look", path_scope=PathScope(readable=("api/**",)))
    await agent.fix("shop/cart.py")

    line = "{}: python; checked by ruff; tests, in its folder: pytest\n".format
    texts = [request.text for request in model.requests]
    assert [line("api") in text for text in texts] == [False, True, True, False]
    assert [line("worker") in text for text in texts] == [False, True, False, False]
    assert "the project's packages" not in texts[0]
