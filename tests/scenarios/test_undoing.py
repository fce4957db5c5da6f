import asyncio

import pytest

from lsp_agent.config.home import Home
from lsp_agent.core.commands import Accept, Restore, Undo
from lsp_agent.core.entries import Reviewed, Undone
from lsp_agent.core.errors import UserError
from lsp_agent.workspace.reversal import reversal
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree
from tests.support.file_operations import tree_of, write_edits
from tests.support.files import BROKEN, CART, MENDED, SHOP, contents, write
from tests.support.model_server import call, say
from tests.support.scenario import edit, mend_cart

COMMENTED = "class Cart:  # of items"
MEND = {"path": "shop/cart.py", "old": BROKEN, "new": MENDED}
COMMENT = {"path": "shop/cart.py", "old": "class Cart:", "new": COMMENTED}
CREATE = {"path": "shop/tax.py", "old": "", "new": "RATE = 20\n"}
RENAME = {"path": "shop/report.py", "move_to": "shop/summary.py"}
DELETE = {"path": "notes.txt", "delete": True}


@pytest.fixture(autouse=True)
def notes(root):
    write(root, {"notes.txt": b"caf\xe9\r\n"})


async def propose(agent, *edits, session=None):
    agent.model.script(call("edit", edits=edits, done="Changed."))
    return await agent.run("Change it", session=session)


async def undo(agent, **options):
    await agent.app.handle(Undo(agent.root, **options))


async def test_every_kind_of_edit_is_taken_back_after_a_restart_and_the_model_is_told(agent, model, root):
    before = contents(root)
    result = await propose(agent, MEND, CREATE, RENAME, DELETE)
    await agent.accept(result)
    assert contents(root).keys() ^ before.keys() == {"notes.txt", "shop/tax.py", *RENAME.values()}
    await agent.restart()

    await undo(agent)

    assert (contents(root), agent.notices[-1]) == (before, "Undid 4 changes.")
    model.script(say("I see."))
    await agent.run("Why?", session=result.session)
    assert "The user undid the creation of shop/tax.py" in model.requests[-1].tail


async def test_each_undo_goes_one_accept_further_back_and_keeps_later_typing(agent):
    result = await propose(agent, COMMENT, MEND)
    for hunk in result.review.hunks:
        await agent.accept(result, hunk)
    agent.type("shop/cart.py", "# typed\n" + agent.text("shop/cart.py"))

    await undo(agent)
    assert agent.text("shop/cart.py") == "# typed\n" + CART.replace("class Cart:", COMMENTED)
    await undo(agent)
    assert agent.text("shop/cart.py") == "# typed\n" + CART
    with pytest.raises(UserError, match="nothing to undo"):
        await undo(agent)


async def test_the_rest_of_a_review_stays_pending(agent):
    result = await propose(agent, COMMENT, MEND)
    await agent.accept(result, result.review.hunks[0])

    await undo(agent)

    assert [hunk.id for hunk in (await agent.judged_again()).hunks] == [result.review.hunks[1].id]
    await agent.accept(result)
    assert agent.text("shop/cart.py") == CART.replace(BROKEN, MENDED)


async def test_a_review_that_no_editor_is_showing_still_comes_back(agent, root):
    result = await propose(agent, COMMENT, MEND)
    await agent.accept(result, result.review.hunks[0])
    await agent.restart()

    await undo(agent)

    assert len((await agent.finish(Restore(root))).review.hunks) == 1


@pytest.mark.parametrize(
    ("since", "reason"),
    [
        ({"shop/cart.py": CART.replace(BROKEN, "return 0")}, "shop/cart.py:12 has changed"),
        ({"shop/tax.py": "RATE = 20\nMINE = 1\n"}, "shop/tax.py has changed"),
        ({"shop/report.py": "mine = 1\n"}, "there is a new shop/report.py"),
        ({"notes.txt": "mine\n"}, "there is a new notes.txt"),
    ],
)
async def test_a_conflict_changes_nothing(agent, root, since, reason):
    await agent.accept(await propose(agent, MEND, CREATE, RENAME, DELETE))
    write(root, since)
    before = contents(root)

    with pytest.raises(UserError, match=f"Nothing was undone, because {reason}"):
        await undo(agent)

    assert (contents(root), agent.entries(Undone)) == (before, [])


async def test_what_the_editor_has_undone_is_passed_over(agent, root):
    before = contents(root)
    await agent.accept(await propose(agent, COMMENT, MEND, CREATE, RENAME, DELETE))
    write(root, {"shop/cart.py": CART.replace(BROKEN, MENDED), "shop/tax.py": ""})
    (root / "shop/summary.py").rename(root / "shop/report.py")

    await undo(agent)

    assert contents(root) == before


async def test_an_accept_that_is_wholly_undone_does_not_cost_the_one_before_it(agent):
    first = await propose(agent, MEND)
    await agent.accept(first)
    await agent.accept(await propose(agent, COMMENT, session=first.session))
    agent.type("shop/cart.py", CART.replace(BROKEN, MENDED))

    await undo(agent)

    assert agent.text("shop/cart.py") == CART.replace(BROKEN, MENDED)
    assert agent.notices[-1] == "You had undone the change at shop/cart.py:4 already."


async def test_a_turn_is_taken_back_as_a_whole(agent, root):
    first = await propose(agent, MEND, RENAME)
    for hunk in first.review.hunks:
        await agent.app.handle(Accept(first.session, (hunk.id,)))
    second = await propose(agent, COMMENT, CREATE, session=first.session)
    for hunk in second.review.hunks:
        await agent.app.handle(Accept(second.session, (hunk.id,)))

    await undo(agent, turn=1)
    assert agent.text("shop/cart.py") == CART.replace("class Cart:", COMMENTED)
    assert agent.text("shop/report.py") == SHOP["shop/report.py"]
    with pytest.raises(UserError, match="nothing to undo in turn 1"):
        await undo(agent, turn=1)

    await undo(agent, whole_turn=True)
    assert contents(root).keys() == {*SHOP, "notes.txt"}
    assert agent.text("shop/cart.py") == CART


async def test_last_passes_over_a_session_in_which_nothing_was_accepted(agent, model):
    with pytest.raises(UserError, match="no accepted edit is left"):
        await undo(agent)
    model.script(mend_cart(), edit("shop/cart.py", "class Cart:", COMMENTED, done="Said."))
    await agent.accept(await agent.fix("shop/cart.py"))
    await agent.reject(await agent.run("Comment it"))

    await undo(agent)

    assert agent.text("shop/cart.py") == CART


@pytest.mark.parametrize(
    "accepts",
    [
        [{"path": "a.sh", "move_to": "c.sh"}, {"path": "a.sh", "old": "", "new": "shim\n"}],
        [{"path": "b.sh", "delete": True}, {"path": "a.sh", "move_to": "b.sh"}],
    ],
    ids=["a shim follows", "over a deleted file"],
)
async def test_a_move_whose_name_was_taken_again_comes_back_with_its_mode_and_mark(agent, root, accepts):
    write(root, {"a.sh": b"\xef\xbb\xbfecho a\n", "b.sh": "echo b\n"})
    (root / "a.sh").chmod(0o700)
    before, made = tree_of(root), []
    for each in accepts:
        await agent.accept(await propose(agent, each, session="last" if made else None))
        made += agent.entries(Reviewed)[-1].edits

    def undo_both():
        write_edits(root, reversal(Snapshot(Tree(root)), made))

    await asyncio.to_thread(undo_both)
    assert tree_of(root) == before


async def test_typing_in_a_swapped_file_is_not_left_with_the_other_text(agent, root):
    write(root, {"a.txt": "a\n", "b.txt": "b\n"})
    moves = [("a.txt", "t"), ("b.txt", "a.txt"), ("t", "b.txt")]
    await agent.accept(await propose(agent, *({"path": old, "move_to": new} for old, new in moves)))
    write(root, {"a.txt": "b\nMore about b\n"})

    with pytest.raises(UserError, match=r"a\.txt has changed since it was accepted"):
        await undo(agent)
    assert (agent.text("a.txt"), agent.text("b.txt")) == ("b\nMore about b\n", "a\n")


async def test_a_damaged_log_blocks_neither_a_task_nor_an_undo(agent, root):
    await agent.accept(await propose(agent, MEND))
    [log] = Home.locate().data.glob("sessions/*/*.jsonl")
    damaged = log.with_stem("20990101-000000-ffffff")
    write(log.parent, {damaged.name: "not\njson\n", damaged.with_suffix(".writing").name: ""})

    await propose(agent, CREATE)
    await undo(agent)

    assert agent.text("shop/cart.py") == CART
    assert sum("may have changed only some files" in notice for notice in agent.notices) == 1
    damaged.unlink()
