"""Notebooks are read, searched, edited and reviewed by cell, and all else in them keeps its bytes."""

import json
import random
from itertools import combinations

import pytest

from lsp_agent.core.commands import Amend, Undo
from lsp_agent.workspace.diff import apply_hunks, hunks_between
from lsp_agent.workspace.disk import MAX_FILE_BYTES
from lsp_agent.workspace.notebooks import notebook_in
from tests.support.files import write
from tests.support.model_server import call, calls, say
from tests.support.notebooks import REPORT, SETUP, STUDY, TITLE, cell, saved
from tests.support.scenario import edit

NAME = "study.ipynb"


def cells_of(text):
    return ["".join(each["source"]) for each in json.loads(text)["cells"]]


async def test_the_model_sees_cells_under_the_files_own_line_numbers_and_no_output(agent, model, shop):
    write(shop, {NAME: STUDY})
    searches = (call("search", query=query, path=NAME) for query in ("fee", "OUTPUT"))
    model.script(calls(call("read", path=NAME), *searches), say("Seen."))

    await agent.run(f"Look at @{NAME}")

    line = STUDY.splitlines().index('    "fee = 2"') + 1
    read, found, not_found = agent.results
    assert f"|# %%\n{line - 2}|rate = 1\n{line - 1}|# \\%%\n{line}|fee = 2\n" in read
    assert f"{line}|fee = 2\n" in found
    assert "No matches" in not_found
    assert "|print(rate)" in json.dumps(model.requests[0].body)
    assert "OUTPUT" not in json.dumps(model.requests[0].body) + read


@pytest.mark.parametrize(
    "save",
    [
        saved,
        lambda *cells: "\ufeff" + saved(*cells).replace("\n", "\r\n"),
        lambda *cells: saved(*cells, indent=2, ensure_ascii=True),
        lambda *cells: saved(*cells, indent=None, separators=(",", ":")),
    ],
    ids=["jupyter", "windows", "escaped", "one line"],
)
async def test_a_quote_goes_into_a_cell_and_every_other_byte_stays(agent, model, shop, save):
    write(shop, {NAME: save(TITLE, SETUP, REPORT).encode()})
    model.script(edit(NAME, "fee = 2", 'fee = "é"', done="Done."))

    await agent.accept(await agent.run("Change the fee"))

    setup = SETUP | {"source": [*SETUP["source"][:2], 'fee = "é"']}
    assert (shop / NAME).read_bytes() == save(TITLE, setup, REPORT).encode()


async def test_cells_are_decided_one_by_one_and_an_undo_brings_outputs_back(agent, model, shop):
    write(shop, {NAME: STUDY})
    edits = [
        {"path": NAME, "old": "# Café", "new": "# Café\n\n# %%\nimport os"},
        {"path": NAME, "old": "# %%\nprint(rate)\n", "new": ""},
    ]
    model.script(call("edit", edits=edits, done="Done."))
    result = await agent.run("Tidy it")
    added, deleted = result.review.hunks
    assert (added.in_cells.new, deleted.in_cells.old) == (
        ("import os\n", "# %%\n"),
        ("# %%\n", "print(rate)\n"),
    )

    ran_again = SETUP | {"execution_count": 7, "outputs": []}
    write(shop, {NAME: saved(TITLE, ran_again, REPORT)})
    await agent.accept(result, deleted)
    assert agent.text(NAME) == saved(TITLE, ran_again)
    await agent.app.handle(Undo(shop, result.session))
    assert agent.text(NAME) == saved(TITLE, ran_again, REPORT)

    await agent.app.handle(
        Amend(result.session, NAME, "# %% [markdown]\n# Café\n", "# %% [markdown]\n# Tea\n")
    )
    await agent.accept(result)
    assert cells_of(agent.text(NAME)) == ["# Tea", "import os", "rate = 1\n# %%\nfee = 2", "print(rate)"]


async def test_a_new_notebook_is_written_as_cells_and_text_outside_them_is_refused(agent, model, shop):
    model.script(
        edit(NAME, "", "rate = 1"), edit(NAME, "", "# %% [markdown]\nHi\n\n# %%\nrate = 1\n", "Done.")
    )

    await agent.accept(await agent.run("Make one"))

    assert "Start each cell with a line `# %%`" in agent.results[0]
    assert cells_of(agent.text(NAME)) == ["Hi", "rate = 1"]


async def test_a_cell_that_two_edits_move_keeps_its_outputs(agent, model, shop):
    write(shop, {NAME: saved(TITLE, SETUP, cell("print(1)"))})
    edits = [
        {"path": NAME, "old": "# Café\n", "new": "# Café\n# %%\nprint(1)\n"},
        {"path": NAME, "old": "fee = 2\n# %%\nprint(1)\n", "new": "fee = 2\n"},
    ]
    model.script(call("edit", edits=edits, done="Moved."))

    await agent.accept(await agent.run("Move it"))

    assert agent.text(NAME) == saved(TITLE, cell("print(1)"), SETUP)


async def test_a_silencer_in_a_cell_is_seen(agent, model, shop):
    write(shop, {NAME: (before := saved(TITLE, cell('rate: int = "a"')))})
    model.script(edit(NAME, '"a"', '"a"  # type: ignore'), say("Done."))

    result = await agent.fix(NAME)

    line = before.splitlines().index('    "rate: int = \\"a\\""') + 1
    assert (result.verdict, result.report.suppressions) == (
        "suppressed",
        (f"{NAME}:{line}: an ignore comment was added",),
    )


async def test_a_notebook_with_huge_outputs_is_still_read_and_searched(agent, model, shop):
    write(shop, {NAME: saved(cell("fee = 2", shown="fee OUTPUT" * 450_000))})
    model.script(calls(call("read", path=NAME), call("search", query="fee", path=NAME)), say("Seen."))

    await agent.run("Look")

    assert [("|fee = 2" in each, "OUTPUT" in each) for each in agent.results] == [(True, False)] * 2


@pytest.mark.parametrize("seed", range(3))
def test_any_choice_of_hunks_is_a_notebook_and_cells_that_stay_keep_their_outputs(seed):
    chance = random.Random(seed)
    for _ in range(60):
        cells = [cell(f"step({n})", shown=f"out {n}") for n in range(chance.randrange(5))]
        before = saved(*cells)
        sources = [f"step({n})" for n in range(len(cells) + 2)]
        sources = chance.sample(sources, chance.randrange(len(sources) + 1))
        after = notebook_in(before).with_text(NAME, "".join(f"# %%\n{source}\n" for source in sources))

        assert cells_of(after) == sources
        assert all(each in json.loads(after)["cells"] for each in cells if each["source"][0] in sources)
        hunks = hunks_between(before, after)
        assert apply_hunks(before, hunks) == after
        for count in range(len(hunks)):
            assert all(notebook_in(apply_hunks(before, chosen)) for chosen in combinations(hunks, count))


async def test_a_large_notebook_is_searched_by_cell_and_as_it_reads_now(agent, root, model):
    for source in ("rate = 1", "rate = 22"):
        write(root, {NAME: saved(cell(source, shown="rate " * MAX_FILE_BYTES))})
        model.script(calls(call("search", query="rate", path=NAME)), say("Found."))
        await agent.run("Where is it set?")
        assert (f"|{source}\n" in agent.results[-1], "rate rate" in agent.results[-1]) == (True, False)
