"""A fix that no model made never changes what the program does."""

import pytest

from tests.support.files import write

SIGNALS = {"app/__init__.py": "", "app/signals.py": "", "app/setup.py": "", "app/fixtures.py": "db = 1\n"}


@pytest.fixture(autouse=True)
def no_model(agent, monkeypatch):
    agent.settings = {}
    for name in agent.model.env:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    "line",
    [
        "import app.signals",
        "from app import signals",
        "from app.fixtures import db",
        "from app.fixtures import db as database",
        "import readline",
        "import logging.config",
        "import secrets",
    ],
)
async def test_an_import_that_may_have_an_effect_is_kept(agent, root, line):
    write(root, SIGNALS | {"secrets.py": "", "main.py": f"import os\n{line}\n"})

    await agent.accept(await agent.fix("main.py"))

    assert agent.text("main.py") == f"{line}\n"


async def test_sorting_does_not_change_the_order_in_which_modules_run(agent, root):
    source = "import app.signals\nimport app.setup\n\nprint(app)\n"
    write(root, SIGNALS | {"ruff.toml": 'lint.select = ["I"]', "main.py": source})

    assert (await agent.fix("main.py")).diff == ""


@pytest.mark.parametrize(
    ("rule", "source"),
    [
        ("F841", "def f():\n    unused = input()\n"),
        ("T201", "print(1)\n"),
        ("E711", "same = input() == None\n"),
        ("B006", "def f(cache={}):\n    return cache\n"),
    ],
)
async def test_a_fix_that_ruff_calls_unsafe_is_not_made_even_where_the_project_allows_it(
    agent, root, rule, source
):
    write(root, {"ruff.toml": f'unsafe-fixes = true\nlint.select = ["{rule}"]', "main.py": source})

    assert (await agent.fix("main.py")).diff == ""


async def test_an_added_import_is_sorted_into_its_place(agent, root):
    till = "from shop.cart import Cart\n\nprint(Cart, half_full)\n"
    write(root, {"ruff.toml": "lint.select = ['F', 'I']\n", "till.py": till})

    await agent.accept(await agent.fix("till.py"))

    assert agent.text("till.py").startswith("from shop.cart import Cart\nfrom shop.report import half_full\n")
